#include "node/contain/jobs_unit.h"

#include <string>
#include <vector>

#include "base/files.h"

namespace bulkhead {

std::optional<Cgroup> cgroup_of_jobs_unit(const Cgroup& own) {
  std::vector<std::string> paths = own.paths();
  bool is_in_unit = false;
  // On v1, the hierarchies that systemd does not manage stay as they are.
  for (std::string& path : paths) {
    if (!path.ends_with("/bulkhead.slice/bulkhead-agent.service") &&
        !path.ends_with("/bulkhead.slice/bulkhead.service"))
      continue;
    path = resolve_path(parent_of(path), kJobsUnit);
    if (!exists(path)) return std::nullopt;
    is_in_unit = true;
  }
  if (!is_in_unit) return std::nullopt;
  return Cgroup::from_paths(paths).delegate(kAllControllers);
}

}  // namespace bulkhead
