#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "simulation.h"

namespace bulkhead::control {

// Drives a controller one batch at a time, and plays its store. Only node "a" is there, and the
// jobs that start on it never end.
class Batches {
 public:
  static constexpr UserId kOwner = 1000;

  explicit Batches(ClusterConfig config = two_nodes()) : config_(std::move(config)) { restart(); }

  void restart() {
    Snapshot snapshot{.highest_job_id = stored.empty() ? 0 : stored.rbegin()->first};
    snapshot.accounts = accounts;
    snapshot.for_each_live_job = [&](const auto& take) {
      for (const auto& [id, job] : stored) {
        if (job.end_time == 0) take(job);
      }
    };
    controller_.emplace(config_, 0, std::move(snapshot), kNow);
    const auto find_ended = [&](JobId named) {
      std::vector<EndedJob> ended;
      for (const auto& [id, job] : stored) {
        if (job.end_time != 0 && (id == named || order_of(job) == named))
          ended.push_back(summarise_ended(job));
      }
      return Result<std::vector<EndedJob>>(ended);
    };
    if (!controller_->recover_backlog(find_ended)) controller_.reset();
  }

  void connect_node() { controller_->apply(Reported{"a", 1, Register{"boot"}}, kNow); }

  void report_late_exit(const AttemptEnded& exit) {
    Reported reported{"a", 1, exit};
    reported.record.emplace().job = stored.at(exit.attempt.job);
    controller_->apply(std::move(reported), kNow);
  }

  // Gives the key of its reply.
  uint64_t send(Request request, UserId uid = kOwner) {
    Facts facts{.user_name = "user" + std::to_string(uid),
                .blobs = {{"s", "#!/bin/sh"}, {"e", ""}}};
    const Caller caller{.id = {1, ++clients_}, .uid = uid};
    controller_->apply(Asked{caller, std::move(request), std::move(facts)}, kNow);
    return clients_;
  }

  // The job is committed with the next batch.
  JobId add(Submit request, UserId uid = kOwner) {
    request.key = "key";
    request.spec.work_dir = "/";
    const JobId id = state().next_job_id;
    send(std::move(request), uid);
    return id;
  }

  std::vector<JobSelector> add_many(uint32_t count, const Submit& request) {
    std::vector<JobSelector> jobs;
    while (jobs.size() < count) jobs.push_back({add(request)});
    return jobs;
  }

  // False if there is nothing left to do.
  bool commit_one() {
    const Batch batch = controller_->close_batch(kNow, true);
    most_records = std::max(most_records, batch.changes.jobs.size());
    for (const Job& job : batch.changes.jobs) {
      stored[job.id] = job;
      written += 10 + (job.array ? job.array->tasks.ranges.size() : 0) +
                 (job.dependencies ? job.dependencies->items.size() : 0);
    }
    for (const Effect& effect : batch.effects) {
      if (const auto* sent = std::get_if<SendReply>(&effect))
        replies[sent->to.client] = sent->reply;
      if (const auto* question = std::get_if<AskStore>(&effect)) questions.push_back(*question);
    }
    return controller_->has_more_to_schedule();
  }

  void commit_all() {
    while (commit_one()) {
    }
  }

  // In jobs and tasks.
  template <class Predicate>
  uint32_t count(Predicate predicate) const {
    uint32_t tasks = 0;
    for (const auto& [id, job] : stored) tasks += predicate(job) ? tasks_in(job) : 0;
    return tasks;
  }

  const State& state() const { return controller_->state(); }

  std::vector<AccountEntry> accounts;  // from the next restart on
  std::map<JobId, Job> stored;
  std::map<uint64_t, Reply> replies;
  std::vector<AskStore> questions;
  size_t most_records = 0;  // of one batch
  uint64_t written = 0;     // about the size of all records so far

 private:
  static constexpr UnixTime kNow = 1000;

  ClusterConfig config_;
  std::optional<Controller> controller_;
  uint64_t clients_ = 0;
};

}  // namespace bulkhead::control
