#pragma once

#include <string_view>

#include "model/outcome.h"

namespace bulkhead::inline model {

// A stopped step is CANCELLED whatever stopped its job, but keeps the job's cause.
inline bool is_preemption(const Outcome& why) {
  return why.state == JobState::kPreempted || why.cause == Cause::kPreempted;
}

// The end of Slurm's line "*** JOB 7 ON n1 CANCELLED AT ... ***", which tools look for.
inline std::string_view reason_for_stop(const Outcome& why) {
  if (is_preemption(why)) return " DUE TO PREEMPTION";
  if (why.state == JobState::kTimeout || why.cause == Cause::kTimeLimit)
    return " DUE TO TIME LIMIT";
  if (why.state == JobState::kRequeued || why.cause == Cause::kRequeued)
    return " DUE TO JOB REQUEUE";
  return why.state == JobState::kNodeFail ? " DUE TO NODE FAILURE" : "";
}

}  // namespace bulkhead::inline model
