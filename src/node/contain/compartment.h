// One job on one node: its cgroups, its namespaces, and the watch kept on them. The process that
// owns it is inside the namespaces, outside the limits, and subreaper of all that it starts.
#pragma once

#include <sys/resource.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/poll_set.h"
#include "node/contain/audit.h"
#include "node/contain/cgroup.h"
#include "node/contain/child_process.h"
#include "node/contain/gpu_meter.h"
#include "node/contain/guard.h"
#include "node/contain/meter.h"
#include "node/contain/namespaces.h"
#include "node/contain/spike_finder.h"
#include "node/contain/use_reading.h"
#include "node/contain/verdict.h"

namespace bulkhead {

// Each step of the job has a cell.
using CellId = uint32_t;

inline constexpr std::string_view kScriptCellName = "batch";
inline constexpr std::string_view kStepCellPrefix = "step";
inline constexpr Controllers kCellControllers = kMemory | kCpuTime;

struct CompartmentPlan {
  std::string name;
  MemoryBudget memory;
  std::optional<uint64_t> swap_bytes;  // nothing: unlimited
  uint64_t reserve_margin = 0;
  uint64_t processes = 0;
  std::vector<uint32_t> cpus;  // the host's numbers; empty: not bound
  uint32_t cpu_quota = 0;      // in CPUs, for a job that is not bound; 0: none
  IsolationPlan isolation;
  bool guard_watches = true;
  bool guard_kills = true;
  uint32_t guard_seconds = 5;
  bool fences_devices = false;
  std::vector<std::string> hidden_devices;  // their files
  std::vector<std::string> gpu_uuids;       // of those to meter

  Controllers controllers() const;
};

struct CellUsage {
  Meter memory;
  GpuMeter gpus;
  uint64_t user_cpu_us = 0;
  uint64_t system_cpu_us = 0;
  uint64_t read_bytes = 0;
  uint64_t written_bytes = 0;
  uint64_t major_faults = 0;

  // Takes the cgroup's CPU time if it knows of more. Returns how much that adds.
  uint64_t complete_cpu_time(const Cgroup& cgroup);
};

struct CellReport {
  CellUsage usage;
  std::optional<MemoryVerdict> verdict;  // if one of its own processes was killed for memory
};

// What the owner has to act on after a look at the job.
struct Alerts {
  std::vector<std::string> notices;  // for the job's error output; they are in warnings() too
  bool kill_is_near = false;
  std::string crowded_out_by;  // the compartment that takes the memory for lack of which we stall
};

// The way into a job for a process that is not its owner's child.
struct Entrance {
  std::vector<Fd> cgroups;  // see Cgroup::open_process_lists
  std::vector<Fd> namespaces;
};

// The v1 cgroups of a job that has left no mark on them, for the next job with the same limits.
struct SpareCgroups {
  CompartmentPlan plan;
  Cgroup job;
  std::string cell;
  OomCounter ooms;

  void remove() const;
};

class Compartment {
 public:
  Compartment(CompartmentPlan plan, Cgroup all_jobs);

  // Known before anything is made.
  std::vector<std::string> cgroup_paths() const { return cgroup_.paths(); }
  // Before build(): names in the host's /dev/shm that the job is to find in its own.
  void show_in_shm(std::vector<std::string> names) {
    plan_.isolation.shown_in_shm = std::move(names);
  }
  Result<> build(const HostSettings& host, std::optional<SpareCgroups> spare = std::nullopt);
  const CompartmentPlan& plan() const { return plan_; }
  const Isolation& isolation() const { return isolation_; }
  std::vector<std::string> guarantees() const;
  bool fences_devices() const { return fences_devices_; }
  bool hit_process_limit() const { return forks_were_refused_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

  // Returns 0 in the child. If `adopts_orphans`, the child is a subreaper that does no work of
  // the job's, and signals spare it. Devices can be hidden only if the job's are fenced.
  Result<pid_t> open_cell(CellId id, std::optional<uint64_t> memory_limit, bool adopts_orphans,
                          const std::function<void(const Error&)>& on_join_error,
                          const std::vector<std::string>& hidden_devices = {});
  // The job's processes in it, dead ones apart.
  std::vector<pid_t> processes(CellId id) const;
  // One round of SIGKILL, which spares nothing.
  void kill_cell(CellId id) const;
  void kill_everything();
  // Counts what a reaped child has used. Returns its cell if it was that cell's first process.
  std::optional<CellId> note_exit(pid_t pid, const rusage& used);
  CellUsage read_cell(CellId id);
  CellReport close_cell(CellId id, bool ended_as_if_killed);

  // compartment_logins.cpp. Logins share a cell, and are never among a step's processes.
  Result<Entrance> open_for_login();
  std::vector<pid_t> login_processes() const;
  // What they have used, if there were any.
  std::optional<CellUsage> close_logins();

  // Children of the owner that are not the job's.
  void exempt(pid_t pid) { exempt_.push_back(pid); }
  // Given that the owner has children: whether any is the job's.
  bool owns_a_child() const;
  std::vector<pid_t> all_processes() const;
  uint64_t memory_held() const;

  // compartment_watch.cpp. Call look() about once a second.
  Alerts look();
  // Those since the last look, without a new one.
  Alerts take_alerts();
  void watch(PollSet& set);
  // Ends the job's largest process because a neighbour stalls for lack of memory.
  void evict();

  // compartment_use.cpp. Readings come during the other calls, until finish_metering().
  void on_use(std::function<void(const UseReading&)> handler) { on_use_ = std::move(handler); }
  std::chrono::milliseconds age() const;
  // Instead of look(), for a job that is suspended: it only reads.
  void glance();

  // Of all cells together, those that are closed included.
  const Meter& read_meter();
  // When no process is left.
  const Meter& finish_metering();
  const GpuMeter& gpu_meter() const { return gpu_meter_; }
  std::vector<Leftover> sweep();
  // It may take long: call it from a child.
  void drop_cache() const { cgroup_.reclaim(cgroup_.memory_usage().value_or(0)); }
  bool remove_cgroups();
  // Instead of removing them, if they are fit for it: gives them another name.
  std::optional<SpareCgroups> retire_cgroups(const std::string& name);

 private:
  static constexpr CellId kLoginCell = 0xFFFFFF00;

  struct Cell {
    std::string name;
    Cgroup cgroup;
    pid_t first = 0;  // 0 once reaped
    bool adopts_orphans = false;
    bool hides_devices = false;
    Instant opened = SteadyClock::now();
    std::optional<uint64_t> limit;
    OomCounter own_ooms;
    uint64_t seen_kills = 0;
    CellUsage usage;
    SpikeFinder spikes;
    std::optional<MemoryKill> kill;
  };

  struct Totals {
    uint64_t cpu_us = 0;
    uint64_t read_bytes = 0;
    uint64_t written_bytes = 0;
  };

  bool has_cgroups() const { return cgroup_.version() != CgroupVersion::kNone; }
  Result<> set_limits() const;
  void warn(std::string text, Alerts* also_tell = nullptr);

  // compartment_reuse.cpp
  bool adopt(SpareCgroups& spare);
  Result<> make_cell(const Cell& cell);
  void retire_cell(const Cell& cell, const std::optional<MemoryReading>& reading);

  // compartment_gpus.cpp
  void fence_devices();
  void start_gpu_sampler();
  void take_gpu_sample(GpuSample sample);

  // compartment_use.cpp
  void publish(UseReading reading) const;
  void publish_totals(const Totals& totals, uint64_t age_ms) const;
  void publish_stalls() const;
  void publish_kill(const MemoryKill& kill) const;
  void count_when_due();
  std::string count_processes() const;
  void take_count(std::string_view figures);
  void finish_counting();

  // compartment_spikes.cpp
  void look_for_spike(SpikeFinder& spikes, const Cgroup& cgroup, const MemoryReading& memory);
  void settle_spikes(uint64_t disk_bytes, uint64_t age_ms);
  void settle_last_spike(Cell& cell, const MemoryReading& memory);

  // compartment_guard.cpp
  GuardSample sample_for_guard(const MemoryReading& memory) const;
  void run_guard(const MemoryReading& memory, Alerts& alerts);
  void act_on_stall(bool gpu_is_busy);
  std::string largest_neighbour(uint64_t own_need) const;
  void kill_for_memory(const MemoryKill& kill, std::optional<CellId> within, bool everything);

  void attribute_kernel_kills();
  std::optional<uint64_t> peak_of(const Cgroup& cgroup) const;
  uint64_t need_at_node_kill() const;
  void report_refused_forks(Alerts& alerts);
  void start_child(std::optional<ChildProcess>& slot, const std::function<std::string()>& work);
  void stop_child(const std::optional<ChildProcess>& child) const;
  std::string poll_processes() const;
  void take_poll(std::string_view figures);

  CompartmentPlan plan_;
  pid_t owner_;
  Cgroup all_jobs_;
  Cgroup cgroup_;
  Isolation isolation_;
  std::map<CellId, Cell> cells_;
  std::string spare_cell_;  // a closed one, to be used again; empty: none
  bool is_marked_ = false;  // by a kill, a login or a changed limit
  bool has_had_login_ = false;
  bool has_stopped_forks_ = false;
  bool fences_devices_ = false;
  std::vector<pid_t> exempt_;
  std::vector<std::string> warnings_;
  Alerts pending_alerts_;

  Meter meter_;
  SpikeFinder spikes_;
  uint64_t disk_bytes_ = 0;
  size_t cells_opened_ = 0;
  OomCounter own_ooms_;
  bool has_seen_kills_ = false;
  bool forks_were_refused_ = false;

  struct Stall {
    GuardAction action;
    Squeeze squeeze;
    std::string evidence;
    Instant act_by;
  };
  Guard guard_;
  bool guard_has_warned_ = false;
  bool guard_has_spoken_ = false;
  std::optional<Stall> stall_;  // waits for the word on the job's GPUs
  std::optional<ChildProcess> gpu_probe_;
  std::optional<ChildProcess> poller_;
  std::optional<ChildProcess> gpu_sampler_;
  GpuMeter gpu_meter_;

  std::function<void(const UseReading&)> on_use_;
  Instant born_ = SteadyClock::now();
  std::chrono::milliseconds next_count_ = kShortestRecorded;  // an age
  std::optional<ChildProcess> counter_;
  uint64_t count_began_ms_ = 0;
  // The last count of disk traffic, and the last that had ended before the last look.
  uint64_t counted_disk_bytes_ = 0;
  uint64_t earlier_disk_bytes_ = 0;
  bool suspects_spike_ = false;
  Totals reaped_;
};

}  // namespace bulkhead
