#pragma once

#include <optional>

#include "control/controller/dependencies.h"
#include "control/controller/rights.h"

namespace bulkhead::control::inline controller {

// scontrol update Dependency=. What is the same for all of a request's jobs is worked out once.
class DependencyEdit {
 public:
  DependencyEdit(const State& state, std::string_view text, const std::vector<EndedJob>& ended)
      : ended_(ended), dependencies_(read_dependencies(state, text, ended_)) {}

  Decision<> apply(State& state, Job& job);
  void note_end(const Job& job) { ended_.add(summarise_ended(job)); }

 private:
  void find_awaited(State& state);

  EndedTargets ended_;
  Decision<Dependencies> dependencies_;
  // The named jobs and arrays, and all that they wait for in turn.
  JobIds awaited_;
  std::optional<uint64_t> awaited_at_;  // Backlog::dependency_changes
};

// scontrol update: all of the edits, or none. `dependency` stands for the one among them.
Decision<> update_job(State& state, const Asked& asked, const JobRights& rights,
                      const JobEdits& edits, std::optional<DependencyEdit>& dependency, Job& job);
// scontrol update StepId=: one of the job's steps, or all.
Decision<> limit_steps(State& state, const JobRights& rights, const JobEdits& edits, const Job& job,
                       std::optional<StepId> only);

}  // namespace bulkhead::control::inline controller
