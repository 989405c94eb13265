#include "node/contain/compartment.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "base/text.h"
#include "node/contain/processes.h"

namespace bulkhead {
namespace {

constexpr size_t kMostWarnings = 16;
constexpr uint64_t kBlockBytes = 512;
constexpr uint64_t kCpuTimeNoiseUs = 5000;  // what processes use after they have been reaped
constexpr std::chrono::seconds kShortRun(2);

uint64_t microseconds(const timeval& time) { return time.tv_sec * 1'000'000 + time.tv_usec; }

void drop_zombies(std::vector<pid_t>& pids) {
  std::erase_if(pids, [](pid_t pid) {
    const auto process = read_process(pid);
    return !process || (process->state == 'Z' && process->threads <= 1);
  });
}

}  // namespace

uint64_t CellUsage::complete_cpu_time(const Cgroup& cgroup) {
  const uint64_t waited_us = user_cpu_us + system_cpu_us;
  if (cgroup.cpu_us().value_or(0) <= waited_us + kCpuTimeNoiseUs) return 0;
  const CpuTime time = cgroup.cpu_time().value_or(CpuTime{user_cpu_us, system_cpu_us});
  user_cpu_us = time.user_us;
  system_cpu_us = time.system_us;
  return std::max(waited_us, time.user_us + time.system_us) - waited_us;
}

Controllers CompartmentPlan::controllers() const {
  return kCellControllers | kPids | (cpus.empty() ? 0 : kCpuSet) |
         (cpu_quota == 0 ? 0 : kCpuQuota) | (fences_devices ? kDevices : 0);
}

Compartment::Compartment(CompartmentPlan plan, Cgroup all_jobs)
    : plan_(std::move(plan)),
      owner_(getpid()),
      all_jobs_(std::move(all_jobs)),
      cgroup_(all_jobs_.only(plan_.controllers()).child(plan_.name)),
      guard_(plan_.guard_seconds) {}

Result<> Compartment::build(const HostSettings& host, std::optional<SpareCgroups> spare) {
  if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) return fail_errno("cannot become a subreaper");
  if (!spare || !adopt(*spare)) {
    if (spare) spare->remove();
    BH_TRY(cgroup_.make());
    BH_TRY(set_limits());
    fence_devices();
    if (cgroup_.has(kMemory)) {
      if (!cgroup_.delegate(kMemory).has(kMemory)) return fail("cannot give steps memory cgroups");
      own_ooms_ = OomCounter(cgroup_);
    }
  }
  if (!cgroup_.has(kMemory)) plan_.isolation.shm_bytes = plan_.memory.job_limit.value_or(0);
  isolation_ = isolate(plan_.isolation, host);
  for (const std::string& problem : isolation_.problems)
    warn("A guarantee was lost: " + problem + ".");
  return {};
}

Result<> Compartment::set_limits() const {
  if (cgroup_.has(kMemory) && plan_.memory.job_limit) {
    BH_TRY(cgroup_.limit_memory(*plan_.memory.job_limit, plan_.swap_bytes));
  }
  if (cgroup_.has(kPids)) BH_TRY(cgroup_.limit_processes(plan_.processes));
  if (cgroup_.has(kCpuSet) && !plan_.cpus.empty()) BH_TRY(cgroup_.limit_cpus(plan_.cpus));
  if (cgroup_.has(kCpuQuota) && plan_.cpu_quota != 0) {
    // v1 refuses a quota above an ancestor's, which then binds more tightly anyway.
    auto limited = cgroup_.limit_cpu_time(plan_.cpu_quota);
    if (!limited && limited.error().system_code != EINVAL) return limited;
  }
  return {};
}

std::vector<std::string> Compartment::guarantees() const {
  const bool limits_memory = plan_.memory.job_limit.has_value();
  const bool binds = !plan_.cpus.empty();
  const std::pair<const char*, bool> all[] = {
      {"cgroup_v2", cgroup_.version() == CgroupVersion::kV2},
      {"cgroup_v1", cgroup_.version() == CgroupVersion::kV1},
      {"subreaper", true},
      {"memory_limit", limits_memory && cgroup_.has(kMemory)},
      {"memory_polling", limits_memory && !cgroup_.has(kMemory)},
      {"reserve", cgroup_.has(kMemory)},
      {"guard", cgroup_.has(kMemory) && plan_.guard_watches && plan_.guard_kills},
      {"process_limit", cgroup_.has(kPids)},
      {"cpu_set", binds && cgroup_.has(kCpuSet)},
      {"cpu_affinity", binds},
      {"cpu_quota", plan_.cpu_quota != 0 && cgroup_.has(kCpuQuota)},
      {"device_fence", fences_devices_},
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

void Compartment::warn(std::string text, Alerts* also_tell) {
  if (also_tell != nullptr) also_tell->notices.push_back(text);
  if (warnings_.size() < kMostWarnings) warnings_.push_back(std::move(text));
}

Result<pid_t> Compartment::open_cell(CellId id, std::optional<uint64_t> memory_limit,
                                     bool adopts_orphans,
                                     const std::function<void(const Error&)>& on_join_error,
                                     const std::vector<std::string>& hidden_devices) {
  const std::string name =
      adopts_orphans ? format("{}{}", kStepCellPrefix, id) : std::string(kScriptCellName);
  const bool hides = !hidden_devices.empty();
  Cell cell{.name = name,
            .cgroup = cgroup_.child(name, kCellControllers | (hides ? kDevices : 0)),
            .adopts_orphans = adopts_orphans,
            .hides_devices = hides};
  // At equal limits the job's is the one that fires.
  if (memory_limit && plan_.memory.job_limit > memory_limit) cell.limit = memory_limit;
  const auto start = [&]() -> Result<pid_t> {
    // A TaskEpilog comes after the job's leftovers have been killed.
    if (std::exchange(has_stopped_forks_, false) && cgroup_.has(kPids))
      BH_TRY(cgroup_.limit_processes(plan_.processes));
    BH_TRY(make_cell(cell));
    if (hides) BH_TRY(cell.cgroup.deny_devices(hidden_devices));
    if (cell.limit && cgroup_.has(kMemory)) {
      BH_TRY(cell.cgroup.limit_memory(*cell.limit, plan_.swap_bytes));
      cell.own_ooms = OomCounter(cell.cgroup);
    }
    return cell.cgroup.fork_into(on_join_error);
  };
  auto pid = start();
  if (!pid) cell.cgroup.remove();
  if (pid.value_or(0) == 0) return pid;
  cell.first = *pid;
  cells_[id] = std::move(cell);
  ++cells_opened_;
  return pid;
}

std::vector<pid_t> Compartment::processes(CellId id) const {
  const Cell& cell = cells_.at(id);
  std::vector<pid_t> pids;
  if (has_cgroups()) {
    pids = cell.cgroup.processes();
  } else if (!cell.adopts_orphans) {
    std::vector<pid_t> skipped = exempt_;
    for (const auto& [other_id, other] : cells_) {
      if (other.adopts_orphans) skipped.push_back(other.first);
    }
    pids = descendants_of(owner_, skipped);
  } else if (cell.first != 0) {
    pids = descendants_of(cell.first);
  }
  std::erase(pids, cell.first);
  if (!has_cgroups()) drop_zombies(pids);
  // On v1 the first process may not have joined yet.
  if (cell.first != 0 && !cell.adopts_orphans) pids.insert(pids.begin(), cell.first);
  return pids;
}

bool Compartment::owns_a_child() const {
  // A scan can miss a process that keeps changing its id, but wait() does not.
  return exempt_.empty() || !descendants_of(owner_, exempt_).empty();
}

std::vector<pid_t> Compartment::all_processes() const {
  std::vector<pid_t> pids = descendants_of(owner_, exempt_);
  for (const pid_t pid : cgroup_.processes()) pids.push_back(pid);
  std::sort(pids.begin(), pids.end());
  pids.erase(std::unique(pids.begin(), pids.end()), pids.end());
  drop_zombies(pids);
  return pids;
}

uint64_t Compartment::memory_held() const {
  if (const auto reading = cgroup_.read_memory()) return reading->need + reading->kernel;
  uint64_t total = 0;
  for (const pid_t pid : all_processes()) total += private_footprint(pid);
  return total;
}

void Compartment::kill_cell(CellId id) const {
  const Cell& cell = cells_.at(id);
  if (cell.cgroup.version() == CgroupVersion::kV2) cell.cgroup.kill_all();
  for (const pid_t pid : processes(id)) kill_with_group(pid);
  if (cell.first != 0) kill(cell.first, SIGKILL);
}

void Compartment::kill_everything() {
  is_marked_ = has_stopped_forks_ = true;
  cgroup_.kill_all();
  kill_descendants(exempt_);
}

std::optional<CellId> Compartment::note_exit(pid_t pid, const rusage& used) {
  if (std::erase(exempt_, pid) > 0) return std::nullopt;
  const auto find = [&](auto matches) {
    return std::find_if(cells_.begin(), cells_.end(), [&](const auto& each) {
      return each.first != kLoginCell && matches(each);
    });
  };
  auto entry = find([&](const auto& each) { return each.second.first == pid; });
  const bool was_first = entry != cells_.end();
  // An orphan is of the cell that has no subreaper, or of one whose subreaper has been killed.
  if (!was_first) entry = find([](const auto& each) { return each.second.first == 0; });
  if (entry == cells_.end())
    entry = find([](const auto& each) { return !each.second.adopts_orphans; });
  if (entry == cells_.end()) return std::nullopt;
  CellUsage& usage = entry->second.usage;
  usage.user_cpu_us += microseconds(used.ru_utime);
  usage.system_cpu_us += microseconds(used.ru_stime);
  usage.read_bytes += used.ru_inblock * kBlockBytes;
  usage.written_bytes += used.ru_oublock * kBlockBytes;
  usage.major_faults += used.ru_majflt;
  reaped_.cpu_us += microseconds(used.ru_utime) + microseconds(used.ru_stime);
  reaped_.read_bytes += used.ru_inblock * kBlockBytes;
  reaped_.written_bytes += used.ru_oublock * kBlockBytes;
  // Polling tells little of a short run. The kernel's figure has mapped files in it, but is nearer.
  if (!cgroup_.has(kMemory) && SteadyClock::now() - entry->second.opened < kShortRun) {
    usage.memory.raise_to(used.ru_maxrss * 1024);
  }
  if (!was_first) return std::nullopt;
  entry->second.first = 0;
  return entry->first;
}

CellUsage Compartment::read_cell(CellId id) {
  Cell& cell = cells_.at(id);
  if (const auto reading = cell.cgroup.read_memory()) cell.usage.memory.observe(*reading);
  CellUsage usage = cell.usage;
  std::vector<pid_t> pids = processes(id);
  if (cell.adopts_orphans) pids.push_back(cell.first);
  for (const pid_t pid : pids) {
    const ProcessInfo process = read_process(pid).value_or(ProcessInfo());
    const DiskTraffic traffic = read_disk_traffic(pid);
    usage.user_cpu_us += process.user_cpu_us;
    usage.system_cpu_us += process.system_cpu_us;
    usage.major_faults += process.major_faults;
    usage.read_bytes += traffic.read_bytes;
    usage.written_bytes += traffic.written_bytes;
  }
  usage.complete_cpu_time(cell.cgroup);
  if (const auto peak = peak_of(cell.cgroup)) {
    usage.memory.observe_peak(*peak, usage.read_bytes + usage.written_bytes);
  }
  return usage;
}

// The kernel notes a cgroup's peak before its parent refuses the charge, so the figure can be a
// batch of pages above a limit that the job never passed.
std::optional<uint64_t> Compartment::peak_of(const Cgroup& cgroup) const {
  const auto peak = cgroup.memory_peak();
  return peak && plan_.memory.job_limit ? std::min(*peak, *plan_.memory.job_limit) : peak;
}

CellReport Compartment::close_cell(CellId id, bool ended_as_if_killed) {
  Cell& cell = cells_.at(id);
  Meter& meter = cell.usage.memory;
  const uint64_t disk_bytes = cell.usage.read_bytes + cell.usage.written_bytes;
  const auto reading = cell.cgroup.read_memory();
  if (reading) meter.observe(*reading);
  if (const auto peak = peak_of(cell.cgroup)) meter.observe_peak(*peak, disk_bytes);
  if (reading) settle_last_spike(cell, *reading);
  reaped_.cpu_us += cell.usage.complete_cpu_time(cell.cgroup);
  attribute_kernel_kills();
  // On v1 the count of kills goes with a cgroup that the job has made and removed itself.
  if (ended_as_if_killed && !cell.kill && !has_seen_kills_ && own_ooms_.count() > 0 &&
      plan_.memory.job_limit) {
    cell.kill = {.at = LimitOwner::kJob, .usage = *plan_.memory.job_limit};
    publish_kill(*cell.kill);
  }
  disk_bytes_ += disk_bytes;
  if (cells_opened_ == 1) meter_ = meter;
  if (meter.most_need()) meter_.raise_to(*meter.most_need());

  CellReport report{cell.usage};
  if (cell.kill) {
    MemoryBudget budget = plan_.memory;
    budget.step_limit = cell.limit;
    report.verdict = judge(*cell.kill, budget);
  }
  retire_cell(cell, reading);
  cells_.erase(id);
  return report;
}

const Meter& Compartment::finish_metering() {
  stop_child(gpu_sampler_);
  finish_counting();
  return read_meter();
}

const Meter& Compartment::read_meter() {
  if (cells_opened_ <= 1) return meter_;
  if (const auto reading = cgroup_.read_memory()) meter_.observe(*reading);
  if (const auto peak = peak_of(cgroup_)) meter_.observe_peak(*peak, disk_bytes_);
  return meter_;
}

std::vector<Leftover> Compartment::sweep() {
  undo_overlays(plan_.isolation, isolation_);
  return sweep_namespaces(isolation_);
}

}  // namespace bulkhead
