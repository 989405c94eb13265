// What the nodes have said so far about a job or a step. Its record is made from this once all have
// reported, so that their order does not matter.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/outcome.h"

namespace bulkhead::inline model {

// By a node's steady clock, which nobody can set.
struct Duration {
  uint64_t lasted_ms = 0;
  uint64_t suspended_ms = 0;  // a part of that

  uint64_t running_ms() const { return lasted_ms - suspended_ms; }
};

// A node that was given up on before it had reported.
struct UnheardNode {
  std::string node;
  bool had_work = false;  // the script, or tasks that were not seen to end
};

struct Findings {
  // How the script ended, or the srun or salloc. Of a step: the worst of the nodes so far.
  std::optional<Outcome> own_end;
  std::optional<Outcome> cut_by;  // what stopped a step or a login, or kept a step from starting
  std::optional<UserId> cancelled_by;
  bool never_began = false;
  UnixTime end_time = 0;  // by the clock of the node that `duration` is from
  std::optional<Duration> duration;
  std::vector<UnheardNode> unheard;
  // When the job was known to be over, or last known to run, if the nodes' word comes much later.
  UnixTime given_up_time = 0;
  UnixTime used_until = 0;  // by steps and logins of an srun's or salloc's job
};

inline Outcome preempted() {
  return {.state = JobState::kPreempted,
          .cause = Cause::kPreempted,
          .explanation = "The job had to give way to one of a higher partition or QOS."};
}

inline Outcome node_lost(std::string explanation) {
  return {.state = JobState::kNodeFail,
          .cause = Cause::kNodeLost,
          .explanation = std::move(explanation)};
}

}  // namespace bulkhead::inline model
