// Why a job or a step ended. docs/containment.md explains each cause.
#pragma once

#include <cstdint>

#include "base/enum_words.h"

namespace bulkhead::inline base {

enum class Cause : uint8_t {
  kNone,
  kExit,
  kSignal,
  kInnerLimit,
  kStepLimit,
  kJobLimit,
  kNodeReserve,
  kNodeMemory,
  kTimeLimit,
  kCancelled,
  kDependency,
  kDeadline,
  kRequeued,
  kProlog,  // a batch job is requeued and held, and any other job fails
  kPreempted,
  kLaunchFailure,
  kNodeLost,
  kEndLost,
  kDamagedRecord,
  kImported,  // the job ran under Slurm
  kControllerProlog,
};

inline constexpr EnumWord<Cause> kCauseWords[] = {{Cause::kExit, "exit"},
                                                  {Cause::kSignal, "signal"},
                                                  {Cause::kInnerLimit, "inner_limit"},
                                                  {Cause::kStepLimit, "step_limit"},
                                                  {Cause::kJobLimit, "job_limit"},
                                                  {Cause::kNodeReserve, "node_reserve"},
                                                  {Cause::kNodeMemory, "node_memory"},
                                                  {Cause::kTimeLimit, "time_limit"},
                                                  {Cause::kCancelled, "cancelled"},
                                                  {Cause::kDependency, "dependency"},
                                                  {Cause::kDeadline, "deadline"},
                                                  {Cause::kRequeued, "requeued"},
                                                  {Cause::kProlog, "prolog"},
                                                  {Cause::kPreempted, "preempted"},
                                                  {Cause::kLaunchFailure, "launch_failure"},
                                                  {Cause::kNodeLost, "node_lost"},
                                                  {Cause::kEndLost, "end_lost"},
                                                  {Cause::kDamagedRecord, "damaged_record"},
                                                  {Cause::kImported, "imported"},
                                                  {Cause::kControllerProlog, "controller_prolog"}};
constexpr auto& words_of(Cause) { return kCauseWords; }

// Who ended a process for want of memory.
enum class Killer : uint8_t { kKernel, kGuard, kPoller };

}  // namespace bulkhead::inline base
