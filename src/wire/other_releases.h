// How the codec reads what an earlier or a later release has written.
#pragma once

#include <utility>

#include "model/replies.h"

namespace bulkhead::inline wire {

// What a number beyond an enum's last is read as, where a whole listing or exit record should not
// be lost for it. With any other enum the message is refused. A word that is not in its enum's
// table is read as the enum's zero.
constexpr JobState stand_in(JobState) { return JobState::kUnknown; }
constexpr Hold stand_in(Hold) { return Hold::kByAdmin; }
constexpr DependencyKind stand_in(DependencyKind) { return DependencyKind::kAfterAny; }
constexpr Killer stand_in(Killer) { return Killer::kKernel; }
constexpr DownCause stand_in(DownCause) { return DownCause::kAdministrator; }
constexpr DrainKind stand_in(DrainKind) { return DrainKind::kLasting; }
constexpr RefusalKind stand_in(RefusalKind) { return RefusalKind::kInvalid; }

// These fill in what an earlier release said only in words.
inline void upgrade(Outcome& outcome) {
  if (!outcome.killer &&
      outcome.explanation.find("the guard killed a process") != std::string::npos)
    outcome.killer = Killer::kGuard;
}

inline void upgrade(NodeRecord& node) {
  if (!node.drained || node.drain_kind != DrainKind::kNone) return;
  const bool was_absent = node.reason == kNotResponding || node.reason == kUnexpectedReboot;
  node.drain_kind = was_absent ? DrainKind::kAbsence : DrainKind::kLasting;
}

// Before allocations had versions, starting a job wrote its grant into its spec.
inline void upgrade(Job& job) {
  if (!job.run || job.run->allocation.version != 0) return;
  Run& run = *job.run;
  run.allocation.time_limit_minutes = time_limit_of(*job.spec);
  run.allocation.host_ipc = job.spec->host_ipc;
  run.allocation.version = kFirstAllocationVersion;
  if (!run.asked_minutes && !run.was_granted_host_ipc) return;
  JobSpec asked = *job.spec;
  if (run.asked_minutes) asked.time_limit_minutes = std::exchange(run.asked_minutes, std::nullopt);
  if (std::exchange(run.was_granted_host_ipc, false)) asked.host_ipc = false;
  job.spec = std::make_shared<const JobSpec>(std::move(asked));
}

}  // namespace bulkhead::inline wire
