#include "slurm_plugin/slurm_cgroups.h"

#include "base/files.h"
#include "base/text.h"
#include "node/contain/reserve.h"
#include "slurm_plugin/packets.h"

namespace bulkhead::slurm_plugin {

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
      node::Cgroup::locate(membership, read_file("/proc/self/mountinfo").value_or(""))
          .only(node::kMemory)
          .paths();
  if (paths.empty()) return std::nullopt;
  const std::string job_path(job_part_of(paths[0], job));
  const std::string step_path = format("{}/step_{}", job_path, slurm_step_name(step));
  if (job_path.empty() || !(paths[0] + "/").starts_with(step_path + "/")) return std::nullopt;
  std::string top = parent_of(job_path);
  if (base_name(top).starts_with("uid_")) top = parent_of(top);
  const std::string user_path = step_path + "/user";
  return StepCgroups{node::Cgroup::from_paths({top}), node::Cgroup::from_paths({job_path}),
                     node::Cgroup::from_paths({step_path}),
                     node::Cgroup::from_paths({exists(user_path) ? user_path : step_path})};
}

std::map<uint32_t, node::MemoryReading> memory_of_jobs(const PluginSettings& settings) {
  std::map<uint32_t, node::MemoryReading> jobs;
  for (const uint32_t job : settings.jobs_with_directories()) {
    if (const auto path = read_file(settings.cgroup_note(job)))
      jobs[job] =
          node::read_memory(node::Cgroup::from_paths({*path})).value_or(node::MemoryReading());
  }
  return jobs;
}

// Slurm keeps no reserve, so this is where a cap on all jobs would have been reached: the job's own
// cache is about all that the node has left to take.
bool slurm_node_is_full(const node::MemoryReading& job) {
  const node::HostMemory host = node::read_host_memory();
  return host.available <= job.cache + node::reserve_margin(std::nullopt, host.total);
}

bool evict_larger_job(const PluginSettings& settings, uint32_t job, uint64_t need) {
  uint32_t largest = job;
  for (const auto& [other, memory] : memory_of_jobs(settings)) {
    if (other == job || memory.need <= need) continue;
    largest = other;
    need = memory.need;
  }
  if (largest == job) return false;
  // If its watcher is gone, this job is still not the one to pay.
  if (const auto link = connect_for_packets(settings.socket(largest)))
    (void)send_packet(link->get(), {"evict"});
  return true;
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
    const node::Cgroup system =
        node::Cgroup::locate("0::" + beside_jobs, read_file("/proc/self/mountinfo").value_or(""));
    BH_TRY(system.make());
    BH_TRY(system.join());
  }
  return {};
}

}  // namespace bulkhead::slurm_plugin
