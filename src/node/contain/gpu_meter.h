// What processes use of their job's GPUs, from samples that a child takes each second.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "node/contain/cells.h"
#include "node/contain/use_reading.h"
#include "node/hardware/nvml.h"

namespace bulkhead::node::inline contain {

struct GpuSample {
  uint64_t interval_us = 0;  // since the one before
  std::vector<GpuLoad> loads;

  std::string to_line() const;
  static std::optional<GpuSample> from_line(std::string_view line);
};

enum class GpuUserKind : uint8_t { kOwn, kSibling, kStranger };

// For a job or for one of its steps, to which the job's other steps are siblings.
class GpuMeter {
 public:
  // A GPU's busy time is divided evenly among the job's processes on it.
  void observe(const GpuSample& sample, const std::function<GpuUserKind(pid_t)>& kind_of);

  // The peak, of all of the GPUs together.
  std::optional<uint64_t> memory_bytes() const { return known(memory_bytes_, memory_is_hidden_); }
  std::optional<uint64_t> latest_bytes() const { return known(latest_bytes_, memory_is_hidden_); }
  std::optional<uint64_t> busy_us() const { return known(busy_us_, busy_is_hidden_); }

 private:
  // If only strangers were ever seen, they may be our own by other ids, as from inside a container.
  std::optional<uint64_t> known(uint64_t figure, bool is_hidden) const {
    const bool is_sure = has_samples_ && !is_hidden && (has_seen_own_ || !has_seen_strangers_);
    return is_sure ? std::optional(figure) : std::nullopt;
  }

  uint64_t memory_bytes_ = 0;
  uint64_t latest_bytes_ = 0;
  uint64_t busy_us_ = 0;
  bool has_samples_ = false;
  bool has_seen_own_ = false;
  bool has_seen_strangers_ = false;
  bool memory_is_hidden_ = false;
  bool busy_is_hidden_ = false;
};

// Meters a job and each of its cells.
class GpuSampler {
 public:
  GpuSampler(Cells& cells, const UseFeed& feed) : cells_(cells), feed_(feed) {}

  // Only the first call counts.
  void start(const std::vector<std::string>& uuids);
  void watch(PollSet& set);
  void stop() const { cells_.kill_exempt(child_); }

  const GpuMeter& of_job() const { return of_job_; }
  GpuMeter of_cell(CellId id) { return of_cells_[id]; }
  void forget(CellId id) { of_cells_.erase(id); }

 private:
  void take(GpuSample sample);

  Cells& cells_;
  const UseFeed& feed_;
  std::optional<ChildProcess> child_;
  GpuMeter of_job_;
  std::map<CellId, GpuMeter> of_cells_;
};

}  // namespace bulkhead::node::inline contain
