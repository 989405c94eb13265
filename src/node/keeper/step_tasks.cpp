#include "node/keeper/step_tasks.h"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/hostlist.h"
#include "base/signals.h"
#include "base/text.h"
#include "model/file_pattern.h"
#include "model/job_environment.h"
#include "node/contain/host.h"
#include "node/keeper/site_scripts.h"
#include "node/keeper/task.h"

namespace bulkhead::node::inline keeper {

StepTasks::StepTasks(const JobSetting& setting, const StepLaunch& launch)
    : setting_(setting), launch_(launch) {
  while (share().node != setting.share().node) ++node_index_;
  world_ = {
      .name = launch_.request.mpi.world,
      .own_node = node_index_,
      .directory = format("{}/pmix{}.{}", setting_.tmp_as_seen(), launch_.step.id, random_text(6))};
  for (std::vector<uint32_t>& ranks : tasks_by_node(launch_.step))
    world_.nodes.push_back({launch_.step.shares[world_.nodes.size()].node, std::move(ranks)});
}

Result<StepTasks> StepTasks::plan(const JobSetting& setting, const StepLaunch& launch) {
  StepTasks tasks(setting, launch);
  const size_t programs = launch.request.programs.size();
  if (programs != 0 && programs != tasks.numbers().size())
    return fail("there are {} programs for {} tasks", programs, tasks.numbers().size());
  if (!launch.request.cpu_binding.empty()) BH_TRY(tasks.bind());
  BH_LET(tasks.gpus_, StepGpus::plan(setting, tasks.share(), launch.request));
  tasks.describe_step();
  return tasks;
}

Result<> StepTasks::bind() {
  BH_LET(binding_, parse_cpu_binding(launch_.request.cpu_binding));
  std::vector<uint32_t> numbers = setting_.host_cpus(share().cpus);
  if (numbers.empty()) {
    // The job has no CPUs of its own: a list may name any, and the node's are folded onto the
    // host's.
    const std::vector<uint32_t> allowed = allowed_cpus();
    if (is_unbound(binding_.target) || !binding_.sets.empty()) numbers = allowed;
    for (const uint32_t cpu : share().cpus) numbers.push_back(allowed[cpu % allowed.size()]);
  }
  const std::vector<HostCpu>& known = setting_.start.threads;
  std::vector<HostCpu> cpus;
  for (const uint32_t number : std::set(numbers.begin(), numbers.end())) {
    const auto found = std::ranges::find(known, number, &HostCpu::number);
    cpus.push_back(found != known.end() ? *found : HostCpu{number, number});
  }
  const TaskShape shape{
      share().tasks, launch_.step.cpus_per_task, launch_.request.threads_per_core,
      parse_distribution(launch_.step.layout.distribution).value_or(Distribution())};
  BH_LET(cpus_, bind_tasks(binding_, std::move(cpus), shape));
  return {};
}

void StepTasks::describe_step() {
  const AttachStep& request = launch_.request;
  const Step& step = launch_.step;
  environment_ = setting_.job_environment(request.environment);
  // srun may itself be a task of another step.
  std::erase_if(environment_, [](const std::string& entry) {
    return entry.starts_with("PMI") && describes_a_rank(variable_name(entry));
  });
  add_mpirun_variables(environment_);
  if (!setting_.isolation.shm && setting_.start.site.nodes_on_host > 1 &&
      setting_.shares().size() > 1) {
    const std::string segments = format("{}/.mpi-{}", setting_.tmp_as_seen(), share().node);
    mkdir(segments.c_str(), 0700);
    move_mpi_segments(environment_, segments);
  }

  overlay_variables(environment_, step_variables(step, fold_hostlist(node_names(step.shares))));
  overlay_variables(environment_, share_variables(share(), node_index_));
  std::string origin =
      request.srun_address.empty() ? setting_.start.site.address : request.srun_address;
  if (origin.empty()) origin = "127.0.0.1";
  Environment more = {"SLURM_GTIDS=" + with_commas(numbers()), "PWD=" + request.work_dir,
                      format("SLURM_UMASK={:04o}", request.process.umask),
                      "SLURM_LAUNCH_NODE_IPADDR=" + origin, "SLURM_SRUN_COMM_HOST=" + origin};
  if (step.cpus_per_task > 1 || setting_.spec().resources.cpus_per_task != 0)
    more.push_back(format("SLURM_CPUS_PER_TASK={}", step.cpus_per_task));

  if (!request.cpu_binding.empty()) {
    const char* voice = binding_.verbose ? "verbose" : "quiet";
    const std::string_view type = word_for(binding_.target);
    more.push_back(
        format("SLURM_CPU_BIND={}{}{}{}", voice, type.empty() ? "" : ",", type, binding_.list));
    more.push_back(format("SLURM_CPU_BIND_VERBOSE={}", voice));
    more.push_back(format("SLURM_CPU_BIND_TYPE={}", type));
    more.push_back("SLURM_CPU_BIND_LIST=" + binding_.list);
  }
  if (request.keeps_counts) {
    for (const char* name :
         {"SLURM_NNODES", "SLURM_NTASKS", "SLURM_NPROCS", "SLURM_TASKS_PER_NODE"}) {
      unset_variable(environment_, name);
      if (const auto value = find_variable(request.environment, name))
        more.push_back(format("{}={}", name, *value));
    }
  }
  overlay_variables(environment_, std::move(more));
}

bool StepTasks::have_epilog() const {
  return !launch_.request.task_epilog.empty() || !setting_.start.site.scripts.task_epilog.empty();
}

const std::vector<std::string>& StepTasks::command_of(uint32_t local) const {
  const AttachStep& request = launch_.request;
  const bool has_own = !request.programs.empty() && !request.programs[local].words.empty();
  return has_own ? request.programs[local].words : request.command;
}

std::string StepTasks::path_for(const std::string& pattern, uint32_t task) const {
  return expand_file_pattern(pattern, launch_.request.work_dir, setting_.job(),
                             {launch_.step.id, task, node_index_, share().node});
}

Environment StepTasks::environment_of(uint32_t local, pid_t pid) const {
  Environment environment = environment_;
  overlay_variables(environment,
                    {format("SLURM_PROCID={}", numbers()[local]), format("SLURM_LOCALID={}", local),
                     format("SLURM_TASK_PID={}", pid)});
  gpus_.describe_to_task(local, environment);
  return environment;
}

// In Slurm's words, which people's notes and scripts know.
void StepTasks::tell_binding(uint32_t local) const {
  const BindTo target = binding_.target;
  const bool is_unit = target == BindTo::kThreads || target == BindTo::kCores ||
                       target == BindTo::kSockets || target == BindTo::kDomains;
  const char* kind = is_unbound(target)          ? "NONE"
                     : target == BindTo::kRank   ? "RANK"
                     : target == BindTo::kCpuMap ? "MAP "
                                                 : "MASK";
  (void)write_all(
      STDERR_FILENO,
      format("cpu-bind{}{}={} - {}, task {:2} {:2} [{}]: mask {}{}\n", is_unit ? "-" : "",
             is_unit ? word_for(target) : "", kind, share().node, numbers()[local], local, getpid(),
             format_cpu_mask(allowed_cpus()), is_unbound(target) ? "" : " set"));
}

void StepTasks::run(uint32_t local, const std::array<Fd, 3>& streams, const MpiAccess& mpi) const {
  const AttachStep& request = launch_.request;
  for (int fd = 0; fd < 3; ++fd) dup2(streams[fd].get(), fd);
  if (has_terminal(numbers()[local])) {
    setsid();
    ioctl(STDIN_FILENO, TIOCSCTTY, 0);
  } else {
    setpgid(0, 0);
  }
  unblock_signals();
  // While a prolog runs, this process must not keep other tasks' pipes open.
  close_all_except({launch_.report, mpi.pmi ? mpi.pmi.get() : launch_.report});
  TaskLaunch task{.command = command_of(local),
                  .environment = environment_of(local, getpid()),
                  .process = &request.process,
                  .cpus = cpus_.empty() ? setting_.host_cpus(share().cpus) : cpus_[local],
                  .users_prolog = request.task_prolog};
  if (binding_.verbose) task.once_bound = [&] { tell_binding(local); };
  task.speaks_for_node = local == 0;
  task.awaits_debugger = request.awaits_debugger;
  mpi.adopt(task.environment);
  const Error error = task.execute(setting_);
  // The keeper has srun print the first task's error. Slurm exits with errno here.
  if (local == 0) abandon_launch(launch_.report, error, error.system_code);
  if (!request.programs.empty())
    (void)write_all(STDERR_FILENO, format("slurmstepd: error: {}\n", printable(error.message)));
  _exit(error.system_code);
}

void StepTasks::run_epilog(uint32_t local, pid_t task_pid) const {
  close_all_except({});
  unblock_signals();
  _exit(run_task_epilogs(setting_, launch_.request.task_epilog, environment_of(local, task_pid)));
}

}  // namespace bulkhead::node::inline keeper
