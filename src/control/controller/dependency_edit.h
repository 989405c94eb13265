// scontrol update Dependency=. What is the same for all of a request's jobs is worked out once.
#pragma once

#include <optional>
#include <string>

#include "control/controller/dependencies.h"

namespace bulkhead::control::inline controller {

class DependencyEdit {
 public:
  DependencyEdit(const State& state, std::string_view text, const std::vector<EndedJob>& ended);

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

}  // namespace bulkhead::control::inline controller
