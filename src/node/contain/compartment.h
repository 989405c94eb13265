// One job on one node: its cgroups, its namespaces, and the watch kept on them. The process that
// owns it is inside the namespaces, outside the limits, and subreaper of all that it starts.
#pragma once

#include "node/contain/gpu_meter.h"
#include "node/contain/job_cgroups.h"
#include "node/contain/job_meter.h"
#include "node/contain/memory_watch.h"

namespace bulkhead::node::inline contain {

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

// The way into a job for a process that is not its owner's child. That moves itself, so no id of a
// process that may have gone meanwhile is ever acted on.
struct Entrance {
  std::vector<Fd> cgroups;  // see Cgroup::open_process_lists
  std::vector<Fd> namespaces;
};

class Compartment {
 public:
  Compartment(CompartmentPlan plan, Cgroup all_jobs);
  Compartment(const Compartment&) = delete;

  // Known before anything is made.
  std::vector<std::string> cgroup_paths() const { return cgroups_.job().paths(); }
  // Before build(): names in the host's /dev/shm that the job is to find in its own.
  void show_in_shm(std::vector<std::string> names) {
    plan_.isolation.shown_in_shm = std::move(names);
  }
  Result<> build(const HostSettings& host, std::optional<SpareCgroups> spare = std::nullopt);
  const Isolation& isolation() const { return isolation_; }
  std::vector<std::string> guarantees() const;
  bool fences_devices() const { return cgroups_.fence().value_or(false); }
  bool counts_cpu_time() const { return cgroups_.job().has(kCpuTime); }
  bool hit_process_limit() const { return hit_process_limit_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

  // For a step of srun's that has been granted.
  void expect_cell(CellId id);
  // A child runs `work`, which must not return. If `adopts_orphans`, it is a subreaper that does no
  // work of the job's, and signals spare it. Devices can be hidden only if the job's are fenced.
  Result<pid_t> open_cell(CellId id, std::optional<uint64_t> memory_limit, bool adopts_orphans,
                          const std::function<void()>& work,
                          const std::function<void(const Error&)>& on_join_error,
                          const HiddenDevices& hidden_devices = {});
  std::vector<pid_t> processes(CellId id) const { return cells_.processes(id); }
  void kill_cell(CellId id) const { cells_.kill(id); }
  void kill_everything();
  // Counts what a reaped child has used. Returns its cell if it was that cell's first process.
  std::optional<CellId> note_exit(pid_t pid, const rusage& used);
  // See JobMeter.
  std::string count_cell(CellId id) { return meter_.count_cell(id); }
  CellUsage read_cell(CellId id, std::string_view count);
  CellReport close_cell(CellId id, bool ended_as_if_killed);
  void remove_closed_cells() { cgroups_.remove_retired_cells(); }

  Result<Entrance> open_for_login();
  std::vector<pid_t> login_processes() const;
  // What they have used, if there were any.
  std::optional<CellUsage> close_logins();

  void exempt(pid_t pid) { cells_.exempt(pid); }
  void kill_exempt(const std::optional<ChildProcess>& child) const { cells_.kill_exempt(child); }
  // A fork may then have to wait for memory.
  bool is_stalled() const { return memory_.is_stalled(); }
  bool owns_a_child() const { return cells_.owns_a_child(); }
  std::vector<pid_t> all_processes() const;
  uint64_t memory_held() const;

  // About once a second.
  Alerts look();
  // Instead of look(), for a job that is suspended: it only reads.
  void glance();
  // Those since the last look, without a new one.
  Alerts take_alerts();
  void watch(PollSet& set);
  void evict() { memory_.evict(); }

  // Readings come during the other calls, until finish_metering().
  void on_use(UseFeed::Handler handler) { feed_.send_to(std::move(handler)); }
  void add_to_counts(ExtraCount extra) { meter_.add_to_counts(std::move(extra)); }
  // Of all cells together, those that are closed included.
  const Meter& read_meter() { return memory_.read_job(); }
  // When no process is left.
  const Meter& finish_metering();
  const GpuMeter& gpu_meter() const { return gpus_.of_job(); }
  std::vector<Leftover> sweep();
  // It may take long: call it from a child.
  void drop_cache() const;
  bool remove_cgroups() { return cgroups_.remove(); }
  std::optional<SpareCgroups> retire_cgroups(const std::string& name);

 private:
  MemoryWatch::Hooks memory_hooks();
  void warn(std::string text, bool tells_job = false);
  void take_poll(std::string_view figures);

  CompartmentPlan plan_;
  JobCgroups cgroups_;
  Isolation isolation_;
  Cells cells_;
  UseFeed feed_;
  MemoryWatch memory_{plan_.guard, MemoryWatch::Manager::kKeeper, memory_hooks()};
  JobMeter meter_{cgroups_.job(), cells_, memory_, feed_};
  GpuSampler gpus_{cells_, feed_};
  std::optional<ChildProcess> poller_;
  std::vector<std::string> warnings_;
  Alerts alerts_;
  bool hit_process_limit_ = false;
};

}  // namespace bulkhead::node::inline contain
