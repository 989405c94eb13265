#include "node/keeper/task.h"

#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "base/signals.h"
#include "base/streams.h"
#include "base/text.h"
#include "base/users.h"
#include "model/file_pattern.h"
#include "model/job_environment.h"
#include "model/lists.h"
#include "node/contain/host.h"
#include "node/keeper/site_scripts.h"
#include "node/keeper/task_places.h"
#include "wire/channel.h"
#include "wire/codec.h"

namespace bulkhead::node::inline keeper {
namespace {

constexpr size_t kLongestLaunchError = 2000;    // one atomic write to a pipe
constexpr rlim_t kOrdinaryOpenFiles = 131'072;  // as under Slurm's unit

void set_soft_limit(uint32_t resource, rlim_t value) {
  const auto which = static_cast<__rlimit_resource>(resource);
  rlimit limit{};
  if (getrlimit(which, &limit) != 0) return;
  value = std::min(value, limit.rlim_max);
  if (std::exchange(limit.rlim_cur, value) != value) setrlimit(which, &limit);
}

void bind_to(const std::vector<uint32_t>& cpus) {
  if (cpus.empty()) return;
  std::vector<cpu_set_t> mask(std::ranges::max(cpus) / CPU_SETSIZE + 1);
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

Result<> open_batch_streams(const JobSetting& setting) {
  const BatchPaths paths = batch_paths(setting.job());
  for (const std::string& path : {paths.input, paths.output, paths.error})
    BH_TRY(check_not_hidden(setting, path));
  const bool append = setting.spec().streams.append;
  BH_LET(const Fd output, open_output(paths.output, append));
  dup2(output.get(), STDOUT_FILENO);
  dup2(output.get(), STDERR_FILENO);
  if (paths.error != paths.output) {
    BH_LET(const Fd errors, open_output(paths.error, append));
    dup2(errors.get(), STDERR_FILENO);
  }
  BH_LET(const Fd input, open_input(paths.input));
  dup2(input.get(), STDIN_FILENO);
  return {};
}

// The words of the "#!" line, split as the kernel splits them.
std::vector<std::string> interpreter_of(std::string_view script) {
  const std::string_view line =
      trim(script.substr(0, script.find('\n')).substr(std::min<size_t>(2, script.size())));
  const size_t space = line.find_first_of(" \t");
  if (space == std::string_view::npos) return {std::string(line)};
  return {std::string(line.substr(0, space)), std::string(trim(line.substr(space)))};
}

Environment batch_environment(const JobSetting& setting, Environment inherited) {
  Environment environment = setting.job_environment(std::move(inherited));
  overlay_variables(environment,
                    {"SLURM_PROCID=0", "SLURM_LOCALID=0", "SLURM_GTIDS=0", "SLURM_NODEID=0",
                     "ENVIRONMENT=BATCH", format("SLURM_TASK_PID={}", getpid()),
                     "HOSTNAME=" + setting.share().node, "PWD=" + setting.spec().work_dir});
  add_mpirun_variables(environment);
  return environment;
}

Result<> start_batch_script(const JobSetting& setting) {
  const JobSpec& spec = setting.spec();
  BH_TRY(become_owner(setting));
  umask(spec.process.umask);
  // In this order, since making the output's folder may make the working directory.
  BH_TRY(check_not_hidden(setting, spec.work_dir));
  BH_TRY(open_batch_streams(setting));
  BH_LET(const WorkingDirectory directory, enter_directory(setting, spec.work_dir));
  if (!directory.complaint.empty()) (void)write_all(STDERR_FILENO, directory.complaint);
  Environment environment = unpack_environment(setting.start.launch.environment);
  if (spec.launch.login_environment) {
    BH_LET(Environment login, login_environment(setting));
    std::swap(environment, login);
    overlay_variables(environment, std::move(login));
  }
  TaskLaunch launch{.command = spec.arguments,
                    .environment = batch_environment(setting, std::move(environment)),
                    .process = &spec.process,
                    .cpus = setting.plan.cpus,
                    .interpreter = interpreter_of(setting.start.launch.script)};
  if (!directory.complaint.empty()) set_variable(launch.environment, "PWD", directory.path);
  launch.command.insert(launch.command.begin(), setting.script_path);
  return Failure(launch.execute(setting));
}

}  // namespace

void lift_soft_limits() {
  for (const uint32_t resource : {RLIMIT_CPU, RLIMIT_CORE, RLIMIT_STACK, RLIMIT_MEMLOCK})
    set_soft_limit(resource, RLIM_INFINITY);
}

Error TaskLaunch::execute(const JobSetting& setting) {
  adopt_process_settings(setting, process, cpus);
  if (once_bound) once_bound();
  run_task_prolog("TaskProlog", setting.start.site.scripts.task_prolog, environment);
  run_task_prolog("--task-prolog", users_prolog, environment);
  const std::string complaint =
      setting.foreground ? "" : provide_tmp_directory(setting, environment);
  if (speaks_for_node && !complaint.empty()) (void)write_all(STDERR_FILENO, complaint);
  if (awaits_debugger) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);  // Yama lets only ancestors attach otherwise
    if (ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) != 0)
      return fail_errno("cannot stop the task for a debugger").value();
  }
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

Result<> become_owner(const JobSetting& setting) {
  const JobSpec& spec = setting.spec();
  setsid();
  expose_to_oom_killer();
  if (geteuid() != 0)
    return spec.uid == geteuid() ? Result<>() : fail("only root can run another user's job");
  const std::vector<uint32_t>& groups = setting.start.groups;
  // In a user namespace, root may be unable to change groups, and then has no other user either.
  const bool grouped = setgroups(groups.size(), groups.data()) == 0 || spec.uid == 0;
  if (!grouped || setgid(spec.gid) != 0 || !give_up_root(spec.uid, spec.uid))
    return fail_errno("cannot become the user {}", spec.user);
  return {};
}

void abandon_launch(int report, const Error& error, int status) {
  const StepReport message{error.message.substr(0, kLongestLaunchError)};
  (void)write_all(report, framed(encode(message)));
  _exit(status);
}

void run_batch_script(const JobSetting& setting, int report) {
  close_all_except({report});
  unblock_signals();
  abandon_launch(report, start_batch_script(setting).error());
}

void run_batch_task_epilog(const JobSetting& setting) {
  if (!become_owner(setting)) return;
  (void)enter_directory(setting, setting.spec().work_dir);
  adopt_process_settings(setting, &setting.spec().process, setting.plan.cpus);
  const int status = run_task_epilogs(
      setting, "",
      batch_environment(setting, unpack_environment(setting.start.launch.environment)));
  if (status != 0) write_to_job(setting, task_epilog_failure(status));
}

void run_foreground_command(const JobSetting& setting, int report) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (setting.callers_group != 0) setpgid(0, setting.callers_group);
  unblock_signals();
  expose_to_oom_killer();
  TaskLaunch launch{
      .command = setting.spec().arguments,
      .environment = setting.job_environment(unpack_environment(setting.start.launch.environment)),
      .cpus = setting.plan.cpus};
  const Error error = launch.execute(setting);
  abandon_launch(report, error, error.system_code == ENOENT ? 127 : 126);
}

void write_to_job(const JobSetting& setting, const std::string& text) {
  if (setting.foreground) {
    (void)write_all(STDERR_FILENO, text);
  } else if (become_owner(setting)) {
    umask(setting.spec().process.umask);
    const BatchPaths paths = batch_paths(setting.job());
    const int flags = O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK;
    // In the script's order, since the second name may be /dev/stdout.
    for (const std::string& path : {paths.output, paths.error}) {
      const auto file = open_file(path, flags, 0666);
      if (!file) continue;
      dup2(file->get(), STDOUT_FILENO);
      dup2(file->get(), STDERR_FILENO);
    }
    (void)write_all(STDERR_FILENO, text);
  }
}

}  // namespace bulkhead::node::inline keeper
