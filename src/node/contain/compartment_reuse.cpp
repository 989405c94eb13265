// Making and removing v1 cgroups is slow, so those that bear no mark go to the next step or job.
#include <tuple>
#include <utility>

#include "node/contain/compartment.h"

namespace bulkhead {
namespace {

// What may stay charged to a cgroup that is used again: the kernel's own bookkeeping, mostly.
constexpr uint64_t kTraces = uint64_t{2} << 20;

}  // namespace

void SpareCgroups::remove() const {
  if (!cell.empty()) job.child(cell, kCellControllers).remove();
  job.remove();
}

bool Compartment::adopt(SpareCgroups& spare) {
  const auto limits = [](const CompartmentPlan& plan) {
    return std::tie(plan.memory.job_limit, plan.swap_bytes, plan.processes, plan.cpu_quota,
                    plan.hidden_devices);
  };
  if (limits(spare.plan) != limits(plan_) || spare.plan.controllers() != plan_.controllers())
    return false;
  const bool moves = spare.plan.cpus != plan_.cpus && cgroup_.has(kCpuSet);
  if ((moves && !spare.job.limit_cpus(plan_.cpus)) || !spare.job.reset_meters() ||
      !spare.job.rename_to(cgroup_)) {
    return false;
  }
  spare_cell_ = std::move(spare.cell);
  own_ooms_ = std::move(spare.ooms);
  // A fence that had failed would have left a mark.
  fences_devices_ = plan_.fences_devices;
  return true;
}

std::optional<SpareCgroups> Compartment::retire_cgroups(const std::string& name) {
  if (cgroup_.version() != CgroupVersion::kV1 || is_marked_ || own_ooms_.count() != 0 ||
      forks_were_refused_ || cgroup_.memory_usage().value_or(UINT64_MAX) > 2 * kTraces) {
    return std::nullopt;
  }
  Cgroup renamed = all_jobs_.only(plan_.controllers()).child(name);
  if (!cgroup_.rename_to(renamed)) return std::nullopt;
  return SpareCgroups{plan_, std::move(renamed), std::move(spare_cell_), std::move(own_ooms_)};
}

bool Compartment::remove_cgroups() {
  if (!spare_cell_.empty())
    cgroup_.child(std::exchange(spare_cell_, {}), kCellControllers).remove();
  return cgroup_.remove();
}

Result<> Compartment::make_cell(const Cell& cell) {
  if (!spare_cell_.empty()) {
    const Cgroup spare = cgroup_.child(std::exchange(spare_cell_, {}), kCellControllers);
    if (!cell.hides_devices && spare.reset_meters() && spare.rename_to(cell.cgroup)) return {};
    spare.remove();
  }
  return cell.cgroup.make();
}

void Compartment::retire_cell(const Cell& cell, const std::optional<MemoryReading>& reading) {
  const bool is_clean = cgroup_.version() == CgroupVersion::kV1 && reading &&
                        reading->usage <= kTraces && !cell.limit && !cell.hides_devices &&
                        !cell.kill && cell.first == 0 && cell.cgroup.processes().empty();
  if (is_clean && spare_cell_.empty()) {
    spare_cell_ = cell.name;
  } else {
    cell.cgroup.remove();
  }
}

}  // namespace bulkhead
