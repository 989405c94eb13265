// What the store keeps and what the server looks up in it, in memory.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "control/controller/events.h"

namespace bulkhead::tools::inline sim {

struct ModelStore {
  void commit(const Changes& changes);
  Snapshot load() const;
  // `uncommitted` are the batches on their way here, oldest first.
  void gather_facts(control::Asked& asked, const std::vector<const Changes*>& uncommitted) const;
  void look_up_record(control::Reported& event,
                      const std::vector<const Changes*>& uncommitted) const;

  std::vector<EndedJob> find_ended(JobId job_or_array) const;
  const Job* find(AttemptId attempt) const;
  const Job* last_attempt(JobId job) const;

  std::map<AttemptId, Job> jobs;
  std::map<std::pair<AttemptId, StepId>, Step> steps;
  std::map<std::string, NodeRecord> nodes;
  std::map<std::pair<UserId, std::string>, JobId> keys;
  std::map<std::string, AccountEntry> accounts;
  std::map<std::string, Reservation> reservations;
};

}  // namespace bulkhead::tools::inline sim
