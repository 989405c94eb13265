// Reads the job's counters or polls its processes, and finds out whose limit a kill came at.
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/text.h"
#include "node/contain/compartment.h"
#include "node/contain/processes.h"

namespace bulkhead {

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
    start_child(poller_, [this] { return poll_processes(); });
    return alerts;
  }
  attribute_kernel_kills();
  meter_.observe(*memory);
  look_for_spike(spikes_, cgroup_, *memory);
  for (auto& [id, cell] : cells_) {
    const auto reading = cells_opened_ == 1 ? memory : cell.cgroup.read_memory();
    if (!reading) continue;
    cell.usage.memory.observe(*reading);
    if (id != kLoginCell) look_for_spike(cell.spikes, cell.cgroup, *reading);
  }
  earlier_disk_bytes_ = counted_disk_bytes_;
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

void Compartment::start_child(std::optional<ChildProcess>& slot,
                              const std::function<std::string()>& work) {
  if (slot.emplace(work).pid() == 0) return slot.reset();
  exempt(slot->pid());
}

void Compartment::stop_child(const std::optional<ChildProcess>& child) const {
  // Once it has been reaped, the id may be another process's.
  if (child && std::count(exempt_.begin(), exempt_.end(), child->pid()) != 0)
    kill(child->pid(), SIGKILL);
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
    if (cell.limit) cell.own_ooms.look();
  }
  own_ooms_.look();

  for (Cell* cell : victims) {
    // The victim's memory is gone by now, but the kernel kills only once the cache is, too.
    MemoryKill kill;
    const uint64_t peak = cell->cgroup.memory_peak().value_or(UINT64_MAX);
    if (cell->own_ooms.was_just_hit()) {
      kill = {.at = LimitOwner::kStep, .usage = *cell->limit};
      cell->usage.memory.raise_to(kill.usage);
    } else if (own_ooms_.was_just_hit() && plan_.memory.job_limit) {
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
  if (!plan_.memory.fills_cap || !cap) return meter_.less_cache(peak);
  // At the cap no cache was left, so the job had whatever its neighbours did not.
  const uint64_t all = all_jobs_.memory_need();
  const uint64_t neighbours = all - std::min(all, cgroup_.memory_need());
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
