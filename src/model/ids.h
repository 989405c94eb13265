#pragma once

#include <compare>
#include <cstdint>

namespace bulkhead::inline model {

using JobId = uint32_t;
using StepId = uint32_t;
using UserId = uint32_t;
using GroupId = uint32_t;
using UnixTime = int64_t;  // seconds; 0 is "not yet"

inline constexpr StepId kBatchStep = 0xFFFFFFFB;
// salloc's shell on the job's first node. It uses up none of the numbers of the other steps.
inline constexpr StepId kInteractiveStep = 0xEFFFFFFF;
inline constexpr uint32_t kNoTimeLimit = UINT32_MAX;  // in minutes

// One run of a job. A requeued job keeps its id and counts up from attempt 0.
struct AttemptId {
  JobId job = 0;
  uint32_t number = 0;
  auto operator<=>(const AttemptId&) const = default;
};

}  // namespace bulkhead::inline model
