#include "api/submit/option_table.h"

#include "api/submit/binding_options.h"
#include "api/submit/option_values.h"
#include "base/text.h"

namespace bulkhead::api::inline submit {
namespace {

template <auto Member>
Applied file(OptionDraft& draft, std::string_view value) {
  draft.spec().streams.*Member = equals_ignoring_case(value, "none") ? "/dev/null" : value;
  return {};
}

// For options that are acted on before or after the others are applied.
Applied no_effect(OptionDraft&, std::string_view) { return {}; }

constexpr uint8_t kForJobs = kForAll | kNotForSteps;
constexpr uint8_t kForTasks = kForSbatch | kForSrun;

// clang-format off
constexpr Option kOptions[] = {
    {"job-name", 'J', kForAll, "=NAME", "*_JOB_NAME",
     text<&JobSpec::name>, "name the job"},
    {"comment", 0, kForJobs, "=TEXT", "",
     text<&JobSpec::comment>, "keep a remark with the job"},
    {"extra", 0, kForJobs, "=TEXT", "",
     read_extra, "keep a text with the job, for the site's scripts"},
    {"partition", 'p', kForJobs, "=NAME[,...]", "*_PARTITION",
     text<&JobSpec::partition>, "run in this partition"},
    {"account", 'A', kForJobs, "=NAME", "*_ACCOUNT",
     text<&JobSpec::account>, "charge this account"},
    {"qos", 'q', kForJobs, "=NAME", "*_QOS",
     text<&JobSpec::qos>, "ask for this quality of service"},
    {"reservation", 0, kForJobs, "=NAME", "*_RESERVATION",
     text<&JobSpec::reservation>, "run in this reservation"},
    {"mail-type", 0, kForJobs, "=EVENTS", "",
     read_mail_events, "send mail at BEGIN, END, FAIL, TIME_LIMIT... or ALL"},
    {"mail-user", 0, kForJobs, "=ADDRESS", "",
     text<&Mail::user>, "whom to send it to, if not the job's owner"},
    {"wckey", 0, kForJobs, "=KEY", "*_WCKEY",
     text<&JobSpec::wckey>, "record this workload key"},
    {"clusters", 'M', kForAll, "=NAME", "*_CLUSTERS SLURM_CLUSTERS",
     text<&JobOptions::clusters>, "fail unless this is the cluster's name"},
    {"cluster", 0, kForAll, "=NAME", "",
     text<&JobOptions::clusters>, "the same as --clusters"},

    {"nodes", 'N', kForAll, "=MIN[-MAX]", "SLURM_NNODES SLURM_JOB_NUM_NODES",
     read_nodes, "number of nodes"},
    {"ntasks", 'n', kForAll, "=COUNT", "SLURM_NPROCS SLURM_NTASKS",
     parsed<&Resources::tasks>, "number of tasks"},
    {"ntasks-per-node", 0, kForAll, "=COUNT", "SLURM_NTASKS_PER_NODE",
     parsed<&Resources::tasks_per_node>, "number of tasks on each node"},
    {"tasks-per-node", 0, kForAll, "=COUNT", "",
     parsed<&Resources::tasks_per_node>, "the same as --ntasks-per-node"},
    {"ntasks-per-core", 0, kForAll, "=COUNT", "SLURM_NTASKS_PER_CORE",
     parsed<&Resources::tasks_per_core>, "most tasks on each core"},
    {"ntasks-per-socket", 0, kForJobs, "=COUNT", "",
     parsed<&Resources::tasks_per_socket>, "most tasks on each socket"},
    {"ntasks-per-gpu", 0, kForAll, "=COUNT", "SLURM_NTASKS_PER_GPU",
     parsed<&StepOptions::tasks_per_gpu>, "number of tasks for each GPU"},
    {"ntasks-per-tres", 0, kForAll, "=COUNT", "SLURM_NTASKS_PER_TRES",
     parsed<&StepOptions::tasks_per_gpu>, "the same as --ntasks-per-gpu"},
    {"cpus-per-task", 'c', kForAll, "=COUNT", "SLURM_CPUS_PER_TASK SRUN_CPUS_PER_TASK",
     parsed<&Resources::cpus_per_task>, "CPUs for each task"},
    {"mincpus", 0, kForJobs, "=COUNT", "",
     parsed<&Resources::min_cpus_per_node>, "least number of CPUs on each node"},
    {"tres-per-task", 0, kForAll, "=LIST", "*_TRES_PER_TASK",
     read_tres_per_task, "for each task, as in cpu=4,gres/gpu=1"},
    {"threads-per-core", 0, kForAll, "=COUNT", "*_THREADS_PER_CORE",
     parsed<&Resources::threads_per_core>, "use this many of each core's threads"},
    {"hint", 0, kForAll, "=HINT", "*_HINT",
     read_hint, "[no]multithread, compute_bound or memory_bound"},
    {"tmp", 0, kForJobs, "=SIZE", "",
     read_tmp_disk, "least temporary disk space on each node"},
    {"mem", 0, kForAll, "=SIZE", "*_MEM_PER_NODE",
     parsed<&Resources::memory_per_node_mb, parse_memory>, "memory on each node; 0 is all of it"},
    {"mem-per-cpu", 0, kForAll, "=SIZE", "*_MEM_PER_CPU",
     parsed<&Resources::memory_per_cpu_mb, parse_memory>, "memory for each CPU"},
    {"mem-per-gpu", 0, kForAll, "=SIZE", "*_MEM_PER_GPU",
     parsed<&GpuRequest::memory_per_gpu_mb, parse_memory>, "memory for each GPU"},
    {"gres", 0, kForAll, "=NAME[:TYPE][:N]", "*_GRES SLURM_STEP_GRES",
     read_gres, "generic resources on each node"},
    {"gpus", 'G', kForAll, "=[TYPE:]N", "*_GPUS",
     parsed<&GpuRequest::total, parse_gpus>, "GPUs on all nodes together"},
    {"gpus-per-node", 0, kForAll, "=[TYPE:]N", "*_GPUS_PER_NODE",
     parsed<&GpuRequest::per_node, parse_gpus>, "GPUs on each node"},
    {"gpus-per-task", 0, kForAll, "=[TYPE:]N", "*_GPUS_PER_TASK",
     parsed<&GpuRequest::per_task, parse_gpus>, "GPUs for each task"},
    {"gpus-per-socket", 0, kForJobs, "=[TYPE:]N", "",
     parsed<&GpuRequest::per_socket, parse_gpus>, "GPUs for each of --sockets-per-node"},
    {"cpus-per-gpu", 0, kForAll, "=COUNT", "*_CPUS_PER_GPU",
     parsed<&GpuRequest::cpus_per_gpu>, "CPUs for each GPU"},
    {"licenses", 'L', kForJobs, "=NAME[:N]", "",
     read_licenses, "licenses to hold"},

    {"constraint", 'C', kForJobs, "=FEATURES", "*_CONSTRAINT",
     text<&Resources::constraint>, "features of the nodes, joined by & and |"},
    {"prefer", 0, kForJobs, "=FEATURES", "",
     text<&Resources::preference>, "features to have, unless the job would wait for them"},
    {"batch", 0, kForSbatch, "=FEATURES", "SBATCH_BATCH",
     read_batch_features, "run the script on a node of the job that has these"},
    {"sockets-per-node", 0, kForJobs, "=COUNT", "",
     parsed<&Resources::sockets_per_node>, "only nodes with at least this many sockets"},
    {"cores-per-socket", 0, kForJobs, "=COUNT", "",
     parsed<&Resources::cores_per_socket>, "only nodes with at least this many cores a socket"},
    {"extra-node-info", 'B', kForJobs, "=S[:C[:T]]", "",
     read_node_shape, "sockets, cores a socket and threads a core; * is any"},
    {"nodelist", 'w', kForAll, "=HOSTS", "",
     read_node_list, "use these nodes, or --nodes of them"},
    {"nodefile", 'F', kForAll, "=FILE", "",
     read_node_file, "use the nodes that this file lists"},
    {"exclude", 'x', kForAll, "=HOSTS", "",
     parsed<&Resources::excluded_nodes, parse_hosts>, "avoid these nodes"},
    {"exclusive", 0, kForAll, "[=user]", "*_EXCLUSIVE",
     read_exclusive, "take whole nodes; inside a job, as --exact"},
    {"oversubscribe", 's', kForAll, "", "",
     read_oversubscribe, "share CPUs, where the partition allows it"},
    {"contiguous", 0, kForJobs, "", "",
     flag<&Resources::contiguous>, "take nodes that are neighbours"},
    {"use-min-nodes", 0, kForJobs, "", "*_USE_MIN_NODES",
     flag<&Resources::takes_fewest_nodes>, "of a range of nodes, take as few as possible"},
    {"spread-job", 0, kForJobs, "", "*_SPREAD_JOB",
     flag<&Resources::spread>, "use as many nodes as possible"},
    {"distribution", 'm', kForAll, "=METHODS", "SBATCH_DISTRIBUTION SLURM_DISTRIBUTION",
     read_distribution, "tasks over nodes: block, cyclic, plane=N or arbitrary"},
    {"overcommit", 'O', kForAll, "", "*_OVERCOMMIT",
     flag<&Resources::overcommit>, "let tasks share CPUs"},

    {"time", 't', kForAll, "=TIME", "*_TIMELIMIT",
     read_time_limit, "time limit: minutes or [DAYS-]HH:MM:SS"},
    {"time-min", 0, kForJobs, "=TIME", "",
     parsed<&JobSpec::least_minutes, parse_limit_minutes>, "a shorter limit will do, if the job starts sooner"},
    {"deadline", 0, kForJobs, "=WHEN", "",
     parsed<&JobSpec::deadline, parse_moment>, "remove the job if it cannot end by then"},
    {"begin", 'b', kForJobs, "=WHEN", "",
     parsed<&JobSpec::begin_time, parse_moment>, "start no earlier than this"},
    {"dependency", 'd', kForJobs, "=TYPE:JOB", "SLURM_DEPENDENCY",
     read_dependency, "wait for other jobs, as in afterok:12"},
    {"kill-on-invalid-dep", 0, kForSbatch, "=yes|no", "",
     read_kill_on_invalid_dependency, "cancel the job if a dependency fails"},
    {"array", 'a', kForSbatch, "=INDEXES[%N]", "SBATCH_ARRAY_INX",
     text<&Submit::array>, "run once for each index, N at a time"},
    {"hold", 'H', kForJobs, "", "",
     flag<&Submit::hold>, "wait for 'scontrol release'"},
    {"nice", 0, kForJobs, "[=AMOUNT]", "",
     read_nice, "let other jobs go first"},
    {"priority", 0, kForJobs, "=NUMBER|TOP", "",
     read_priority, "set the priority; for operators"},
    {"requeue", 0, kForSbatch, "", "SBATCH_REQUEUE",
     flag<&JobSpec::requeue>, "allow the job to be run again"},
    {"no-requeue", 0, kForSbatch, "", "SBATCH_NO_REQUEUE",
     flag<&JobSpec::requeue, false>, "never run the job again"},
    {"signal", 0, kForAll, "=[B:]SIG[@SECS]", "*_SIGNAL",
     read_warning_signal, "signal the steps, or B: the script, before the limit"},
    {"immediate", 'I', kForSalloc | kForSrun, "[=SECONDS]", "*_IMMEDIATE",
     read_immediate, "give up if the resources are busy"},

    {"chdir", 'D', kForAll, "=DIR", "SLURM_WORKING_DIR",
     text<&JobSpec::work_dir>, "working directory"},
    {"input", 'i', kForTasks, "=FILE", "SBATCH_INPUT SLURM_STDINMODE SRUN_INPUT",
     file<&Streams::input>, "standard input"},
    {"output", 'o', kForTasks, "=FILE", "SBATCH_OUTPUT SLURM_STDOUTMODE SRUN_OUTPUT",
     file<&Streams::output>, "standard output; %j is the job's id"},
    {"error", 'e', kForTasks, "=FILE", "SBATCH_ERROR SLURM_STDERRMODE SRUN_ERROR",
     file<&Streams::error>, "standard error"},
    {"open-mode", 0, kForTasks, "=MODE", "*_OPEN_MODE",
     read_open_mode, "append to the output files, or truncate them"},
    {"export", 0, kForTasks, "=LIST", "SBATCH_EXPORT SLURM_EXPORT_ENV SRUN_EXPORT_ENV",
     read_export, "variables to pass: NONE, or [ALL,]NAME[=VALUE],..."},
    {"export-file", 0, kForSbatch, "=FILE|FD", "",
     read_export_file, "pass the variables in this file, with NUL between them"},
    {"get-user-env", 0, kForSbatch, "[=SECONDS]", "SBATCH_GET_USER_ENV",
     read_get_user_env, "add the variables that a login shell sets"},
    {"propagate", 0, kForTasks, "[=LIMITS]", "",
     read_propagate, "resource limits to pass: ALL, NONE or STACK,..."},

    {"host-ipc", 0, kForJobs, "", "",
     flag<&JobSpec::host_ipc>, "share the node's IPC namespace and /dev/shm"},
    {"guard-signal", 0, kForJobs, "=SIG", "",
     parsed<&JobSpec::guard_signal, parse_signal_name>, "send this before ending a job that thrashes"},
    {"retry-mem", 0, kForSbatch, "=2x[:COUNT]", "",
     read_memory_retry, "out of memory, run again with more (3 times)"},

    {"wrap", 0, kForSbatch, "=COMMAND", "",
     text<&JobOptions::wrap>, "run this shell line instead of a script"},
    {"parsable", 0, kForSbatch, "", "",
     flag<&JobOptions::parsable>, "print the job's id alone"},
    {"wait", 'W', kForSbatch, "", "SBATCH_WAIT",
     flag<&JobOptions::wait>, "return when the job ends, with its status"},
    {"test-only", 0, kForTasks, "", "",
     flag<&Submit::test_only>, "say when the job would start, and submit nothing"},
    {"wait-all-nodes", 0, kForSbatch | kForSalloc, "=0|1", "*_WAIT_ALL_NODES",
     read_wait_all_nodes, "either holds: a job gets only nodes that are up"},
    {"ignore-pbs", 0, kForSbatch, "", "SBATCH_IGNORE_PBS",
     no_effect, "take no options from #PBS and #BSUB lines"},
    {"no-shell", 0, kForSalloc, "", "",
     flag<&Submit::outlives_submitter>, "run nothing, and leave the allocation in place"},
    {"bell", 0, kForSalloc, "", "SALLOC_BELL",
     flag<&JobOptions::rings_bell>, "ring after a wait of more than ten seconds"},
    {"no-bell", 0, kForSalloc, "", "SALLOC_NO_BELL",
     flag<&JobOptions::rings_bell, false>, "never ring"},
    {"kill-command", 'K', kForSalloc, "[=SIG]", "SALLOC_KILL_CMD",
     read_kill_command, "signal the command if the allocation is revoked"},

    {"quiet", 'Q', kForAll, "", "",
     flag<&JobOptions::quiet>, "print errors only"},
    {"verbose", 'v', kForAll, "", "*_DEBUG",
     no_effect, "list the options and what is done; twice, more"},
    {"help", 'h', kForAll, "", "", no_effect, "print this"},
    {"usage", 0, kForAll, "", "", no_effect, "the same as --help"},
    {"version", 'V', kForAll, "", "", no_effect, "print the version of Slurm that is followed"},
};
// clang-format on

}  // namespace

std::vector<const Option*> options_of(JobCommand command) {
  const uint8_t scope = traits_of(command).scope;
  std::vector<const Option*> options;
  for (const std::span<const Option> table : {std::span<const Option>(kOptions), step_options(),
                                              binding_options(), unsupported_options()}) {
    for (const Option& option : table) {
      if ((option.scope & scope) != 0) options.push_back(&option);
    }
  }
  return options;
}

std::vector<std::string> variables_of(const Option& option, JobCommand command) {
  const std::string_view prefix = traits_of(command).variable_prefix;
  std::vector<std::string> names;
  for (const std::string_view name : split_words(option.variables)) {
    if (name.starts_with("*_")) {
      names.push_back(std::string(prefix).append(name.substr(2)));
    } else if (name.starts_with(prefix) || name == "SLURM_CLUSTERS" ||
               (command == JobCommand::kSrun && name.starts_with("SRUN_"))) {
      names.emplace_back(name);
    }
  }
  return names;
}

}  // namespace bulkhead::api::inline submit
