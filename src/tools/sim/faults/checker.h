// The design's invariants, judged from outside the controller: by what was stored, what was
// acknowledged, what the nodes were told and what really happened there.
#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>

#include "base/result.h"
#include "tools/sim/faults/ground_truth.h"
#include "tools/sim/faults/model_agent.h"
#include "tools/sim/faults/model_store.h"

namespace bulkhead::tools::inline sim {

class Checker {
 public:
  Checker(const ClusterConfig& site, const ModelStore& store, GroundTruth& truth)
      : site_(site), store_(store), truth_(truth) {}

  void note_submission(const Submit& submit) { submissions_[submit.key] = submit; }

  Result<> before_commit(const Changes& changes) const;
  // `live_jobs` is what the controller held when it closed the batch.
  Result<> after_commit(const Changes& changes, size_t live_jobs);
  Result<> acknowledged(const std::string& key, JobId job) const;
  Result<> started(const std::string& node, const Job& job);
  Result<> exit_acknowledged(const std::string& node, AttemptId attempt) const;
  // For a node that has heard all that it was told.
  Result<> check_node(const ModelAgent& agent) const;
  // For one whose reports are all committed, too.
  Result<> check_running_jobs(const ModelAgent& agent) const;
  // `listed` is what the controller showed in a batch that changed no job.
  Result<> check_listing(const std::vector<JobView>& listed) const;
  // When everything has ended and every node has reported.
  Result<> check_history() const;

 private:
  Result<> check_record(const Job& job);
  Result<> check_array(JobId array, const std::string& key) const;
  Result<> check_components(const Job& job) const;
  Result<> check_start(const Job& job) const;
  Result<> check_dependency(const Job& job) const;
  Result<> check_allocations() const;

  const ClusterConfig& site_;
  const ModelStore& store_;
  GroundTruth& truth_;
  std::map<std::string, Submit> submissions_;  // by key
  std::map<std::string, JobId> job_of_key_;
  std::set<std::pair<std::string, AttemptId>> started_;
  std::set<AttemptId> placed_;
};

}  // namespace bulkhead::tools::inline sim
