#include "node/contain/job_cgroups.h"

#include <tuple>
#include <utility>

#include "base/units.h"
#include "node/contain/cgroup_limits.h"

namespace bulkhead::node::inline contain {
namespace {

// What stays charged to a cgroup counts against its next user, so only traces may: the kernel's own
// bookkeeping, mostly. A job's cgroup holds its spare cell's too.
constexpr uint64_t kMostLeftInCell = 2 * kMebibyte;
constexpr uint64_t kMostLeftInJob = 2 * kMostLeftInCell;

Controllers controllers_for(const CompartmentPlan& plan) {
  return kCellControllers | kPids | (plan.cpus.empty() ? 0 : kCpuSet) |
         (plan.cpu_quota == 0 ? 0 : kCpuQuota) | (plan.fences_devices ? kDevices : 0);
}

}  // namespace

Cgroup SpareCell::within(const Cgroup& job) const {
  Cgroup cell = job.child(name, kCellControllers);
  cell.hold_open_as(held);
  return cell;
}

void SpareCgroups::remove() const {
  if (cell) cell->within(job).remove();
  job.remove();
}

JobCgroups::JobCgroups(const CompartmentPlan& plan, Cgroup all_jobs)
    : plan_(plan),
      all_jobs_(std::move(all_jobs)),
      job_(all_jobs_.only(controllers_for(plan)).child(plan.name)) {}

Result<OomCounter> JobCgroups::make(std::optional<SpareCgroups> spare) {
  if (spare && adopt(*spare)) {
    spare_cell_ = std::move(spare->cell);
    fence_ = plan_.fences_devices;  // one that had failed would have left a mark
    return std::move(spare->ooms);
  }
  if (spare) spare->remove();
  BH_TRY(job_.make());
  job_.hold_open();
  BH_TRY(set_limits());
  if (plan_.fences_devices) {
    fence_ = deny_devices(job_, plan_.hidden_devices).map([] { return true; });
    is_marked_ |= !fence_.has_value();
  }
  if (!job_.has(kMemory)) return OomCounter();
  if (!job_.delegate(kMemory).has(kMemory)) return fail("cannot give steps memory cgroups");
  return OomCounter(job_);
}

bool JobCgroups::adopt(const SpareCgroups& spare) {
  const auto limits = [](const CompartmentPlan& plan) {
    return std::tie(plan.memory.job_limit, plan.swap_bytes, plan.processes, plan.cpu_quota,
                    plan.hidden_devices);
  };
  if (limits(spare.plan) != limits(plan_) || controllers_for(spare.plan) != controllers_for(plan_))
    return false;
  const bool moves = spare.plan.cpus != plan_.cpus && job_.has(kCpuSet);
  return (!moves || limit_cpus(spare.job, plan_.cpus)) && reset_meters(spare.job) &&
         spare.job.rename_to(job_);
}

Result<> JobCgroups::set_limits() const {
  if (job_.has(kMemory) && plan_.memory.job_limit)
    BH_TRY(limit_memory(job_, *plan_.memory.job_limit, plan_.swap_bytes));
  if (job_.has(kPids)) BH_TRY(limit_processes(job_, plan_.processes));
  if (job_.has(kCpuSet) && !plan_.cpus.empty()) BH_TRY(limit_cpus(job_, plan_.cpus));
  if (job_.has(kCpuQuota) && plan_.cpu_quota != 0) {
    // v1 refuses a quota above an ancestor's, which then binds more tightly anyway.
    auto limited = limit_cpu_time(job_, plan_.cpu_quota);
    if (!limited && limited.error().system_code != EINVAL) return limited;
  }
  return {};
}

void JobCgroups::expect_cell(const std::string& name) {
  if (spare_cell_ && spare_cell_->is_unused) return;
  Cgroup cell = job_.child(name, kCellControllers);
  if (make_or_reuse(cell, true)) spare_cell_ = {name, std::move(cell), true};
}

Result<Cgroup> JobCgroups::make_cell(const std::string& name, std::optional<uint64_t> memory_limit,
                                     const HiddenDevices& hidden_devices) {
  remove_retired_cells();
  // A TaskEpilog comes after the job's leftovers have been killed.
  if (std::exchange(has_stopped_forks_, false) && job_.has(kPids))
    BH_TRY(limit_processes(job_, plan_.processes));
  const bool hides = hidden_devices.has_value();
  Cgroup cell = job_.child(name, kCellControllers | (hides ? kDevices : 0));
  Result<> made = make_or_reuse(cell, !hides);
  if (made && hides) made = deny_devices(cell, *hidden_devices);
  if (made && memory_limit && job_.has(kMemory))
    made = limit_memory(cell, *memory_limit, plan_.swap_bytes);
  if (made) return cell;
  cell.remove();
  return Failure(made.error());
}

Result<> JobCgroups::make_or_reuse(Cgroup& cell, bool may_reuse) {
  if (const auto kept = std::exchange(spare_cell_, std::nullopt)) {
    const Cgroup spare = kept->within(job_);
    if (may_reuse && (kept->is_unused || reset_meters(spare)) && spare.rename_to(cell)) return {};
    spare.remove();
  }
  return cell.make();
}

Result<Cgroup> JobCgroups::make_login_cell() {
  if (job_.version() == CgroupVersion::kNone) return fail("the job has no cgroup");
  Cgroup cell = job_.child("login", kCellControllers);
  BH_TRY(cell.make());
  is_marked_ = true;  // a login may come in late, and must not find the next job there
  return cell;
}

void JobCgroups::retire_cell(Cells::Cell cell, const std::optional<MemoryReading>& memory) {
  if (job_.version() == CgroupVersion::kV1 && !spare_cell_ && memory &&
      memory->usage <= kMostLeftInCell && !cell.has_own_limits && cell.first == 0 &&
      cell.cgroup.processes().empty()) {
    spare_cell_ = {std::move(cell.name), std::move(cell.cgroup)};
  } else {
    retired_cells_.push_back(std::move(cell.cgroup));
  }
}

void JobCgroups::remove_retired_cells() {
  for (const Cgroup& cell : std::exchange(retired_cells_, {})) cell.remove();
}

void JobCgroups::kill_all() {
  is_marked_ = has_stopped_forks_ = true;
  job_.kill_all();
}

bool JobCgroups::remove() {
  remove_retired_cells();
  if (const auto kept = std::exchange(spare_cell_, std::nullopt)) kept->within(job_).remove();
  return job_.remove();
}

std::optional<SpareCgroups> JobCgroups::retire(const std::string& name, OomCounter& ooms) {
  remove_retired_cells();
  if (job_.version() != CgroupVersion::kV1 || is_marked_ || ooms.count() != 0 ||
      memory_usage(job_).value_or(UINT64_MAX) > kMostLeftInJob) {
    return std::nullopt;
  }
  Cgroup renamed = all_jobs_.only(controllers_for(plan_)).child(name);
  if (!job_.rename_to(renamed)) return std::nullopt;
  return SpareCgroups{plan_, std::move(renamed), std::exchange(spare_cell_, std::nullopt),
                      std::move(ooms)};
}

}  // namespace bulkhead::node::inline contain
