#include "front/cli/run/step_request.h"

#include <sys/resource.h>
#include <unistd.h>

#include "api/submit/context.h"
#include "base/format.h"
#include "base/users.h"
#include "front/cli/own_job.h"
#include "front/cli/run/asked_tres.h"
#include "model/distribution.h"

namespace bulkhead::front::inline cli {
namespace {

// Slurm's numbers for levels of logging.
constexpr uint32_t kErrorsOnly = 2;
constexpr uint32_t kInformation = 3;
constexpr uint32_t kDetails = 4;
constexpr uint32_t kDebugging = 5;

CreateStep request_in(const api::JobOptions& options, JobId job) {
  const JobSpec& spec = options.submit.spec;
  const api::StepOptions& asked = options.step;
  CreateStep request{.key = api::make_request_key(),
                     .job = job,
                     .name = spec.name,
                     .submit_line = spec.submit_line,
                     .resources = spec.resources,
                     .time_limit_minutes = time_limit_of(spec),
                     .exact = asked.exact,
                     .overlap = asked.overlap,
                     .layout = asked.layout};
  request.kept = spec.launch.kept;
  request.gres = asked.gres;
  request.takes_all = asked.is_for_mpirun;
  request.is_interactive = asked.is_interactive && asked.job;
  request.is_relative = asked.is_relative || request.is_interactive;
  // Empty unless a node started this process, as a job's script or task.
  if (own_job() == job) request.from_node = get_variable("SLURMD_NODENAME").value_or("");
  return request;
}

}  // namespace

CreateStep make_step_request(const api::JobOptions& options, JobId job) {
  CreateStep request = request_in(options, job);
  keep_asked_tres(options, nullptr, request.kept);
  return request;
}

CreateStep make_step_request(const api::JobOptions& options, const Job& own) {
  CreateStep request = request_in(options, own.id);
  keep_asked_tres(options, &own, request.kept);
  Resources& asked = request.resources;
  // The job's nodes, time, memory and devices are the step's.
  request.time_limit_minutes = kNoTimeLimit;
  asked.min_nodes = asked.max_nodes = shares_of(own).size();
  asked.required_nodes.clear();
  asked.memory_per_node_mb = asked.memory_per_cpu_mb = std::nullopt;
  asked.memory_per_gpu_mb = 0;
  asked.gres.clear();
  // As inside a job, it stands for --exact, where the tasks are counted.
  asked.exclusive &= asked.tasks != 0 || asked.tasks_per_node != 0;
  return request;
}

Environment variables_of_options(const api::JobOptions& options, const Step& step) {
  const JobSpec& spec = options.submit.spec;
  const Resources& request = spec.resources;
  const api::StepOptions& asked = options.step;
  Environment variables = {
      format("SRUN_DEBUG={}", options.quiet ? kErrorsOnly : kInformation + options.verbosity)};
  const auto add = [&](const char* name, uint32_t count) {
    if (count != 0) variables.push_back(format("{}={}", name, count));
  };
  add("SLURMD_DEBUG", asked.log == HelperLog::kDebug     ? kDebugging
                      : asked.log == HelperLog::kVerbose ? kDetails
                                                         : kErrorsOnly);
  add("SLURM_CPUS_PER_TASK", request.cpus_per_task);
  add("SLURM_NTASKS_PER_NODE", request.tasks_per_node);
  add("SLURM_NTASKS_PER_CORE", request.tasks_per_core);
  add("SLURM_NTASKS_PER_TRES", asked.tasks_per_gpu);
  add("SLURM_THREADS_PER_CORE", request.threads_per_core);
  add("SLURM_OVERCOMMIT", request.overcommit ? 1 : 0);
  if (asked.is_named) variables.push_back("SLURM_JOB_NAME=" + spec.name);
  if (!asked.mpi.empty() && asked.mpi != "none") variables.push_back("SLURM_MPI_TYPE=" + asked.mpi);
  Distribution order = parse_distribution(step.layout.distribution).value_or(Distribution());
  if (order.nodes == Dealing::kDefault && (asked.job || (request.tasks != 0 && !order.packs))) {
    order.nodes = dealing_over_nodes(step);
    variables.push_back("SLURM_DISTRIBUTION=" + to_string(order));
  }
  if (asked.job) return variables;
  variables.push_back(format("SLURM_PRIO_PROCESS={}", getpriority(PRIO_PROCESS, 0)));
  if (const auto group = find_group_name(getgid()))
    variables.push_back("SLURM_JOB_GROUP=" + *group);
  return variables;
}

}  // namespace bulkhead::front::inline cli
