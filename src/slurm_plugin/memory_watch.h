// The guard, the meter and the verdict, on cgroups that Slurm has made and will remove.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "node/contain/child_process.h"
#include "node/contain/guard.h"
#include "node/contain/meter.h"
#include "node/contain/verdict.h"
#include "slurm_plugin/settings.h"
#include "slurm_plugin/slurm_cgroups.h"

namespace bulkhead {

struct StepMemory {
  Meter meter;
  std::optional<MemoryVerdict> verdict;
};

class MemoryWatch {
 public:
  MemoryWatch(const PluginSettings& settings, uint32_t job)
      : settings_(settings), job_(job), guard_(settings.guard_seconds) {}

  // `spared` are Slurm's own processes, which may be among the tasks.
  void add_step(uint32_t id, const StepCgroups& cgroups, std::vector<pid_t> spared);
  // Call it while the step's cgroups exist.
  StepMemory close_step(uint32_t id, uint64_t disk_bytes);
  // About once a second.
  void look();
  // Ends the job's largest process because a neighbour stalls for lack of memory.
  void evict();

  // Of any step that is still open.
  std::optional<MemoryVerdict> any_verdict() const;
  std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }
  const Meter& meter() const { return meter_; }
  std::optional<uint64_t> limit() const { return limit_; }

 private:
  struct WatchedStep {
    Cgroup cgroup;
    std::vector<pid_t> spared;
    std::optional<uint64_t> limit;  // if it is below the job's
    OomCounter ooms;
    uint64_t seen_kills = 0;
    Meter meter;
    std::optional<MemoryKill> kill;
  };
  struct Stall {
    GuardAction action;
    Squeeze squeeze;
    std::string evidence;
    ChildProcess gpu_probe;
    Instant act_by;
  };

  std::optional<MemoryVerdict> verdict_on(const WatchedStep& step) const;
  void attribute_kernel_kills();
  GuardSample sample_for_guard(const MemoryReading& memory) const;
  void act_on(const Stall& stall);
  bool evict_larger_neighbour() const;
  void kill_for_memory(const MemoryKill& kill, const WatchedStep* within, bool everything);

  const PluginSettings& settings_;
  uint32_t job_;
  Cgroup cgroup_;
  std::optional<uint64_t> limit_;
  OomCounter ooms_;
  std::map<uint32_t, WatchedStep> steps_;
  Meter meter_;
  Guard guard_;
  std::optional<Stall> stall_;
  bool has_warned_ = false;
  bool has_spoken_ = false;
  std::vector<std::string> warnings_;
};

}  // namespace bulkhead
