// One job's memory on one node, for a keeper and for the Slurm plugin alike: what the job and its
// steps need, the guard, and whose limit each kill came at.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "node/contain/child_process.h"
#include "node/contain/guard.h"
#include "node/contain/meter.h"
#include "node/contain/verdict.h"

namespace bulkhead::node::inline contain {

struct MemorySnapshot {
  MemoryReading job;
  std::map<uint32_t, MemoryReading> steps;
};

struct StepMemory {
  Meter meter;
  std::optional<MemoryReading> last_reading;
  std::optional<MemoryVerdict> verdict;  // if one of its own processes was killed for memory
};

class MemoryWatch {
 public:
  using Processes = std::function<std::vector<pid_t>()>;
  struct Hooks {
    std::function<bool(const MemoryReading& job)> node_is_full;
    // Has the node's largest job give way. False if none needs more than this one.
    std::function<bool(uint64_t need)> evict_larger_job;
    std::function<void(std::string text, bool is_urgent)> warn;
    std::function<void(const MemoryKill&)> on_kill = [](const MemoryKill&) {};
    std::function<void(pid_t)> on_fork = [](pid_t) {};  // the owner reaps the child
  };
  // Slurm keeps slurmstepd in the job's cgroup, gives each task one, and may change the limits.
  enum class Manager : uint8_t { kKeeper, kSlurm };

  MemoryWatch(GuardPolicy policy, Manager manager, Hooks hooks)
      : policy_(policy), manager_(manager), hooks_(std::move(hooks)), guard_(policy.seconds) {}

  // Before the first step, and whenever the job's cgroup has been made anew.
  void attach(Cgroup job, OomCounter ooms);
  void set_budget(const MemoryBudget& budget) { budget_ = budget; }
  // `ooms` has counted since before the step began, if it has a limit. Only its `processes` may be
  // killed.
  void add_step(uint32_t id, Cgroup cgroup, std::optional<uint64_t> limit, OomCounter ooms,
                Processes processes);
  // While its cgroup exists. `disk_bytes` is what it has read and written.
  StepMemory close_step(uint32_t id, uint64_t disk_bytes, bool ended_as_if_killed);
  // Without its kernel's peak, for lack of its disk traffic. Returns whether it has seen a kill.
  bool drop_step(uint32_t id);
  bool has_steps() const { return !steps_.empty(); }

  // Call these two about once a second. Reading touches no process, and gives nothing without a
  // step or a memory cgroup.
  std::optional<MemorySnapshot> read();
  // `reaped` is of processes whose parent is outside the job. Returns whether a kill is near.
  bool guard(const MemoryReading& memory, CpuTime reaped = {});
  // Instead, without a memory cgroup. It kills if the job or a step is over its limit.
  void enforce(uint64_t job_need, const std::map<uint32_t, uint64_t>& step_needs);
  void watch(PollSet& set);
  // Ends the job's largest process because a neighbour stalls for lack of memory.
  void evict();

  // With its kernel's peak, if its disk traffic is known.
  Meter read_step(uint32_t id, std::optional<uint64_t> disk_bytes);
  // When no step is open.
  const Meter& read_job();
  // What readings have missed.
  void note_spike(uint64_t bytes) { meter_.raise_to(bytes); }
  void note_spike(uint32_t step, uint64_t bytes) { steps_.at(step).meter.raise_to(bytes); }
  std::optional<uint64_t> peak_of(const Cgroup& cgroup) const;

  const Meter& meter() const { return meter_; }
  const MemoryBudget& budget() const { return budget_; }
  OomCounter& ooms() { return ooms_; }
  bool is_stalled() const { return stall_.has_value(); }
  std::optional<uint64_t> stalled_us() const;
  // Of any step that is still open.
  std::optional<MemoryVerdict> any_verdict() const;

 private:
  struct Step {
    Cgroup cgroup;
    std::optional<uint64_t> limit;  // if it is below the job's
    OomCounter ooms;
    Processes processes;
    uint64_t seen_kills = 0;
    Meter meter;
    std::optional<MemoryKill> kill;
    uint64_t own_kills = 0;  // those that were not the kernel's
  };
  struct Stall {
    GuardAction action;
    Squeeze squeeze;
    std::string evidence;
    Instant act_by;
  };

  bool job_is_one_step() const { return steps_opened_ == 1 && manager_ == Manager::kKeeper; }
  void notice_kernel_kills();
  MemoryKill explain_kernel_kill(const Step& step) const;
  void note_kill(Step& step, const MemoryKill& kill);
  std::optional<MemoryVerdict> verdict_on(const Step& step) const;
  bool is_full(const Cgroup& cgroup, std::optional<uint64_t> limit, uint64_t usage) const;
  std::optional<uint32_t> full_step() const;
  GuardSample sample_for_guard(const MemoryReading& memory, CpuTime reaped) const;
  CpuTime cpu_time(CpuTime reaped) const;
  void act_on_stall(bool gpu_is_busy);
  void kill_for_memory(const MemoryKill& kill, std::optional<uint32_t> within, bool everything);

  GuardPolicy policy_;
  Manager manager_;
  Hooks hooks_;
  Cgroup cgroup_;
  MemoryBudget budget_;
  OomCounter ooms_;
  Meter meter_;
  std::map<uint32_t, Step> steps_;
  size_t steps_opened_ = 0;
  uint64_t disk_bytes_ = 0;  // of closed steps
  bool has_seen_kills_ = false;

  Guard guard_;
  bool has_told_of_paging_ = false;
  bool has_told_of_thrashing_ = false;
  std::optional<Stall> stall_;  // waits for the word on the job's GPUs
  std::optional<ChildProcess> gpu_probe_;
};

}  // namespace bulkhead::node::inline contain
