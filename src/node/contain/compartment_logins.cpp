// Processes that come into the job from outside. They move themselves, so no id of a process that
// may have gone meanwhile is ever acted on.
#include <fcntl.h>

#include "node/contain/compartment.h"

namespace bulkhead {

Result<Entrance> Compartment::open_for_login() {
  if (!has_cgroups()) return fail("the job has no cgroup");
  if (!cells_.contains(kLoginCell)) {
    Cell cell{.name = "login", .cgroup = cgroup_.child("login", kCellControllers)};
    BH_TRY(cell.cgroup.make());
    cells_[kLoginCell] = std::move(cell);
    ++cells_opened_;
    // A login may come in late, and must not find the next job there.
    is_marked_ = has_had_login_ = true;
  }
  Entrance entrance;
  BH_LET(entrance.cgroups, cells_.at(kLoginCell).cgroup.open_process_lists());
  if (isolation_.ipc) {
    BH_LET(entrance.namespaces.emplace_back(), open_file("/proc/self/ns/ipc", O_RDONLY));
  }
  if (isolation_.mounts) {
    BH_LET(entrance.namespaces.emplace_back(), open_file("/proc/self/ns/mnt", O_RDONLY));
  }
  return entrance;
}

std::vector<pid_t> Compartment::login_processes() const {
  return cells_.contains(kLoginCell) ? processes(kLoginCell) : std::vector<pid_t>();
}

std::optional<CellUsage> Compartment::close_logins() {
  if (!cells_.contains(kLoginCell)) return std::nullopt;
  attribute_kernel_kills();
  Cell& cell = cells_.at(kLoginCell);
  if (cell.kill) warn("A process of a login to the job was killed for memory.");
  reaped_.cpu_us += cell.usage.complete_cpu_time(cell.cgroup);
  return cells_.extract(kLoginCell).mapped().usage;
}

}  // namespace bulkhead
