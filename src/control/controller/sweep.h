// A request that acts on any number of jobs. A large one goes in slices, between which anything may
// happen to its jobs, and its reply leaves with the last.
#pragma once

#include <memory>
#include <set>
#include <vector>

#include "control/controller/rights.h"
#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

// Visits jobs in order of id, each once, while jobs come, go and are split.
class JobWalk {
 public:
  JobWalk() = default;
  explicit JobWalk(std::vector<JobId> ids);
  // Over the jobs that are live now.
  explicit JobWalk(const State& state) : last_(state.next_job_id - 1) {}

  // Null at the end.
  Job* next(State& state);
  void note_split(JobId record, JobId part);

 private:
  // First the ids in (visited_, last_], then those of the list.
  JobId visited_ = 0;
  JobId last_ = 0;
  std::vector<JobId> listed_;
  size_t place_ = 0;
};

class Sweep {
 public:
  virtual ~Sweep() = default;

  // Works until the backlog's effort has reached `effort`. True if it is done and has replied.
  bool work_until(uint64_t effort);
  // Whether it may yet act on a job of this owner, account and QOS.
  virtual bool may_concern(const JobSpec& shape) const;
  // Some of a record's tasks have got a record of their own.
  virtual void note_split(JobId record, JobId part) { walk_.note_split(record, part); }
  virtual void note_end(const Job&) {}

  // Does a small request at once, and puts the rest of any other into the backlog.
  static Decision<> start(std::unique_ptr<Sweep> sweep);

 protected:
  Sweep(State& state, Asked asked, std::vector<JobSelector> selectors);

  // Deals with one job or selector. False if there is none left.
  virtual bool step() = 0;
  // Begins the walk over the next selector's records. False if there is none left.
  bool take_next_selector();
  const JobSelector& selector() const { return selectors_[taken_ - 1]; }
  // The selector's next live record, or null.
  Job* next_selected();

  State& state_;
  Asked asked_;
  JobRights rights_;
  JobWalk walk_;
  size_t selected_records_ = 0;
  Decision<Changed> result_;

 private:
  void note_owners();

  std::vector<JobSelector> selectors_;
  size_t taken_ = 0;
  std::set<UserId> owners_;  // of the named jobs
};

}  // namespace bulkhead::control::inline controller
