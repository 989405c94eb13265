#include "slurm_plugin/slurm_cgroups.h"

#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "slurm_plugin/packets.h"

namespace bulkhead {

std::string_view job_part_of(std::string_view path, uint32_t job) {
  const std::string name = format("/job_{}", job);
  const size_t named = format("{}/", path).rfind(name + "/");
  if (named != std::string::npos) return path.substr(0, named + name.size());
  // From Slurm 26.05 the name is opaque.
  const size_t step = path.rfind("/step_");
  if (step == std::string_view::npos) return {};
  const std::string_view above = path.substr(0, step);
  const bool is_opaque =
      !base_name(above).starts_with("job_") && parent_of(above).ends_with("slurmstepd.scope");
  return is_opaque ? above : std::string_view();
}

std::optional<StepCgroups> StepCgroups::of_task(pid_t task, uint32_t job, uint32_t step) {
  const std::string membership = read_file(format("/proc/{}/cgroup", task)).value_or("");
  if (membership.find("/step_") == std::string::npos) return std::nullopt;
  const std::vector<std::string> paths =
      Cgroup::locate(membership, read_file("/proc/self/mountinfo").value_or(""))
          .only(kMemory)
          .paths();
  if (paths.empty()) return std::nullopt;
  const std::string job_path(job_part_of(paths[0], job));
  const std::string step_path = format("{}/step_{}", job_path, slurm_step_name(step));
  if (job_path.empty() || !(paths[0] + "/").starts_with(step_path + "/")) return std::nullopt;
  std::string top = parent_of(job_path);
  if (base_name(top).starts_with("uid_")) top = parent_of(top);
  const std::string user_path = step_path + "/user";
  return StepCgroups{Cgroup::from_paths({top}), Cgroup::from_paths({job_path}),
                     Cgroup::from_paths({step_path}),
                     Cgroup::from_paths({exists(user_path) ? user_path : step_path})};
}

std::optional<uint64_t> squeezing_limit(const Cgroup& cgroup) {
  const std::optional<uint64_t> most = cgroup.memory_limit();
  if (cgroup.version() != CgroupVersion::kV2) return most;
  const auto high =
      parse_number<uint64_t>(trim(read_file(cgroup.paths()[0] + "/memory.high").value_or("")));
  return high ? std::min(*high, most.value_or(*high)) : most;
}

Result<> leave_job_cgroups(uint32_t job) {
  const std::string membership = read_file("/proc/self/cgroup").value_or("");
  for (const std::string_view line : split(membership, '\n')) {
    const auto fields = split(line, ':');
    if (fields.size() != 3 || job_part_of(fields[2], job).empty()) continue;
    if (!fields[1].empty()) {
      const std::string_view controller = split(fields[1], ',')[0];
      BH_TRY(write_kernel_file(format("/sys/fs/cgroup/{}/tasks", controller), "0"));
      continue;
    }
    const std::string beside_jobs = parent_of(job_part_of(fields[2], job)) + "/system";
    const Cgroup system =
        Cgroup::locate("0::" + beside_jobs, read_file("/proc/self/mountinfo").value_or(""));
    BH_TRY(system.make());
    BH_TRY(system.join());
  }
  return {};
}

}  // namespace bulkhead
