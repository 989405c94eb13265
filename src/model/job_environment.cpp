#include "model/job_environment.h"

#include <algorithm>
#include <iterator>

#include "base/environment.h"
#include "model/het_job.h"

namespace bulkhead::inline model {
namespace {

constexpr std::string_view kAllocationPrefixes[] = {
    "SLURM_JOB",        "SLURM_ARRAY_",         "SLURM_STEP",         "SLURM_MEM_",
    "SLURM_CPU_BIND",   "SLURM_CPUS_",          "SLURM_GPU",          "SLURM_NTASKS",
    "SLURM_NPROCS",     "SLURM_NNODES",         "SLURM_NODE",         "SLURM_TASK",
    "SLURM_PROCID",     "SLURM_LOCALID",        "SLURM_GTIDS",        "SLURM_SUBMIT_",
    "SLURM_RESTART_",   "SLURM_TRES_",          "SLURM_SRUN_",        "SLURM_LAUNCH_",
    "SLURM_OVERCOMMIT", "SLURM_DISTRIBUTION",   "SLURM_THREADS_",     "SLURM_TOPOLOGY_",
    "SLURM_UMASK",      "SLURM_PRIO_",          "SLURM_CLUSTER_NAME", "SLURM_EXPORT_ENV",
    "SLURMD_",          "SRUN_CPUS_PER_TASK",   "SLURM_DIST_",        "SLURM_ARBITRARY_",
    "SLURM_PTY_",       "SLURM_SCRIPT_CONTEXT", "SLURM_HINT",         "SLURM_OPEN_MODE",
    "SLURM_OOM_",       "SLURM_GET_USER_ENV",   "SLURM_HET_",         "SLURM_PACK_"};

constexpr std::string_view kRankVariables[] = {
    "PMI_FD",    "PMI_RANK",      "PMI_SIZE",        "PMI_JOBID",         "PMIX_NAMESPACE",
    "PMIX_RANK", "PMIX_HOSTNAME", "PMIX_GDS_MODULE", "PMIX_SECURITY_MODE"};

constexpr std::string_view kSegmentsMark = "BULKHEAD_MPI_SEGMENTS";
// With the mark. Release 5 has "sm" for "vader".
constexpr std::string_view kSegmentVariables[] = {
    kSegmentsMark, "OMPI_MCA_btl_vader_backing_directory", "OMPI_MCA_btl_sm_backing_directory",
    "OMPI_MCA_osc_rdma_backing_directory"};

// Scripts compute with their end time, so Slurm gives a job without a limit a year.
constexpr UnixTime kUnlimitedRun = UnixTime{365} * 24 * 3600;

constexpr std::string_view kExternalLauncher = "--external-launcher";

class Variables {
 public:
  void add(std::string_view name, std::string_view value) {
    entries_.push_back(std::string(name).append("=").append(value));
  }
  void add(std::string_view name, int64_t value) { add(name, std::to_string(value)); }
  void add_if_set(std::string_view name, std::string_view value) {
    if (!value.empty()) add(name, value);
  }
  void add_if_set(std::string_view name, int64_t value) {
    if (value != 0) add(name, value);
  }
  std::vector<std::string> take() { return std::move(entries_); }

 private:
  std::vector<std::string> entries_;
};

// One count for each node, with runs folded: "72(x2),36".
std::string folded(const std::vector<uint32_t>& counts) {
  std::string text;
  for (size_t first = 0, end = 0; first < counts.size(); first = end) {
    while (end < counts.size() && counts[end] == counts[first]) ++end;
    if (!text.empty()) text += ',';
    text += std::to_string(counts[first]);
    if (end - first > 1) text.append("(x").append(std::to_string(end - first)).append(")");
  }
  return text;
}

template <class Count>
std::vector<uint32_t> per_node(const std::vector<NodeShare>& shares, Count count) {
  std::vector<uint32_t> counts(shares.size());
  std::ranges::transform(shares, counts.begin(), count);
  return counts;
}

std::string tasks_per_node(const std::vector<NodeShare>& shares) {
  return folded(per_node(shares, &NodeShare::tasks));
}

bool counts_its_tasks(const Resources& request) {
  return request.tasks != 0 || request.tasks_per_node != 0;
}

std::string* find_entry(std::vector<std::string>& environment, std::string_view name) {
  for (std::string& entry : environment) {
    if (entry.starts_with(name) && variable_name(entry) == name) return &entry;
  }
  return nullptr;
}

void add_launcher_option(std::vector<std::string>& environment, std::string_view name) {
  std::string* entry = find_entry(environment, name);
  if (entry == nullptr) entry = &environment.emplace_back(std::string(name) + "=");
  if (entry->find(kExternalLauncher) == entry->npos)
    entry->append(entry->ends_with('=') ? "" : " ").append(kExternalLauncher);
}

// Hydra hands its extra options to any launcher, and ssh would refuse ours.
void steer_hydra(std::vector<std::string>& environment, const std::string& launcher,
                 std::string_view options) {
  const std::string ours = launcher + "=slurm";
  const std::string* chosen = find_entry(environment, launcher);
  if (chosen != nullptr && *chosen != ours) return;
  if (chosen == nullptr) environment.push_back(ours);
  add_launcher_option(environment, options);
}

void add_request(Variables& variables, const Job& job) {
  const Resources& request = job.spec->resources;
  if (counts_its_tasks(request)) {
    variables.add("SLURM_NTASKS", total_tasks(shares_of(job)));
    variables.add("SLURM_NPROCS", total_tasks(shares_of(job)));
  }
  variables.add_if_set("SLURM_NTASKS_PER_NODE", request.tasks_per_node);
  // MaxMemPerCPU may have raised it. As in Slurm, only a job that gave a number is told.
  if (as_asked(request).cpus_per_task != 0)
    variables.add_if_set("SLURM_CPUS_PER_TASK", request.cpus_per_task);
  variables.add_if_set("SLURM_NTASKS_PER_CORE", request.tasks_per_core);
  variables.add_if_set("SLURM_NTASKS_PER_SOCKET", request.tasks_per_socket);
  variables.add_if_set("SLURM_THREADS_PER_CORE", request.threads_per_core);
  variables.add_if_set("SLURM_OVERCOMMIT", request.overcommit ? 1 : 0);
  if (request.memory_per_cpu_mb) {
    variables.add("SLURM_MEM_PER_CPU", *request.memory_per_cpu_mb);
  } else if (request.memory_per_gpu_mb == 0) {
    variables.add_if_set("SLURM_MEM_PER_NODE", request.memory_per_node_mb.value_or(0));
  } else if (job.spec->memory_retry.percent != 0) {
    variables.add("SLURM_MEM_PER_GPU", request.memory_per_gpu_mb);  // it may have grown
  }
  variables.add_if_set("SLURM_JOB_LICENSES", to_string(request.licenses));
}

void add_array(Variables& variables, const Job& job) {
  const auto task = array_task(job);
  if (!task) return;
  variables.add("SLURM_ARRAY_JOB_ID", job.array->id);
  variables.add("SLURM_ARRAY_TASK_ID", *task);
  variables.add("SLURM_ARRAY_TASK_COUNT", job.array->count);
  variables.add("SLURM_ARRAY_TASK_MIN", job.array->min);
  variables.add("SLURM_ARRAY_TASK_MAX", job.array->max);
  variables.add("SLURM_ARRAY_TASK_STEP", job.array->stride);
}

}  // namespace

bool describes_a_rank(std::string_view name) {
  return name.starts_with("PMIX_SERVER_URI") || std::ranges::count(kRankVariables, name) != 0;
}

void add_mpirun_variables(std::vector<std::string>& environment) {
  add_launcher_option(environment, "OMPI_MCA_plm_slurm_args");
  add_launcher_option(environment, "PRTE_MCA_plm_slurm_args");
  steer_hydra(environment, "I_MPI_HYDRA_BOOTSTRAP", "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS");
  // HYDRA_LAUNCHER is the newer name of HYDRA_BOOTSTRAP.
  const std::string* launcher = find_entry(environment, "HYDRA_LAUNCHER");
  if (launcher == nullptr || launcher->ends_with("=slurm"))
    steer_hydra(environment, "HYDRA_BOOTSTRAP", "HYDRA_LAUNCHER_EXTRA_ARGS");
}

void move_mpi_segments(std::vector<std::string>& environment, std::string_view directory) {
  for (const std::string_view name : kSegmentVariables) {
    if (find_entry(environment, name) == nullptr)
      environment.push_back(std::string(name).append("=").append(directory));
  }
}

void forget_mpi_segments(std::vector<std::string>& environment) {
  const std::string* mark = find_entry(environment, kSegmentsMark);
  if (mark == nullptr) return;
  const std::string value = mark->substr(kSegmentsMark.size());
  for (const std::string_view name : kSegmentVariables)
    std::erase(environment, std::string(name) + value);
}

bool describes_an_allocation(std::string_view name) {
  return describes_a_rank(name) ||
         std::ranges::any_of(kAllocationPrefixes,
                             [&](std::string_view prefix) { return name.starts_with(prefix); });
}

std::vector<std::string> job_variables(const Job& job, std::string_view cluster) {
  const JobSpec& spec = *job.spec;
  const Run& run = *job.run;
  Variables variables;
  variables.add("SLURM_JOB_ID", job.id);
  variables.add("SLURM_JOBID", job.id);
  variables.add("SLURM_JOB_NAME", spec.name);
  variables.add("SLURM_JOB_PARTITION", run.allocation.partition);
  variables.add("SLURM_JOB_USER", spec.user);
  variables.add("SLURM_JOB_UID", spec.uid);
  variables.add("SLURM_JOB_GID", spec.gid);
  variables.add_if_set("SLURM_JOB_ACCOUNT", spec.account);
  variables.add_if_set("SLURM_JOB_QOS", spec.qos);
  variables.add_if_set("SLURM_JOB_RESERVATION", reservation_of(job));
  variables.add("SLURM_JOB_START_TIME", run.start_time);
  variables.add_if_set("SLURM_JOB_END_TIME", time_limit_of(job) == kNoTimeLimit
                                                 ? run.start_time + kUnlimitedRun
                                                 : deadline_of(job));
  variables.add_if_set("SLURM_RESTART_COUNT", job.attempt);
  variables.add("SLURM_CLUSTER_NAME", cluster);
  variables.add("SLURM_SUBMIT_DIR", spec.submit_dir);
  variables.add("SLURM_SUBMIT_HOST", spec.submit_host);
  variables.add("SLURM_JOB_NODELIST", run.allocation.node_list);
  variables.add("SLURM_NODELIST", run.allocation.node_list);
  variables.add("SLURM_JOB_NUM_NODES", run.allocation.shares.size());
  variables.add("SLURM_NNODES", run.allocation.shares.size());
  variables.add("SLURM_TASKS_PER_NODE", counts_its_tasks(spec.resources)
                                            ? tasks_per_node(shares_of(job))
                                            : folded(task_slots(job)));
  variables.add("SLURM_JOB_CPUS_PER_NODE", folded(per_node(shares_of(job), used_cpus)));
  add_request(variables, job);
  add_array(variables, job);
  std::vector<std::string> entries = variables.take();
  if (is_het(job)) overlay_variables(entries, het_variables(job));
  return entries;
}

std::vector<uint32_t> task_slots(const Job& job) {
  const uint32_t each = std::max(1U, job.spec->resources.cpus_per_task);
  return per_node(shares_of(job),
                  [&](const NodeShare& share) { return std::max(1U, used_cpus(share) / each); });
}

std::vector<std::string> share_variables(const NodeShare& share, size_t node_index) {
  Variables variables;
  variables.add("SLURMD_NODENAME", share.node);
  variables.add("SLURM_NODEID", node_index);
  variables.add("SLURM_TOPOLOGY_ADDR", share.node);
  variables.add("SLURM_TOPOLOGY_ADDR_PATTERN", "node");
  variables.add("SLURM_CPUS_ON_NODE", used_cpus(share));
  return variables.take();
}

std::vector<std::string> step_variables(const Step& step, std::string_view node_list) {
  const uint32_t tasks = total_tasks(step.shares);
  Variables variables;
  constexpr StepId kSlurmsInteractiveStep = 0xFFFFFFFA;
  const StepId id = step.id == kInteractiveStep ? kSlurmsInteractiveStep : step.id;
  variables.add("SLURM_STEP_ID", id);
  variables.add("SLURM_STEPID", id);
  variables.add("SLURM_STEP_NODELIST", node_list);
  variables.add("SLURM_STEP_NUM_NODES", step.shares.size());
  variables.add("SLURM_STEP_NUM_TASKS", tasks);
  variables.add("SLURM_STEP_TASKS_PER_NODE", tasks_per_node(step.shares));
  variables.add("SLURM_TASKS_PER_NODE", tasks_per_node(step.shares));
  variables.add("SLURM_NNODES", step.shares.size());
  variables.add("SLURM_NTASKS", tasks);
  variables.add("SLURM_NPROCS", tasks);
  return variables.take();
}

void overlay_variables(std::vector<std::string>& base, std::vector<std::string> entries) {
  std::vector<std::string_view> names;
  names.reserve(entries.size());
  for (const std::string& entry : entries) names.push_back(variable_name(entry));
  // Most names then differ without a look at their letters, which often begin alike.
  const auto shorter_first = [](std::string_view a, std::string_view b) {
    return a.size() != b.size() ? a.size() < b.size() : a < b;
  };
  std::ranges::sort(names, shorter_first);
  std::erase_if(base, [&](const std::string& entry) {
    return std::ranges::binary_search(names, variable_name(entry), shorter_first);
  });
  std::move(entries.begin(), entries.end(), std::back_inserter(base));
}

}  // namespace bulkhead::inline model
