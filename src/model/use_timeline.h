// What a job uses, now and over time. A figure that could not be measured is absent, never zero.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "model/ids.h"

namespace bulkhead::inline model {

// One interval. Sizes are the greatest seen in it, and rates are its means. Over several nodes,
// memory, cache and stall are the worst node's, as limits hold for each node, and the rest are
// sums.
struct UsePoint {
  std::optional<uint64_t> memory_bytes;  // without page cache
  std::optional<uint64_t> cache_bytes;
  std::optional<uint32_t> cpu_permille;    // 1,000 for each busy CPU
  std::optional<uint32_t> stall_permille;  // of the time, waiting for memory
  std::optional<uint64_t> read_bytes_per_second;
  std::optional<uint64_t> written_bytes_per_second;
  std::optional<uint32_t> gpu_permille;  // 1,000 for each busy GPU
  std::optional<uint64_t> gpu_memory_bytes;
};

inline constexpr size_t kMostUsePoints = 128;

// Point i begins i intervals after the job's start. When there would be too many, neighbours are
// merged and the interval doubles.
struct UseTimeline {
  uint32_t interval_ms = 0;
  uint64_t length_ms = 0;  // the last point may cover less than an interval
  std::vector<UsePoint> points;
  std::optional<uint64_t> memory_limit_bytes;  // in force on a node
};

// The last few seconds of a running job.
struct UseSample {
  JobId job = 0;
  uint32_t attempt = 0;
  UnixTime time = 0;
  UsePoint use;
  std::optional<uint64_t> memory_limit_bytes;  // on the node that is nearest to it
  std::optional<uint64_t> peak_memory_bytes;   // since its start, on the fullest node
};

// Puts together what the nodes of one job have measured, as UsePoint describes.
// The result has the longer interval, and the limit of the node with the highest peak. A timeline
// without points, or one that no keeper can have made, adds nothing.
void add_node(UseTimeline& all, const UseTimeline& node);
// Memory and its limit are those of the node that is nearest to its limit.
void add_node(UseSample& all, const UseSample& node);

// For a timeline that lacks most of the job's nodes.
void forget_sums(UseTimeline& timeline);

}  // namespace bulkhead::inline model
