#pragma once

#include <functional>
#include <map>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

// The ended jobs that a request's dependencies may name.
class EndedTargets {
 public:
  explicit EndedTargets(const std::vector<EndedJob>& ended);

  void add(const EndedJob& job);
  // Null if no part of the target has ended.
  const TargetEnding* find(const DependencyTarget& target) const;
  bool is_array(JobId id) const { return arrays_.contains(id); }

 private:
  std::map<DependencyTarget, TargetEnding> endings_;
  std::multimap<JobId, std::pair<IndexSet, TargetEnding>> of_several_tasks_;
  JobIds arrays_;
};

// Refuses text that is malformed, or that names a job which never existed.
Decision<Dependencies> read_dependencies(const State& state, std::string_view text,
                                         const EndedTargets& ended);
bool pairs_tasks(const Dependencies& dependencies);
// Gives a waiting job its dependencies, as far fulfilled as they are by now.
void set_dependencies(State& state, Job& job, Dependencies dependencies, const EndedTargets& ended);

// These three only add to the backlog, because a job may have any number of dependents.
void tell_dependents_of_start(State& state, const Job& started);
// The job has left the table.
void tell_dependents_of_end(State& state, const Job& ended);
void settle_singletons(State& state, UserId uid, const std::string& name);

// A job that was taken to have failed has proved to have completed. Those that still wait for it
// are put right at once, in the commit that corrects its record.
void tell_dependents_of_correction(State& state, const Job& completed);

// Each takes one step through its part of the backlog, which must not be empty.
void tell_next_dependent(State& state);
void free_next_singleton(State& state);

// After a restart: fills the backlog with what dependents had not heard when it was lost.
Result<> recover_news(State& state,
                      const std::function<Result<std::vector<EndedJob>>(JobId)>& find_ended);

}  // namespace bulkhead::control::inline controller
