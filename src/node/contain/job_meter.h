// Counts a job's CPU time and disk traffic. The latter also tells a spike of memory, which only the
// kernel's peak has seen, from a file that came and went.
#pragma once

#include <sys/resource.h>

#include "node/contain/cells.h"
#include "node/contain/gpu_meter.h"
#include "node/contain/memory_watch.h"
#include "node/contain/use_reading.h"

namespace bulkhead::node::inline contain {

struct CellUsage {
  Meter memory;
  GpuMeter gpus;
  uint64_t user_cpu_us = 0;
  uint64_t system_cpu_us = 0;
  uint64_t read_bytes = 0;
  uint64_t written_bytes = 0;
  uint64_t major_faults = 0;

  uint64_t cpu_us() const { return user_cpu_us + system_cpu_us; }
  uint64_t disk_bytes() const { return read_bytes + written_bytes; }
};

// Further figures, which are read in the child that counts the job's processes.
struct ExtraCount {
  std::function<std::string()> read;
  std::function<void(std::string_view)> take;
};

class JobMeter {
 public:
  JobMeter(const Cgroup& job, Cells& cells, MemoryWatch& memory, const UseFeed& feed)
      : job_(job), cells_(cells), memory_(memory), feed_(feed) {}

  void note_exit(CellId id, const rusage& used);
  // Of the reaped processes of open cells.
  CpuTime reaped_cpu_time() const;
  uint64_t reaped_disk_bytes(CellId id) { return metered_[id].usage.disk_bytes(); }
  // The cell's counters, as one line. A process can stall this call: make it from a child.
  std::string count_cell(CellId id);
  // These two leave the GPUs out, and want the cell to be among the `cells` still. Without a
  // `count`, the cell's counters are only those of its cgroup and of its reaped processes.
  CellUsage read_cell(CellId id, std::string_view count);
  CellUsage close_cell(CellId id, const StepMemory& memory);

  void look_for_spikes(const MemorySnapshot& snapshot);
  void add_to_counts(ExtraCount extra) { extra_ = std::move(extra); }
  // For the timeline, or to settle a spike.
  void count_when_due();
  void watch(PollSet& set);
  // When no process is left.
  void finish();

 private:
  struct Metered {
    CellUsage usage;
    SpikeFinder spikes;
  };

  void look_for_spike(SpikeFinder& spikes, const Cgroup& cgroup, const MemoryReading& memory) const;
  bool suspects_spike() const;
  void publish_stalls() const;
  std::string count_processes() const;
  void take_count(std::string_view figures);
  void take_totals(const CellUsage& totals, uint64_t began_ms, uint64_t ended_ms);

  const Cgroup& job_;
  Cells& cells_;
  MemoryWatch& memory_;
  const UseFeed& feed_;
  std::map<CellId, Metered> metered_;
  CellUsage reaped_;  // of all cells; only the sum of its CPU times holds
  SpikeFinder spikes_;
  std::chrono::milliseconds next_count_ = kShortestRecorded;  // an age
  ExtraCount extra_;
  std::optional<ChildProcess> counter_;
  uint64_t count_began_ms_ = 0;
  // The last count of disk traffic, and the last that had ended before the last look.
  uint64_t counted_disk_bytes_ = 0;
  uint64_t earlier_disk_bytes_ = 0;
};

}  // namespace bulkhead::node::inline contain
