#include "node/keeper/task_launch.h"

#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "model/lists.h"
#include "node/keeper/site_scripts.h"

namespace bulkhead::node::inline keeper {
namespace {

constexpr rlim_t kOrdinaryOpenFiles = 131'072;  // as under Slurm's unit

void set_soft_limit(uint32_t resource, rlim_t value) {
  const auto which = static_cast<__rlimit_resource>(resource);
  rlimit limit{};
  if (getrlimit(which, &limit) != 0) return;
  limit.rlim_cur = std::min(value, limit.rlim_max);
  setrlimit(which, &limit);
}

void bind_to(const std::vector<uint32_t>& cpus) {
  if (cpus.empty()) return;
  std::vector<cpu_set_t> mask(*std::max_element(cpus.begin(), cpus.end()) / CPU_SETSIZE + 1);
  const size_t size = mask.size() * sizeof(cpu_set_t);
  for (const uint32_t cpu : cpus) CPU_SET_S(cpu, size, mask.data());
  sched_setaffinity(0, size, mask.data());
}

void limit_address_space(const JobSetting& setting) {
  const uint32_t percent = setting.policy().virtual_size_percent;
  const auto requested = setting.plan.memory.requested;
  if (percent == 0 || !requested) return;
  const rlimit limit{*requested / 100 * percent, *requested / 100 * percent};
  setrlimit(RLIMIT_AS, &limit);
}

}  // namespace

void lift_soft_limits() {
  for (const uint32_t resource : {RLIMIT_CPU, RLIMIT_CORE, RLIMIT_STACK, RLIMIT_MEMLOCK})
    set_soft_limit(resource, RLIM_INFINITY);
}

void adopt_process_settings(const JobSetting& setting, const ProcessSettings* process,
                            const std::vector<uint32_t>& cpus) {
  bind_to(cpus);
  limit_address_space(setting);
  if (process == nullptr) return;
  umask(process->umask);
  set_soft_limit(RLIMIT_NOFILE, kOrdinaryOpenFiles);
  for (const SoftLimit& limit : process->limits) {
    if (!holds(setting.policy().unpropagated_limits, limit.resource))
      set_soft_limit(limit.resource, limit.value);
  }
}

Error TaskLaunch::execute(const JobSetting& setting) {
  adopt_process_settings(setting, process, cpus);
  if (once_bound) once_bound();
  run_task_prologs(setting, users_prolog, environment);
  const bool is_script = !interpreter.empty();
  const auto exec = [&] {
    std::vector<char*> variables = c_strings(environment);
    // execvp() is to search the task's own PATH.
    char** const before = std::exchange(environ, variables.data());
    (is_script ? execv : execvp)(command[0].c_str(), c_strings(command).data());
    environ = before;
    return fail_errno("{} {}",
                      is_script ? "cannot run the script's interpreter" : "execve():", command[0])
        .value();
  };
  Error error = exec();
  if (is_script) {
    // The spool may be on a file system that runs no programs.
    command.insert(command.begin(), interpreter.begin(), interpreter.end());
    return exec();
  }
  // As in Slurm, srun's working directory comes after the PATH.
  if (!setting.foreground && error.system_code == ENOENT &&
      command[0].find('/') == std::string::npos) {
    command[0].insert(0, "./");
    exec();
  }
  return error;
}

}  // namespace bulkhead::node::inline keeper
