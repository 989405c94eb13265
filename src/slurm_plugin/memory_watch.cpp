#include "slurm_plugin/memory_watch.h"

#include <algorithm>
#include <csignal>

#include "base/files.h"
#include "base/units.h"
#include "node/contain/guard_sampling.h"
#include "node/contain/host.h"
#include "node/contain/processes.h"
#include "node/contain/reserve.h"
#include "node/hardware/nvml.h"
#include "slurm_plugin/packets.h"

namespace bulkhead {
namespace {

bool is_squeezed(const Cgroup& cgroup) {
  const auto limit = squeezing_limit(cgroup);
  return limit && is_at_limit(cgroup.memory_usage().value_or(0), *limit);
}

}  // namespace

void MemoryWatch::add_step(uint32_t id, const StepCgroups& cgroups, std::vector<pid_t> spared) {
  if (!cgroups.job.has(kMemory) || !cgroups.tasks.has(kMemory)) return;
  // Between steps Slurm may remove the job's cgroup and make it again.
  if (steps_.empty()) {
    cgroup_ = cgroups.job;
    ooms_ = OomCounter(cgroup_);
    ooms_.look();
    ooms_.forget_last_hit();
    guard_ = Guard(settings_.guard_seconds);
    (void)replace_file(settings_.cgroup_note(job_), cgroup_.paths()[0]);
  }
  limit_ = cgroup_.memory_limit();
  WatchedStep step{cgroups.tasks, std::move(spared), cgroups.tasks.memory_limit(),
                   OomCounter(cgroups.tasks)};
  if (limit_ && step.limit >= limit_) step.limit.reset();
  steps_.insert_or_assign(id, std::move(step));
}

StepMemory MemoryWatch::close_step(uint32_t id, uint64_t disk_bytes) {
  const auto found = steps_.find(id);
  if (found == steps_.end()) return {};
  WatchedStep& step = found->second;
  if (const auto reading = step.cgroup.read_memory()) step.meter.observe(*reading);
  if (const auto peak = step.cgroup.memory_peak())
    step.meter.observe_peak(std::min(*peak, limit_.value_or(*peak)), disk_bytes);
  if (const auto reading = cgroup_.read_memory()) meter_.observe(*reading);
  attribute_kernel_kills();
  if (step.meter.most_need()) meter_.raise_to(*step.meter.most_need());
  StepMemory result{step.meter, verdict_on(step)};
  steps_.erase(found);
  return result;
}

std::optional<MemoryVerdict> MemoryWatch::verdict_on(const WatchedStep& step) const {
  if (!step.kill) return std::nullopt;
  return judge(*step.kill, {.job_limit = limit_, .step_limit = step.limit});
}

std::optional<MemoryVerdict> MemoryWatch::any_verdict() const {
  for (const auto& [id, step] : steps_) {
    if (step.kill) return verdict_on(step);
  }
  return std::nullopt;
}

void MemoryWatch::attribute_kernel_kills() {
  ooms_.look();
  const bool job_was_hit = ooms_.was_just_hit();
  for (auto& [id, step] : steps_) {
    step.ooms.look();
    const bool step_was_hit = step.ooms.was_just_hit();
    const uint64_t kills = step.cgroup.oom_kills();
    if (kills <= std::exchange(step.seen_kills, kills) || step.kill) continue;
    if (step_was_hit && step.limit) {
      step.kill = {.at = LimitOwner::kStep, .usage = *step.limit};
    } else if ((step_was_hit || job_was_hit) && limit_) {
      step.kill = {.at = LimitOwner::kJob, .usage = *limit_};
    } else {
      // On v1 that test cannot tell a limit below from Slurm's cgroup for each task.
      const bool is_inner = cgroup_.version() == CgroupVersion::kV2 && step.cgroup.had_oom_below();
      const uint64_t peak = cgroup_.memory_peak().value_or(meter_.most_need().value_or(0));
      step.kill = {.at = is_inner ? LimitOwner::kInner : LimitOwner::kNode,
                   .usage = meter_.less_cache(peak)};
    }
    meter_.raise_to(step.kill->usage);
  }
}

void MemoryWatch::look() {
  if (stall_) {
    const auto word = stall_->gpu_probe.poll();
    if (word == "busy") guard_.excuse();
    if (word || SteadyClock::now() >= stall_->act_by) {
      if (word != "busy") act_on(*stall_);
      stall_.reset();
    }
  }
  const auto memory = steps_.empty() ? std::nullopt : cgroup_.read_memory();
  if (!memory) return;
  meter_.observe(*memory);
  for (auto& [id, step] : steps_) {
    if (const auto reading = step.cgroup.read_memory()) step.meter.observe(*reading);
  }
  attribute_kernel_kills();
  if (!settings_.guard_watches) return;
  const GuardSample sample = sample_for_guard(*memory);
  const GuardAction action = guard_.observe(sample);
  if (action == GuardAction::kWarn && !std::exchange(has_warned_, true)) {
    warnings_.push_back(describe_paging(memory->usage, guard_.evidence()));
  }
  if (stall_ || (action != GuardAction::kKillFirst && action != GuardAction::kKillRest)) return;
  stall_ = {action, sample.squeeze, guard_.evidence(),
            ChildProcess([this] { return keeps_a_gpu_busy(cgroup_.processes()) ? "busy" : ""; }),
            SteadyClock::now() + kGpuProbePatience};
}

GuardSample MemoryWatch::sample_for_guard(const MemoryReading& memory) const {
  GuardSample sample = begin_guard_sample(memory);
  if (is_squeezed(cgroup_) || std::any_of(steps_.begin(), steps_.end(), [](const auto& entry) {
        return entry.second.limit && is_squeezed(entry.second.cgroup);
      })) {
    sample.squeeze = Squeeze::kOwnLimit;
  } else {
    // Slurm keeps no reserve, so this is where a cap on all jobs would have been reached: the job's
    // own cache is about all that the node has left to take.
    const HostMemory host = read_host_memory();
    if (host.available > memory.cache + reserve_margin(std::nullopt, host.total)) return sample;
    sample.squeeze = Squeeze::kNode;
  }
  if (memory.major_faults == 0) return sample;
  for (const auto& [id, step] : steps_) add_cpu_time(sample, step.cgroup.processes());
  return sample;
}

void MemoryWatch::act_on(const Stall& stall) {
  const uint64_t usage = cgroup_.memory_usage().value_or(0);
  if (!settings_.guard_kills) {
    if (std::exchange(has_spoken_, true)) return;
    return warnings_.push_back(
        format("The job was thrashing ({}) while using {}, and the guard would have {} if this "
               "site let it.",
               stall.evidence, describe_bytes(usage),
               stall.squeeze == Squeeze::kNode ? "killed the node's largest job" : "killed it"));
  }
  MemoryKill kill{Killer::kGuard, LimitOwner::kJob, usage, stall.evidence};
  const WatchedStep* within = nullptr;
  if (stall.squeeze == Squeeze::kNode) {
    if (evict_larger_neighbour()) return guard_.excuse();
    kill.at = LimitOwner::kNode;
  } else if (!is_squeezed(cgroup_)) {
    for (const auto& [id, step] : steps_) {
      if (!step.limit || !is_squeezed(step.cgroup)) continue;
      within = &step;
      kill.at = LimitOwner::kStep;
      kill.usage = *step.limit;
    }
  }
  kill_for_memory(kill, within, stall.action == GuardAction::kKillRest);
}

bool MemoryWatch::evict_larger_neighbour() const {
  uint32_t largest = job_;
  uint64_t most = cgroup_.memory_need();
  for (const uint32_t job : settings_.jobs_with_directories()) {
    const auto path = read_file(settings_.cgroup_note(job));
    const uint64_t need = path ? Cgroup::from_paths({*path}).memory_need() : 0;
    if (job == job_ || need <= most) continue;
    largest = job;
    most = need;
  }
  if (largest == job_) return false;
  // If its watcher is gone, this job is still not the one to pay.
  if (const auto link = connect_for_packets(settings_.socket(largest)))
    (void)send_packet(link->get(), {"evict"});
  return true;
}

void MemoryWatch::evict() {
  if (settings_.guard_kills)
    kill_for_memory({Killer::kGuard, LimitOwner::kNode, cgroup_.memory_need(), ""}, nullptr, false);
}

// Like the kernel, this takes the largest process for the offender.
void MemoryWatch::kill_for_memory(const MemoryKill& kill, const WatchedStep* within,
                                  bool everything) {
  std::vector<std::pair<WatchedStep*, pid_t>> victims;
  uint64_t most = 0;
  for (auto& [id, step] : steps_) {
    if (within != nullptr && &step != within) continue;
    for (const pid_t pid : step.cgroup.processes()) {
      const uint64_t footprint = everything ? 0 : private_footprint(pid);
      if (footprint < most || std::count(step.spared.begin(), step.spared.end(), pid) > 0) continue;
      if (!everything) victims.clear();
      victims.emplace_back(&step, pid);
      most = footprint;
    }
  }
  for (const auto& [step, pid] : victims) {
    if (!step->kill) step->kill = kill;
    ::kill(pid, SIGKILL);
  }
}

}  // namespace bulkhead
