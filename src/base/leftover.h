#pragma once

#include <cstdint>
#include <string>

#include "base/enum_words.h"

namespace bulkhead::inline base {

enum class LeftoverKind : uint8_t {
  kUnknown,
  kProcesses,
  kUnkillableProcesses,
  kShmSegments,
  kSemaphoreSets,
  kMessageQueues,
  kShmFiles,
  kPosixQueues,
};

inline constexpr EnumWord<LeftoverKind> kLeftoverWords[] = {
    {LeftoverKind::kUnknown, "unknown"},
    {LeftoverKind::kProcesses, "processes"},
    {LeftoverKind::kUnkillableProcesses, "unkillable_processes"},
    {LeftoverKind::kShmSegments, "shm_segments"},
    {LeftoverKind::kSemaphoreSets, "semaphore_sets"},
    {LeftoverKind::kMessageQueues, "message_queues"},
    {LeftoverKind::kShmFiles, "shm_files"},
    {LeftoverKind::kPosixQueues, "posix_queues"}};
constexpr auto& words_of(LeftoverKind) { return kLeftoverWords; }

// Something that a job left behind, and that was removed.
struct Leftover {
  LeftoverKind kind = LeftoverKind::kUnknown;
  uint64_t count = 0;
  uint64_t bytes = 0;
  std::string examples;
};

}  // namespace bulkhead::inline base
