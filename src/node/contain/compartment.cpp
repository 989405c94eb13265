#include "node/contain/compartment.h"

#include <sys/prctl.h>

#include <algorithm>
#include <utility>

#include "node/contain/cgroup_limits.h"
#include "node/contain/processes.h"
#include "node/contain/reserve.h"

namespace bulkhead::node::inline contain {
namespace {

std::string step_cell_name(CellId id) { return format("{}{}", kStepCellPrefix, id); }

}  // namespace

Compartment::Compartment(CompartmentPlan plan, Cgroup all_jobs)
    : plan_(std::move(plan)), cgroups_(plan_, std::move(all_jobs)) {
  memory_.set_budget(plan_.memory);
}

MemoryWatch::Hooks Compartment::memory_hooks() {
  const auto node_is_full = [this](const MemoryReading&) {
    return jobs_are_at_cap(cgroups_.all_jobs(), plan_.reserve_margin);
  };
  const auto evict_larger_job = [this](uint64_t need) {
    alerts_.crowded_out_by = largest_neighbour(cgroups_.all_jobs(), plan_.name, need);
    return !alerts_.crowded_out_by.empty();
  };
  const auto publish_kill = [this](const MemoryKill& kill) {
    if (kill.at == LimitOwner::kInner) return;
    // The guard's figure has page cache in it.
    const auto bytes = kill.killer == Killer::kGuard ? memory_.meter().need() : kill.usage;
    feed_.publish({.memory_bytes = bytes, .is_kill = true});
  };
  return {.node_is_full = node_is_full,
          .evict_larger_job = evict_larger_job,
          .warn = [this](std::string text, bool is_urgent) { warn(std::move(text), is_urgent); },
          .on_kill = publish_kill,
          .on_fork = [this](pid_t pid) { cells_.exempt(pid); }};
}

Result<> Compartment::build(const HostSettings& host, std::optional<SpareCgroups> spare) {
  if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) return fail_errno("cannot become a subreaper");
  BH_LET(OomCounter ooms, cgroups_.make(std::move(spare)));
  if (const Result<bool>& fence = cgroups_.fence(); !fence)
    warn(format("A guarantee was lost: devices are not fenced off: {}.", fence.error().message));
  memory_.attach(cgroups_.job(), std::move(ooms));
  if (!cgroups_.job().has(kMemory)) plan_.isolation.shm_bytes = plan_.memory.job_limit.value_or(0);
  isolation_ = isolate(plan_.isolation, host);
  for (const std::string& problem : isolation_.problems)
    warn("A guarantee was lost: " + problem + ".");
  return {};
}

std::vector<std::string> Compartment::guarantees() const {
  const Cgroup& job = cgroups_.job();
  const bool limits_memory = plan_.memory.job_limit.has_value();
  const bool binds = !plan_.cpus.empty();
  const std::pair<const char*, bool> all[] = {
      {"cgroup_v2", job.version() == CgroupVersion::kV2},
      {"cgroup_v1", job.version() == CgroupVersion::kV1},
      {"subreaper", true},
      {"memory_limit", limits_memory && job.has(kMemory)},
      {"memory_polling", limits_memory && !job.has(kMemory)},
      {"reserve", job.has(kMemory)},
      {"guard", job.has(kMemory) && plan_.guard.watches && plan_.guard.kills},
      {"process_limit", job.has(kPids)},
      {"cpu_set", binds && job.has(kCpuSet)},
      {"cpu_affinity", binds},
      {"cpu_quota", plan_.cpu_quota != 0 && job.has(kCpuQuota)},
      {"device_fence", fences_devices()},
      {"ipc_namespace", isolation_.ipc},
      {"private_shm", isolation_.shm},
      {"private_tmp", isolation_.tmp},
      {"user_namespace", isolation_.user_namespace},
      {"host_ipc_limits", isolation_.host_ipc_limits},
      {"host_mounts", isolation_.host_mounts},
  };
  std::vector<std::string> held;
  for (const auto& [name, holds] : all) {
    if (holds) held.emplace_back(name);
  }
  return held;
}

void Compartment::warn(std::string text, bool tells_job) {
  constexpr size_t kMostWarnings = 16;
  if (tells_job) alerts_.notices.push_back(text);
  if (warnings_.size() < kMostWarnings) warnings_.push_back(std::move(text));
}

void Compartment::expect_cell(CellId id) { cgroups_.expect_cell(step_cell_name(id)); }

Result<pid_t> Compartment::open_cell(CellId id, std::optional<uint64_t> memory_limit,
                                     bool adopts_orphans, const std::function<void()>& work,
                                     const std::function<void(const Error&)>& on_join_error,
                                     const HiddenDevices& hidden_devices) {
  // At equal limits the job's is the one that fires.
  if (memory_limit >= plan_.memory.job_limit) memory_limit.reset();
  Cells::Cell cell{.name = adopts_orphans ? step_cell_name(id) : std::string(kScriptCellName),
                   .adopts_orphans = adopts_orphans,
                   .has_own_limits = memory_limit || hidden_devices.has_value()};
  BH_LET(cell.cgroup, cgroups_.make_cell(cell.name, memory_limit, hidden_devices));
  // A job may run thousands of steps at once, and its owner has only so many descriptors.
  constexpr size_t kMostCellsHeldOpen = 4;
  if (cells_.all().size() < kMostCellsHeldOpen) cell.cgroup.hold_open();
  OomCounter ooms =
      memory_limit && cell.cgroup.has(kMemory) ? OomCounter(cell.cgroup) : OomCounter();
  auto pid = cell.cgroup.fork_into(on_join_error);
  if (!pid) {
    cell.cgroup.remove();
    return pid;
  }
  if (*pid == 0) work();  // before anything is freed, which would copy its pages
  cell.first = *pid;
  memory_.add_step(id, cell.cgroup, memory_limit, std::move(ooms),
                   [this, id] { return processes(id); });
  cells_.add(id, std::move(cell));
  return pid;
}

void Compartment::kill_everything() {
  cgroups_.kill_all();
  for (const pid_t pid : cells_.descendants()) kill_with_group(pid);
}

std::optional<CellId> Compartment::note_exit(pid_t pid, const rusage& used) {
  const auto exit = cells_.note_exit(pid);
  if (exit) meter_.note_exit(exit->cell, used);
  return exit && exit->was_first ? std::optional(exit->cell) : std::nullopt;
}

CellUsage Compartment::read_cell(CellId id, std::string_view count) {
  CellUsage usage = meter_.read_cell(id, count);
  usage.gpus = gpus_.of_cell(id);
  return usage;
}

CellReport Compartment::close_cell(CellId id, bool ended_as_if_killed) {
  StepMemory memory = memory_.close_step(id, meter_.reaped_disk_bytes(id), ended_as_if_killed);
  CellReport report{meter_.close_cell(id, memory), std::move(memory.verdict)};
  report.usage.gpus = gpus_.of_cell(id);
  gpus_.forget(id);
  cgroups_.retire_cell(cells_.remove(id), report.verdict ? std::nullopt : memory.last_reading);
  return report;
}

Result<Entrance> Compartment::open_for_login() {
  if (!cells_.all().contains(kLoginCell)) {
    BH_LET(Cgroup cgroup, cgroups_.make_login_cell());
    memory_.add_step(kLoginCell, cgroup, std::nullopt, {}, [this] { return login_processes(); });
    cells_.add(kLoginCell, {.cgroup = std::move(cgroup)});
  }
  Entrance entrance;
  BH_LET(entrance.cgroups, cells_.at(kLoginCell).cgroup.open_process_lists());
  BH_LET(entrance.namespaces, open_namespaces(isolation_));
  return entrance;
}

std::vector<pid_t> Compartment::login_processes() const {
  return cells_.all().contains(kLoginCell) ? processes(kLoginCell) : std::vector<pid_t>();
}

std::optional<CellUsage> Compartment::close_logins() {
  if (!cells_.all().contains(kLoginCell)) return std::nullopt;
  if (memory_.drop_step(kLoginCell)) warn("A process of a login to the job was killed for memory.");
  const CellUsage usage = meter_.close_cell(kLoginCell, {});
  cells_.remove(kLoginCell);
  return usage;
}

std::vector<pid_t> Compartment::all_processes() const {
  std::vector<pid_t> pids = cells_.descendants();
  for (const pid_t pid : cgroups_.job().processes()) pids.push_back(pid);
  std::ranges::sort(pids);
  pids.erase(std::unique(pids.begin(), pids.end()), pids.end());
  drop_zombies(pids);
  return pids;
}

uint64_t Compartment::memory_held() const {
  if (const auto reading = read_memory(cgroups_.job())) return reading->need + reading->kernel;
  uint64_t total = 0;
  for (const pid_t pid : all_processes()) total += private_footprint(pid);
  return total;
}

Alerts Compartment::look() {
  if (cells_.all().empty()) {
    glance();
    return take_alerts();
  }
  // Not before the first look, so that a short job does not load the library.
  gpus_.start(plan_.gpu_uuids);
  if (const auto memory = memory_.read()) {
    meter_.look_for_spikes(*memory);
    alerts_.kill_is_near = memory_.guard(memory->job, meter_.reaped_cpu_time());
    feed_.publish({.memory_bytes = memory->job.need,
                   .cache_bytes = memory->job.cache,
                   .stalled_us = memory_.stalled_us()});
    // A fork may have to wait for memory, and the guard must not.
    if (!memory_.is_stalled()) meter_.count_when_due();
  } else if (!poller_) {
    // First, or the poller would take the counting child for a process of the job's.
    meter_.count_when_due();
    if (start_child(poller_, [this] { return poll_processes(cells_); })) exempt(poller_->pid());
  }
  return take_alerts();
}

void Compartment::glance() {
  if (!feed_.is_recording()) return;
  meter_.count_when_due();
  if (const auto memory = read_memory(cgroups_.job())) {
    feed_.publish({.memory_bytes = memory->need, .cache_bytes = memory->cache});
  } else if (cells_.all().empty() && cells_.has_had_any() && !cgroups_.job().has(kMemory)) {
    feed_.publish({.memory_bytes = shared_memory_in_use(isolation_)});
  }
}

Alerts Compartment::take_alerts() {
  if (!hit_process_limit_ && refused_forks(cgroups_.job()) != 0) {
    hit_process_limit_ = true;
    warn(format("The job reached its process limit of {} processes and threads, and could start no "
                "more; look for a fork loop, or ask for more CPUs.",
                plan_.processes),
         true);
  }
  return std::exchange(alerts_, {});
}

void Compartment::watch(PollSet& set) {
  watch_for_result(set, poller_, [this](const std::string& figures) { take_poll(figures); });
  meter_.watch(set);
  gpus_.watch(set);
  memory_.watch(set);
}

void Compartment::take_poll(std::string_view figures) {
  const ProcessPoll poll = parse_poll(figures, cells_, shared_memory_in_use(isolation_));
  feed_.publish({.memory_bytes = poll.bytes});
  memory_.enforce(poll.bytes, poll.bytes_of_cells);
  if (cgroups_.job().has(kPids) || poll.threads <= plan_.processes) return;
  hit_process_limit_ = true;
  warn(format("The job was killed for passing its process limit of {} processes and threads; look "
              "for a fork loop, or ask for more CPUs.",
              plan_.processes),
       true);
  kill_everything();
}

const Meter& Compartment::finish_metering() {
  gpus_.stop();
  meter_.finish();
  feed_.send_to(nullptr);
  return read_meter();
}

std::vector<Leftover> Compartment::sweep() {
  undo_overlays(plan_.isolation, isolation_);
  return sweep_namespaces(isolation_);
}

void Compartment::drop_cache() const {
  reclaim(cgroups_.job(), memory_usage(cgroups_.job()).value_or(0));
}

std::optional<SpareCgroups> Compartment::retire_cgroups(const std::string& name) {
  return hit_process_limit_ ? std::nullopt : cgroups_.retire(name, memory_.ooms());
}

}  // namespace bulkhead::node::inline contain
