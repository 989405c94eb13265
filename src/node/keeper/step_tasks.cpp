#include "node/keeper/step_tasks.h"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <iterator>

#include "base/hostlist.h"
#include "base/signals.h"
#include "base/text.h"
#include "model/file_pattern.h"
#include "model/het_job.h"
#include "model/job_environment.h"
#include "node/contain/host.h"
#include "node/keeper/site_scripts.h"
#include "node/keeper/task.h"
#include "node/keeper/task_memory.h"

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
  if (launch_.request.world.empty()) return;
  world_.nodes = launch_.request.world;
  world_.own_node =
      std::ranges::find(world_.nodes, share().node, &MpiNode::name) - world_.nodes.begin();
}

Result<StepTasks> StepTasks::plan(const JobSetting& setting, const StepLaunch& launch) {
  StepTasks tasks(setting, launch);
  if (!launch.request.world.empty() && !is_sound(tasks.world_, tasks.share().tasks))
    return fail("the ranks of the heterogeneous step do not fit this node's tasks");
  const size_t programs = launch.request.programs.size();
  if (programs != 0 && programs != tasks.numbers().size())
    return fail("there are {} programs for {} tasks", programs, tasks.numbers().size());
  BH_LET(tasks.cpus_, TaskCpus::plan(setting, launch.step, tasks.share(), launch.request));
  BH_LET(tasks.memory_, parse_memory_binding(launch.request.memory_binding));
  BH_LET(tasks.gpus_,
         StepGpus::plan(setting, launch.step, tasks.share(), launch.request, tasks.cpus_));
  return tasks;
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
      (setting_.shares().size() > 1 || is_het(setting_.job()))) {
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
  if (step.cpus_per_gpu == 0 &&
      (step.cpus_per_task > 1 || as_asked(setting_.spec().resources).cpus_per_task != 0))
    more.push_back(format("SLURM_CPUS_PER_TASK={}", step.cpus_per_task));

  std::ranges::move(cpus_.variables(), std::back_inserter(more));
  if (!request.memory_binding.empty())
    std::ranges::move(memory_binding_variables(memory_, true), std::back_inserter(more));
  if (!request.tres_binding.empty()) unset_variable(environment_, kGpuBindingVariable);
  // The binding in force, which a task that is alone on its node does not have.
  unset_variable(environment_, "SLURMD_TRES_BIND");
  if (!request.tres_binding.empty() && share().tasks > 1)
    more.push_back("SLURMD_TRES_BIND=" + request.tres_binding);
  overlay_variables(environment_, std::move(more));
  overlay_variables(environment_, request.own_variables);
  if (!request.het_variables.empty()) overlay_variables(environment_, request.het_variables);
  if (request.keeps_counts)
    leave_as_given("SLURM_NNODES SLURM_NTASKS SLURM_NPROCS SLURM_TASKS_PER_NODE");
  // The steps that are started from salloc's shell follow the job, and not the shell's step.
  if (step.id == kInteractiveStep) {
    leave_as_given(
        "SLURM_CPU_BIND SLURM_CPU_BIND_VERBOSE SLURM_CPU_BIND_TYPE SLURM_CPU_BIND_LIST "
        "SLURM_CPUS_PER_TASK SLURM_DISTRIBUTION SLURM_GPU_BIND SLURM_TRES_BIND");
  }
}

void StepTasks::leave_as_given(std::string_view names) {
  for (const std::string_view name : split_words(names)) {
    unset_variable(environment_, name);
    if (const auto value = find_variable(launch_.request.environment, name))
      set_variable(environment_, name, *value);
  }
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

Environment StepTasks::environment_of(uint32_t local, pid_t pid, bool has_own_fence) const {
  Environment environment = environment_;
  overlay_variables(environment,
                    {format("SLURM_PROCID={}", numbers()[local]), format("SLURM_LOCALID={}", local),
                     format("SLURM_TASK_PID={}", pid)});
  gpus_.describe_to_task(local, has_own_fence, environment);
  return environment;
}

// In the task, once it is on its CPUs.
void StepTasks::finish_binding(uint32_t local) const {
  const std::string task =
      format("{}, task {:2} {:2} [{}]", share().node, numbers()[local], local, getpid());
  const Result<std::string> of_memory = bind_memory(memory_, setting_.start.threads, local, task);
  const std::string lines =
      (cpus_.is_verbose() ? cpus_.report(task) : "") + gpus_.report(local) +
      (of_memory ? *of_memory : format("slurmstepd: error: {}\n", of_memory.error().message));
  (void)write_all(STDERR_FILENO, lines);
  if (!of_memory) _exit(1);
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
  const Result<bool> has_own_fence = gpus_.enter_fence(local);
  if (!has_own_fence) abandon_launch(launch_.report, has_own_fence.error());
  // While a prolog runs, this process must not keep other tasks' pipes open.
  close_all_except({launch_.report, mpi.pmi ? mpi.pmi.get() : launch_.report});
  TaskLaunch task{.command = command_of(local),
                  .environment = environment_of(local, getpid(), *has_own_fence),
                  .process = &request.process,
                  .cpus = cpus_.of_task(local),
                  .users_prolog = request.task_prolog};
  if (cpus_.is_verbose() || gpus_.is_verbose() || !request.memory_binding.empty())
    task.once_bound = [&] { finish_binding(local); };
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
