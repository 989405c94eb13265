// Reads the job's counters, has the guard and the verdict decide, and acts.
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/text.h"
#include "base/units.h"
#include "contain/compartment.h"
#include "contain/host.h"
#include "contain/nvml.h"
#include "contain/processes.h"

namespace bulkhead {
namespace {

// The kernel counts the event at the limit just before the kill, and one event may kill several.
constexpr std::chrono::seconds kEventCountsFor(3);
constexpr std::chrono::seconds kGpuProbePatience(2);

void note_events(OomCounter& counter, uint64_t& seen, Instant& last) {
  const uint64_t count = counter.read();
  if (count > std::exchange(seen, count)) last = SteadyClock::now();
}

bool is_recent(Instant event) {
  return event != Instant() && SteadyClock::now() - event < kEventCountsFor;
}

bool is_full(const Cgroup& cgroup, std::optional<uint64_t> limit) {
  return limit && is_at_limit(cgroup.memory_usage().value_or(0), *limit);
}

}  // namespace

Alerts Compartment::take_alerts() {
  Alerts alerts = std::exchange(pending_alerts_, {});
  report_refused_forks(alerts);
  return alerts;
}

Alerts Compartment::look() {
  if (stall_ && SteadyClock::now() >= stall_->act_by) act_on_stall(false);
  Alerts alerts = take_alerts();
  if (cells_.empty()) {
    glance();
    return alerts;
  }
  start_gpu_sampler();
  const auto memory = cgroup_.read_memory();
  if (!memory) {
    if (poller_) return alerts;
    // First, or the poller would take the counting child for a process of the job's.
    count_when_due();
    start_errand(poller_, [this] { return poll_processes(); });
    return alerts;
  }
  attribute_kernel_kills();
  meter_.observe(*memory);
  for (auto& [id, cell] : cells_) {
    const auto reading = cells_opened_ == 1 ? memory : cell.cgroup.read_memory();
    if (reading) cell.usage.memory.observe(*reading);
  }
  UseReading use{.memory_bytes = memory->need, .cache_bytes = memory->cache};
  if (plan_.guard_watches) {
    run_guard(*memory, alerts);
    use.stalled_us = guard_.stalled_us();
  }
  publish(use);
  // A fork may have to wait for memory, and the guard must not.
  if (!stall_) count_when_due();
  return alerts;
}

void Compartment::watch(PollSet& set) {
  if (poller_) {
    set.add(poller_->fd(), POLLIN, [this] {
      const auto figures = poller_->poll();
      if (!figures) return;
      poller_.reset();
      take_poll(*figures);
    });
  }
  if (counter_) {
    set.add(counter_->fd(), POLLIN, [this] {
      const auto figures = counter_->poll();
      if (!figures) return;
      counter_.reset();
      take_count(*figures);
    });
  }
  if (gpu_sampler_) {
    set.add(gpu_sampler_->fd(), POLLIN, [this] {
      const std::string lines = gpu_sampler_->take_lines();
      for (const std::string_view line : split(lines, '\n')) {
        if (auto sample = GpuSample::from_line(line)) take_gpu_sample(std::move(*sample));
      }
      // Once for all: lines that have piled up were not measured in this instant.
      if (!lines.empty()) publish({.gpu_busy_us = gpu_meter_.busy_us()});
    });
  }
  if (gpu_probe_) {
    set.add(gpu_probe_->fd(), POLLIN, [this] {
      const auto word = gpu_probe_->poll();
      if (!word) return;
      gpu_probe_.reset();
      if (stall_) act_on_stall(*word == "busy");
    });
  }
}

void Compartment::start_errand(std::optional<Errand>& slot,
                               const std::function<std::string()>& work) {
  if (slot.emplace(work).pid() == 0) return slot.reset();
  exempt(slot->pid());
}

void Compartment::stop_errand(const std::optional<Errand>& errand) const {
  // Once it has been reaped, the id may be another process's.
  if (errand && std::count(exempt_.begin(), exempt_.end(), errand->pid()) != 0)
    kill(errand->pid(), SIGKILL);
}

void Compartment::attribute_kernel_kills() {
  if (!cgroup_.has(kMemory)) return;
  std::vector<Cell*> victims;
  uint64_t held_by_others = 0;
  for (auto& [id, cell] : cells_) {
    const uint64_t kills = cell.cgroup.oom_kills();
    if (kills > std::exchange(cell.seen_kills, kills)) {
      victims.push_back(&cell);
    } else {
      held_by_others += cell.usage.memory.need().value_or(0);
    }
    if (cell.limit) note_events(cell.own_ooms, cell.seen_ooms, cell.last_oom);
  }
  note_events(own_ooms_, seen_ooms_, last_oom_);

  for (Cell* cell : victims) {
    // The victim's memory is gone by now, but the kernel kills only once the cache is, too.
    MemoryKill kill;
    const uint64_t peak = cell->cgroup.memory_peak().value_or(UINT64_MAX);
    if (is_recent(cell->last_oom)) {
      kill = {.at = LimitOwner::kStep, .usage = *cell->limit};
      cell->usage.memory.raise_to(kill.usage);
    } else if (is_recent(last_oom_) && plan_.memory.job_limit) {
      kill = {.at = LimitOwner::kJob, .usage = *plan_.memory.job_limit};
      cell->usage.memory.raise_to(
          std::min(peak, kill.usage - std::min(kill.usage, held_by_others)));
    } else {
      if (cell->cgroup.had_oom_below()) kill.at = LimitOwner::kInner;
      kill.usage = need_at_node_kill();
    }
    has_seen_kills_ = true;
    if (kill.at == LimitOwner::kStep || kill.at == LimitOwner::kJob) meter_.raise_to(kill.usage);
    if (!cell->kill) cell->kill = kill;
    publish_kill(kill);
  }
}

uint64_t Compartment::need_at_node_kill() const {
  const uint64_t peak = cgroup_.memory_peak().value_or(meter_.most_need().value_or(0));
  const auto cap = all_jobs_.memory_limit();
  if (!plan_.memory.fills_cap || !cap)
    return peak - std::min(peak / 2, meter_.most_cache().value_or(0));
  // At the cap no cache was left, so the job had whatever its neighbours did not.
  const auto need_in = [](const Cgroup& cgroup) {
    return cgroup.read_memory().value_or(MemoryReading()).need;
  };
  const uint64_t all = need_in(all_jobs_);
  const uint64_t neighbours = all - std::min(all, need_in(cgroup_));
  return std::min(peak, *cap - std::min(*cap, neighbours));
}

void Compartment::report_refused_forks(Alerts& alerts) {
  if (forks_were_refused_ || cgroup_.refused_forks() == 0) return;
  forks_were_refused_ = true;
  warn(format("The job reached its process limit of {} processes and threads, and could start no "
              "more; look for a fork loop, or ask for more CPUs.",
              plan_.processes),
       &alerts);
}

GuardSample Compartment::sample_for_guard(const MemoryReading& memory) const {
  const std::chrono::duration<double> now = SteadyClock::now().time_since_epoch();
  GuardSample sample{now.count(), memory};
  const auto limit = plan_.memory.job_limit;
  const auto cell_is_full = [](const auto& entry) {
    return is_full(entry.second.cgroup, entry.second.limit);
  };
  if ((limit && is_at_limit(memory.usage, *limit)) ||
      std::any_of(cells_.begin(), cells_.end(), cell_is_full)) {
    sample.squeeze = Squeeze::kOwnLimit;
  } else if (is_full(all_jobs_, all_jobs_.memory_limit()) ||
             read_host_memory().available < plan_.reserve_margin / 2) {
    sample.squeeze = Squeeze::kNode;
  } else {
    return sample;
  }
  // Reading every process is worth it only for a job that has ever had to wait for a page.
  if (memory.major_faults == 0) return sample;
  for (const pid_t pid : cgroup_.processes()) {
    const ProcessInfo process = read_process(pid).value_or(ProcessInfo());
    sample.user_cpu_us += process.user_cpu_us;
    sample.system_cpu_us += process.system_cpu_us;
  }
  for (const auto& [id, cell] : cells_) {
    sample.user_cpu_us += cell.usage.user_cpu_us;
    sample.system_cpu_us += cell.usage.system_cpu_us;
  }
  return sample;
}

void Compartment::run_guard(const MemoryReading& memory, Alerts& alerts) {
  const GuardSample sample = sample_for_guard(memory);
  const GuardAction action = guard_.observe(sample);
  if (action == GuardAction::kNothing) return;
  std::string evidence = guard_.evidence();
  if (const auto pressure = cgroup_.memory_pressure()) {
    evidence += format(", {}% memory pressure", static_cast<int>(*pressure));
  }
  if (action == GuardAction::kWarn) {
    if (std::exchange(guard_has_warned_, true)) return;
    return warn(
        format("The job was slowed by paging with {} in use ({}); more memory may speed it up.",
               describe_bytes(memory.usage), evidence));
  }
  if (action == GuardAction::kForewarn) {
    alerts.kill_is_near = plan_.guard_kills && sample.squeeze == Squeeze::kOwnLimit;
    return;
  }
  if (stall_) return;
  stall_ = {action, sample.squeeze, evidence, SteadyClock::now() + kGpuProbePatience};
  if (gpu_probe_) return;
  start_errand(gpu_probe_, [this] { return keeps_a_gpu_busy(cgroup_.processes()) ? "busy" : ""; });
}

void Compartment::act_on_stall(bool gpu_is_busy) {
  const Stall stall = *std::exchange(stall_, std::nullopt);
  if (gpu_is_busy) return guard_.excuse();
  const uint64_t need = meter_.need().value_or(0);
  if (!plan_.guard_kills) {
    if (std::exchange(guard_has_spoken_, true)) return;
    return warn(
        format("The job is thrashing ({}) while using {}, and the guard would have killed it "
               "if this site let it; ask for more memory next time.",
               stall.evidence, describe_bytes(need)),
        &pending_alerts_);
  }
  MemoryKill kill{Killer::kGuard, LimitOwner::kJob, cgroup_.memory_usage().value_or(need),
                  stall.evidence};
  std::optional<CellId> within;
  if (stall.squeeze == Squeeze::kNode) {
    pending_alerts_.crowded_out_by = largest_neighbour(need);
    if (!pending_alerts_.crowded_out_by.empty()) return guard_.excuse();
    kill.at = LimitOwner::kNode;
  } else if (!is_full(cgroup_, plan_.memory.job_limit)) {
    for (const auto& [id, cell] : cells_) {
      if (!is_full(cell.cgroup, cell.limit)) continue;
      within = id;
      kill.at = LimitOwner::kStep;
      kill.usage = *cell.limit;
    }
  }
  kill_for_memory(kill, within, stall.action == GuardAction::kKillRest);
}

std::string Compartment::largest_neighbour(uint64_t own_need) const {
  std::string largest;
  uint64_t most = own_need;
  for (const std::string& name : all_jobs_.child_names()) {
    const uint64_t need = all_jobs_.child(name).read_memory().value_or(MemoryReading()).need;
    if (name == plan_.name || need <= most) continue;
    largest = name;
    most = need;
  }
  return largest;
}

void Compartment::evict() {
  if (!plan_.guard_kills) return;
  kill_for_memory({Killer::kGuard, LimitOwner::kNode, memory_held(), ""}, std::nullopt, false);
}

// Like the kernel, this takes the largest process for the offender.
void Compartment::kill_for_memory(const MemoryKill& kill, std::optional<CellId> within,
                                  bool everything) {
  publish_kill(kill);
  Cell* victim_cell = nullptr;
  pid_t victim = 0;
  uint64_t most = 0;
  for (auto& [id, cell] : cells_) {
    if (within && id != *within) continue;
    for (const pid_t pid : processes(id)) {
      const uint64_t footprint = everything ? 0 : private_footprint(pid);
      if (everything) {
        if (!cell.kill) cell.kill = kill;
        ::kill(pid, SIGKILL);
      } else if (footprint >= most) {
        victim_cell = &cell;
        victim = pid;
        most = footprint;
      }
    }
  }
  if (victim_cell == nullptr) return;
  if (!victim_cell->kill) victim_cell->kill = kill;
  ::kill(victim, SIGKILL);
}

// In a child. One line for each cell, "CELL BYTES SHARED THREADS", with shared pages counted once.
std::string Compartment::poll_processes() const {
  std::string figures;
  for (const auto& [id, cell] : cells_) {
    uint64_t bytes = 0;
    uint64_t shared = 0;
    uint64_t threads = 0;
    for (const pid_t pid : processes(id)) {
      if (pid == getpid()) continue;
      bytes += proportional_footprint(pid, shared);
      threads += read_process(pid).value_or(ProcessInfo()).threads;
    }
    figures += format("{} {} {} {}\n", id, bytes, shared, threads);
  }
  return figures;
}

void Compartment::take_poll(std::string_view figures) {
  // Segments and files count even while no process maps them.
  uint64_t unmapped = shared_memory_in_use(isolation_);
  uint64_t total = 0;
  uint64_t threads = 0;
  std::optional<CellId> over_own_limit;
  for (const std::string_view line : split(trim(figures), '\n')) {
    const auto words = split_words(line);
    const auto number = [&](size_t i) { return parse_number<uint64_t>(words.at(i)).value_or(0); };
    const auto cell = words.size() == 4 ? cells_.find(number(0)) : cells_.end();
    if (cell == cells_.end()) continue;
    cell->second.usage.memory.observe_need(number(1));
    if (cell->second.limit && number(1) > *cell->second.limit) over_own_limit = cell->first;
    total += number(1);
    unmapped -= std::min(unmapped, number(2));
    threads += number(3);
  }
  total += unmapped;
  meter_.observe_need(total);
  publish({.memory_bytes = total});
  if (cells_.size() == 1) cells_.begin()->second.usage.memory.observe_need(total);
  if (plan_.memory.job_limit && total > *plan_.memory.job_limit) {
    kill_for_memory({Killer::kPoller, LimitOwner::kJob, total}, std::nullopt, false);
  } else if (over_own_limit) {
    const uint64_t need = *cells_.at(*over_own_limit).usage.memory.need();
    kill_for_memory({Killer::kPoller, LimitOwner::kStep, need}, over_own_limit, false);
  }
  if (cgroup_.has(kPids) || threads <= plan_.processes) return;
  forks_were_refused_ = true;
  warn(format("The job was killed for passing its process limit of {} processes and threads; look "
              "for a fork loop, or ask for more CPUs.",
              plan_.processes),
       &pending_alerts_);
  kill_everything();
}

}  // namespace bulkhead
