// Shows the job to the guard, and carries out what that decides.
#include <algorithm>
#include <csignal>

#include "base/units.h"
#include "node/contain/compartment.h"
#include "node/contain/guard_sampling.h"
#include "node/contain/host.h"
#include "node/contain/processes.h"
#include "node/hardware/nvml.h"

namespace bulkhead {
namespace {

bool is_full(const Cgroup& cgroup, std::optional<uint64_t> limit) {
  return limit && is_at_limit(cgroup.memory_usage().value_or(0), *limit);
}

}  // namespace

GuardSample Compartment::sample_for_guard(const MemoryReading& memory) const {
  GuardSample sample = begin_guard_sample(memory);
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
  add_cpu_time(sample, cgroup_.processes());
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
    return warn(describe_paging(memory.usage, evidence));
  }
  if (action == GuardAction::kForewarn) {
    alerts.kill_is_near = plan_.guard_kills && sample.squeeze == Squeeze::kOwnLimit;
    return;
  }
  if (stall_) return;
  stall_ = {action, sample.squeeze, evidence, SteadyClock::now() + kGpuProbePatience};
  if (gpu_probe_) return;
  start_child(gpu_probe_, [this] { return keeps_a_gpu_busy(cgroup_.processes()) ? "busy" : ""; });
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
    const uint64_t need = all_jobs_.child(name).memory_need();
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

}  // namespace bulkhead
