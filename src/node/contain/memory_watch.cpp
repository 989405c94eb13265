#include "node/contain/memory_watch.h"

#include <algorithm>
#include <csignal>
#include <utility>

#include "base/units.h"
#include "node/contain/processes.h"
#include "node/hardware/nvml.h"

namespace bulkhead::node::inline contain {

void MemoryWatch::attach(Cgroup job, OomCounter ooms) {
  cgroup_ = std::move(job);
  ooms_ = std::move(ooms);
  guard_ = Guard(policy_.seconds);
}

void MemoryWatch::add_step(uint32_t id, Cgroup cgroup, std::optional<uint64_t> limit,
                           OomCounter ooms, Processes processes) {
  if (steps_.empty()) stall_.reset();  // it was of steps that have ended
  if (budget_.job_limit && limit >= budget_.job_limit) limit.reset();
  steps_[id] = {std::move(cgroup), limit, std::move(ooms), std::move(processes)};
  ++steps_opened_;
}

StepMemory MemoryWatch::close_step(uint32_t id, uint64_t disk_bytes, bool ended_as_if_killed) {
  if (!steps_.contains(id)) return {};
  Step& step = steps_.at(id);
  const auto reading = read_memory(step.cgroup);
  if (reading) step.meter.observe(*reading);
  if (const auto peak = peak_of(step.cgroup)) step.meter.observe_peak(*peak, disk_bytes);
  // Slurm may remove the job's cgroup with the step's.
  if (const auto job = manager_ == Manager::kSlurm ? read_memory(cgroup_) : std::nullopt)
    meter_.observe(*job);
  notice_kernel_kills();
  // On v1 the count of kills goes with a cgroup that the job has made and removed itself.
  if (ended_as_if_killed && !step.kill && !has_seen_kills_ && ooms_.count() > 0 &&
      budget_.job_limit) {
    note_kill(step, {.at = LimitOwner::kJob, .usage = *budget_.job_limit});
  }
  disk_bytes_ += disk_bytes;
  if (job_is_one_step()) meter_ = step.meter;
  if (const auto need = step.meter.most_need()) meter_.raise_to(*need);
  StepMemory closed{step.meter, reading, verdict_on(step)};
  steps_.erase(id);
  return closed;
}

bool MemoryWatch::drop_step(uint32_t id) {
  notice_kernel_kills();
  return steps_.extract(id).mapped().kill.has_value();
}

std::optional<MemorySnapshot> MemoryWatch::read() {
  const auto memory = steps_.empty() ? std::nullopt : read_memory(cgroup_);
  if (!memory) return std::nullopt;
  notice_kernel_kills();
  meter_.observe(*memory);
  MemorySnapshot snapshot{*memory};
  for (auto& [id, step] : steps_) {
    const auto reading = job_is_one_step() ? memory : read_memory(step.cgroup);
    if (reading) step.meter.observe(snapshot.steps[id] = *reading);
  }
  return snapshot;
}

Meter MemoryWatch::read_step(uint32_t id, std::optional<uint64_t> disk_bytes) {
  Step& step = steps_.at(id);
  if (const auto reading = read_memory(step.cgroup)) step.meter.observe(*reading);
  Meter so_far = step.meter;
  if (const auto peak = peak_of(step.cgroup); peak && disk_bytes)
    so_far.observe_peak(*peak, *disk_bytes);
  return so_far;
}

const Meter& MemoryWatch::read_job() {
  if (steps_opened_ <= 1) return meter_;
  if (const auto reading = read_memory(cgroup_)) meter_.observe(*reading);
  if (const auto peak = peak_of(cgroup_)) meter_.observe_peak(*peak, disk_bytes_);
  return meter_;
}

// The kernel notes a cgroup's peak before its parent refuses the charge, so the figure can be a
// batch of pages above a limit that the job never passed.
std::optional<uint64_t> MemoryWatch::peak_of(const Cgroup& cgroup) const {
  const auto peak = memory_peak(cgroup);
  return peak && budget_.job_limit ? std::min(*peak, *budget_.job_limit) : peak;
}

std::optional<uint64_t> MemoryWatch::stalled_us() const {
  return policy_.watches ? std::optional(guard_.stalled_us()) : std::nullopt;
}

// The kernel counts the hit on a limit before the kill, so kills are read first: then none is seen
// without its hit, which would pass for the node's fault.
void MemoryWatch::notice_kernel_kills() {
  if (!cgroup_.has(kMemory)) return;
  std::vector<Step*> victims;
  uint64_t held_by_others = 0;
  for (auto& [id, step] : steps_) {
    const uint64_t kills = oom_kills(step.cgroup);
    if (kills > std::exchange(step.seen_kills, kills)) {
      victims.push_back(&step);
    } else {
      held_by_others += step.meter.need().value_or(0);
    }
    step.ooms.look();
  }
  ooms_.look();
  for (Step* step : victims) {
    const MemoryKill kill = explain_kernel_kill(*step);
    // The victim's memory is gone by now, but the kernel kills only once the cache is, too.
    if (kill.at == LimitOwner::kStep) step->meter.raise_to(kill.usage);
    if (kill.at == LimitOwner::kJob) {
      step->meter.raise_to(std::min(memory_peak(step->cgroup).value_or(UINT64_MAX),
                                    kill.usage - std::min(kill.usage, held_by_others)));
    }
    if (kill.at == LimitOwner::kStep || kill.at == LimitOwner::kJob) meter_.raise_to(kill.usage);
    has_seen_kills_ = true;
    note_kill(*step, kill);
  }
}

MemoryKill MemoryWatch::explain_kernel_kill(const Step& step) const {
  const bool step_was_hit = step.ooms.was_just_hit();
  if (step_was_hit && step.limit) return {.at = LimitOwner::kStep, .usage = *step.limit};
  if ((step_was_hit || ooms_.was_just_hit()) && budget_.job_limit)
    return {.at = LimitOwner::kJob, .usage = *budget_.job_limit};
  // v1 cannot tell a limit below from Slurm's cgroup for each task.
  const bool can_tell = manager_ == Manager::kKeeper || cgroup_.version() == CgroupVersion::kV2;
  const auto at = can_tell && had_oom_below(step.cgroup) ? LimitOwner::kInner : LimitOwner::kNode;
  const uint64_t peak = memory_peak(cgroup_).value_or(meter_.most_need().value_or(0));
  const auto cap = budget_.fills_cap ? memory_limit(cgroup_.parent()) : std::nullopt;
  if (!cap) return {.at = at, .usage = meter_.less_cache(peak)};
  // At the cap no cache was left, so the job had whatever its neighbours did not.
  const uint64_t all = memory_need(cgroup_.parent());
  const uint64_t neighbours = all - std::min(all, memory_need(cgroup_));
  return {.at = at, .usage = std::min(peak, *cap - std::min(*cap, neighbours))};
}

void MemoryWatch::note_kill(Step& step, const MemoryKill& kill) {
  if (!step.kill) step.kill = kill;
  hooks_.on_kill(kill);
}

std::optional<MemoryVerdict> MemoryWatch::verdict_on(const Step& step) const {
  if (!step.kill) return std::nullopt;
  MemoryBudget budget = budget_;
  budget.step_limit = step.limit;
  MemoryVerdict verdict = judge(*step.kill, budget);
  verdict.kills = std::max(verdict.kills, step.seen_kills + step.own_kills);
  return verdict;
}

std::optional<MemoryVerdict> MemoryWatch::any_verdict() const {
  for (const auto& [id, step] : steps_) {
    if (step.kill) return verdict_on(step);
  }
  return std::nullopt;
}

bool MemoryWatch::is_full(const Cgroup& cgroup, std::optional<uint64_t> limit,
                          uint64_t usage) const {
  if (manager_ == Manager::kSlurm) limit = squeezing_limit(cgroup);
  return limit && is_at_limit(usage, *limit);
}

std::optional<uint32_t> MemoryWatch::full_step() const {
  std::optional<uint32_t> full;
  for (const auto& [id, step] : steps_) {
    if (step.limit && is_full(step.cgroup, step.limit, memory_usage(step.cgroup).value_or(0)))
      full = id;
  }
  return full;
}

GuardSample MemoryWatch::sample_for_guard(const MemoryReading& memory, CpuTime reaped) const {
  const std::chrono::duration<double> now = SteadyClock::now().time_since_epoch();
  const bool is_own = is_full(cgroup_, budget_.job_limit, memory.usage) || full_step();
  if (!is_own && !hooks_.node_is_full(memory)) return {now.count(), memory};
  GuardSample sample{now.count(), memory, is_own ? Squeeze::kOwnLimit : Squeeze::kNode};
  // This is worth it only for a job that has ever had to wait for a page.
  if (memory.major_faults == 0) return sample;
  const CpuTime time = cpu_time(reaped);
  sample.user_cpu_us = time.user_us;
  sample.system_cpu_us = time.system_us;
  return sample;
}

// A process can stall the reading of its own counters, and the guard cannot wait for a fork. So
// those serve only on a host that mounts cgroup v1 without cpuacct.
CpuTime MemoryWatch::cpu_time(CpuTime reaped) const {
  if (const auto time = read_cpu_time(cgroup_)) return *time;
  for (const pid_t pid : cgroup_.processes()) {
    const ProcessInfo process = read_process(pid).value_or(ProcessInfo());
    reaped.user_us += process.user_cpu_us;
    reaped.system_us += process.system_cpu_us;
  }
  return reaped;
}

bool MemoryWatch::guard(const MemoryReading& memory, CpuTime reaped) {
  if (!policy_.watches) return false;
  if (stall_ && SteadyClock::now() >= stall_->act_by) act_on_stall(false);
  const GuardSample sample = sample_for_guard(memory, reaped);
  const GuardAction action = guard_.observe(sample);
  if (action == GuardAction::kNothing) return false;
  if (action == GuardAction::kForewarn)
    return policy_.kills && sample.squeeze == Squeeze::kOwnLimit;
  std::string evidence = guard_.evidence();
  if (const auto pressure = memory_pressure(cgroup_))
    evidence += format(", {}% memory pressure", static_cast<int>(*pressure));
  if (action == GuardAction::kWarn) {
    if (std::exchange(has_told_of_paging_, true)) return false;
    hooks_.warn(
        format("The job was slowed by paging with {} in use ({}); more memory may speed it up.",
               describe_bytes(memory.usage), evidence),
        false);
  } else if (!stall_) {
    // A stalled job is spared if it keeps a GPU busy. The driver gets this long to say so.
    constexpr std::chrono::seconds kGpuProbePatience(2);
    stall_ = {action, sample.squeeze, evidence, SteadyClock::now() + kGpuProbePatience};
    // One at a time, since a driver that stalls one probe stalls the next too.
    const auto probe = [this] { return keeps_a_gpu_busy(cgroup_.processes()) ? "busy" : ""; };
    if (!gpu_probe_ && start_child(gpu_probe_, probe)) hooks_.on_fork(gpu_probe_->pid());
  }
  return false;
}

void MemoryWatch::watch(PollSet& set) {
  watch_for_result(set, gpu_probe_, [this](const std::string& word) {
    if (stall_) act_on_stall(word == "busy");
  });
}

void MemoryWatch::act_on_stall(bool gpu_is_busy) {
  const Stall stall = *std::exchange(stall_, std::nullopt);
  if (gpu_is_busy) return guard_.excuse();
  const uint64_t need = meter_.need().value_or(0);
  const bool is_node = stall.squeeze == Squeeze::kNode;
  if (!policy_.kills) {
    if (std::exchange(has_told_of_thrashing_, true)) return;
    return hooks_.warn(
        format("The job is thrashing ({}) while using {}, and the guard would have killed {}.",
               stall.evidence, describe_bytes(need),
               is_node ? "the node's largest job if this site let it"
                       : "it if this site let it; ask for more memory next time"),
        true);
  }
  if (is_node && hooks_.evict_larger_job(need)) return guard_.excuse();
  MemoryKill kill{Killer::kGuard, is_node ? LimitOwner::kNode : LimitOwner::kJob,
                  memory_usage(cgroup_).value_or(need), stall.evidence};
  const bool is_whole_job = is_node || is_full(cgroup_, budget_.job_limit, kill.usage);
  const std::optional<uint32_t> within = is_whole_job ? std::nullopt : full_step();
  if (within) {
    kill.at = LimitOwner::kStep;
    kill.usage = *steps_.at(*within).limit;
  }
  kill_for_memory(kill, within, stall.action == GuardAction::kKillRest);
}

void MemoryWatch::enforce(uint64_t job_need, const std::map<uint32_t, uint64_t>& step_needs) {
  meter_.observe_need(job_need);
  std::optional<uint32_t> over;
  for (const auto& [id, need] : step_needs) {
    Step& step = steps_.at(id);
    step.meter.observe_need(need);
    if (step.limit && need > *step.limit) over = id;
  }
  if (steps_.size() == 1) steps_.begin()->second.meter.observe_need(job_need);
  if (budget_.job_limit && job_need > *budget_.job_limit) {
    kill_for_memory({Killer::kPoller, LimitOwner::kJob, job_need}, std::nullopt, false);
  } else if (over) {
    const uint64_t need = *steps_.at(*over).meter.need();
    kill_for_memory({Killer::kPoller, LimitOwner::kStep, need}, over, false);
  }
}

void MemoryWatch::evict() {
  if (!policy_.kills) return;
  const MemoryReading held = read_memory(cgroup_).value_or(MemoryReading());
  kill_for_memory({Killer::kGuard, LimitOwner::kNode, held.need + held.kernel}, std::nullopt,
                  false);
}

// Like the kernel, this takes the largest process for the offender.
void MemoryWatch::kill_for_memory(const MemoryKill& kill, std::optional<uint32_t> within,
                                  bool everything) {
  std::vector<std::pair<Step*, pid_t>> victims;
  uint64_t most = 0;
  for (auto& [id, step] : steps_) {
    if (within && id != *within) continue;
    for (const pid_t pid : step.processes()) {
      const uint64_t footprint = everything ? 0 : private_footprint(pid);
      if (footprint < most) continue;
      if (!everything) victims.clear();
      victims.emplace_back(&step, pid);
      most = footprint;
    }
  }
  hooks_.on_kill(kill);
  for (const auto& [step, pid] : victims) {
    if (!step->kill) step->kill = kill;
    ++step->own_kills;
    ::kill(pid, SIGKILL);
  }
}

}  // namespace bulkhead::node::inline contain
