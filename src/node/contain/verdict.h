// From what is known of a kill for memory to whose fault it was, and what to tell the user. Pure.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/cause.h"

namespace bulkhead::node::inline contain {

enum class LimitOwner : uint8_t { kInner, kStep, kJob, kNode };

struct MemoryKill {
  Killer killer = Killer::kKernel;
  LimitOwner at = LimitOwner::kNode;  // whose limit was hit
  uint64_t usage = 0;                 // under that limit; for the node's, the job's
  std::string evidence;               // the guard's readings
};

struct MemoryBudget {
  std::optional<uint64_t> requested;
  std::optional<uint64_t> job_limit;
  bool set_by_reserve = false;  // the node could spare less than the job would have had
  std::optional<uint64_t> step_limit;
  bool fills_cap = false;  // the limit is about all that the node has for jobs
};

struct MemoryVerdict {
  bool blames_job = true;
  Cause cause = Cause::kNone;
  std::string explanation;
  Killer killer = Killer::kKernel;
  uint64_t kills = 1;  // of processes
};

MemoryVerdict judge(const MemoryKill& kill, const MemoryBudget& budget);

}  // namespace bulkhead::node::inline contain
