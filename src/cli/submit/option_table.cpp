#include "cli/submit/option_table.h"

#include "base/text.h"
#include "cli/submit/option_values.h"

namespace bulkhead {
namespace {

// The part of the draft that has a given member.
template <class T>
JobOptions& owner(OptionDraft& draft, T JobOptions::*) {
  return draft.options;
}
template <class T>
StepOptions& owner(OptionDraft& draft, T StepOptions::*) {
  return draft.options.step;
}
template <class T>
Submit& owner(OptionDraft& draft, T Submit::*) {
  return draft.options.submit;
}
template <class T>
JobSpec& owner(OptionDraft& draft, T JobSpec::*) {
  return draft.spec();
}
template <class T>
Resources& owner(OptionDraft& draft, T Resources::*) {
  return draft.resources();
}
template <class T>
GpuRequest& owner(OptionDraft& draft, T GpuRequest::*) {
  return draft.gpus;
}

template <auto Member>
Applied text(OptionDraft& draft, std::string_view value) {
  owner(draft, Member).*Member = std::string(value);
  return {};
}

template <auto Member, bool Value = true>
Applied flag(OptionDraft& draft, std::string_view) {
  owner(draft, Member).*Member = Value;
  return {};
}

template <auto Member, auto Parse = parse_count>
Applied parsed(OptionDraft& draft, std::string_view value) {
  return Parse(draft, value, owner(draft, Member).*Member);
}

template <auto Member>
Applied file(OptionDraft& draft, std::string_view value) {
  draft.spec().streams.*Member = equals_ignoring_case(value, "none") ? "/dev/null" : value;
  return {};
}

Applied read_verbose(OptionDraft& draft, std::string_view) {
  ++draft.options.verbosity;
  return {};
}

// For options that are acted on before the others are applied.
Applied no_effect(OptionDraft&, std::string_view) { return {}; }

constexpr uint8_t kForJobs = kForAll | kNotForSteps;
constexpr uint8_t kForTasks = kForSbatch | kForSrun;

// clang-format off
constexpr Option kOptions[] = {
    {"job-name", 'J', kForAll, "=NAME", "*_JOB_NAME",
     text<&JobSpec::name>, "name the job"},
    {"comment", 0, kForJobs, "=TEXT", "",
     text<&JobSpec::comment>, "keep a remark with the job"},
    {"partition", 'p', kForJobs, "=NAME[,...]", "*_PARTITION",
     text<&JobSpec::partition>, "run in this partition"},
    {"account", 'A', kForJobs, "=NAME", "*_ACCOUNT",
     text<&JobSpec::account>, "charge this account"},
    {"qos", 'q', kForJobs, "=NAME", "*_QOS",
     text<&JobSpec::qos>, "ask for this quality of service"},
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
    {"cpus-per-task", 'c', kForAll, "=COUNT", "SLURM_CPUS_PER_TASK SRUN_CPUS_PER_TASK",
     parsed<&Resources::cpus_per_task>, "CPUs for each task"},
    {"mincpus", 0, kForJobs, "=COUNT", "",
     parsed<&Resources::min_cpus_per_node>, "least number of CPUs on each node"},
    {"mem", 0, kForAll, "=SIZE", "*_MEM_PER_NODE",
     parsed<&Resources::memory_per_node_mb, parse_memory>, "memory on each node; 0 is all of it"},
    {"mem-per-cpu", 0, kForAll, "=SIZE", "*_MEM_PER_CPU",
     parsed<&Resources::memory_per_cpu_mb, parse_memory>, "memory for each CPU"},
    {"mem-per-gpu", 0, kForAll, "=SIZE", "*_MEM_PER_GPU",
     parsed<&GpuRequest::memory_per_gpu_mb, parse_memory>, "memory for each GPU"},
    {"gres", 0, kForAll, "=NAME[:TYPE][:N]", "*_GRES",
     read_gres, "generic resources on each node"},
    {"gpus", 'G', kForAll, "=[TYPE:]N", "*_GPUS",
     parsed<&GpuRequest::total, parse_gpus>, "GPUs in all, spread evenly over the nodes"},
    {"gpus-per-node", 0, kForAll, "=[TYPE:]N", "*_GPUS_PER_NODE",
     parsed<&GpuRequest::per_node, parse_gpus>, "GPUs on each node"},
    {"gpus-per-task", 0, kForAll, "=[TYPE:]N", "*_GPUS_PER_TASK",
     parsed<&GpuRequest::per_task, parse_gpus>, "GPUs for each task"},
    {"cpus-per-gpu", 0, kForJobs, "=COUNT", "*_CPUS_PER_GPU",
     parsed<&GpuRequest::cpus_per_gpu>, "CPUs for each GPU"},
    {"licenses", 'L', kForJobs, "=NAME[:N]", "",
     read_licenses, "licenses to hold"},

    {"constraint", 'C', kForJobs, "=FEATURES", "*_CONSTRAINT",
     text<&Resources::constraint>, "features of the nodes, joined by & and |"},
    {"nodelist", 'w', kForAll, "=HOSTS", "",
     parsed<&Resources::required_nodes, parse_hosts>, "use these nodes"},
    {"exclude", 'x', kForAll, "=HOSTS", "",
     parsed<&Resources::excluded_nodes, parse_hosts>, "avoid these nodes"},
    {"exclusive", 0, kForAll, "[=exclusive]", "*_EXCLUSIVE",
     read_exclusive, "take whole nodes; inside a job, as --exact"},
    {"overcommit", 'O', kForAll, "", "*_OVERCOMMIT",
     flag<&Resources::overcommit>, "let tasks share CPUs"},

    {"time", 't', kForAll, "=TIME", "*_TIMELIMIT",
     read_time_limit, "time limit: minutes or [DAYS-]HH:MM:SS"},
    {"begin", 'b', kForJobs, "=WHEN", "",
     read_begin, "start no earlier than this"},
    {"dependency", 'd', kForJobs, "=TYPE:JOB", "SLURM_DEPENDENCY",
     text<&Submit::dependency>, "wait for other jobs, as in afterok:12"},
    {"kill-on-invalid-dep", 0, kForSbatch, "=yes|no", "",
     read_kill_on_invalid_dependency, "cancel the job if a dependency fails"},
    {"array", 'a', kForSbatch, "=INDEXES[%N]", "SBATCH_ARRAY_INX",
     text<&Submit::array>, "run once for each index, N at a time"},
    {"hold", 'H', kForJobs, "", "",
     flag<&Submit::hold>, "wait for 'scontrol release'"},
    {"nice", 0, kForJobs, "[=AMOUNT]", "",
     read_nice, "let other jobs go first"},
    {"requeue", 0, kForSbatch, "", "SBATCH_REQUEUE",
     flag<&JobSpec::requeue>, "allow the job to be run again"},
    {"no-requeue", 0, kForSbatch, "", "SBATCH_NO_REQUEUE",
     flag<&JobSpec::requeue, false>, "never run the job again"},
    {"signal", 0, kForJobs, "=[B:]SIG[@SECS]", "*_SIGNAL",
     read_warning_signal, "signal the steps, or B: the script, before the limit"},
    {"immediate", 'I', kForSalloc | kForSrun, "[=SECONDS]", "*_IMMEDIATE",
     read_immediate, "give up if the resources are busy"},

    {"chdir", 'D', kForAll, "=DIR", "SLURM_WORKING_DIR",
     text<&JobSpec::work_dir>, "working directory"},
    {"input", 'i', kForTasks, "=FILE", "SBATCH_INPUT SRUN_INPUT",
     file<&Streams::input>, "standard input"},
    {"output", 'o', kForTasks, "=FILE", "SBATCH_OUTPUT SRUN_OUTPUT",
     file<&Streams::output>, "standard output; %j is the job's id"},
    {"error", 'e', kForTasks, "=FILE", "SBATCH_ERROR SRUN_ERROR",
     file<&Streams::error>, "standard error"},
    {"open-mode", 0, kForTasks, "=MODE", "*_OPEN_MODE",
     read_open_mode, "append to the output files, or truncate them"},
    {"export", 0, kForTasks, "=LIST", "SBATCH_EXPORT SLURM_EXPORT_ENV SRUN_EXPORT_ENV",
     read_export, "variables to pass: NONE, or [ALL,]NAME[=VALUE],..."},
    {"propagate", 0, kForTasks, "[=LIMITS]", "",
     read_propagate, "resource limits to pass: ALL, NONE or STACK,..."},

    {"host-ipc", 0, kForJobs, "", "",
     flag<&JobSpec::host_ipc>, "share the node's IPC namespace and /dev/shm"},
    {"guard-signal", 0, kForJobs, "=SIG", "",
     read_guard_signal, "send this before ending a job that thrashes"},
    {"retry-mem", 0, kForSbatch, "=2x[:COUNT]", "",
     read_memory_retry, "out of memory, run again with more (3 times)"},

    {"wrap", 0, kForSbatch, "=COMMAND", "",
     text<&JobOptions::wrap>, "run this shell line instead of a script"},
    {"parsable", 0, kForSbatch, "", "",
     flag<&JobOptions::parsable>, "print the job's id alone"},
    {"wait", 'W', kForSbatch, "", "SBATCH_WAIT",
     flag<&JobOptions::wait>, "return when the job ends, with its status"},
    {"ignore-pbs", 0, kForSbatch, "", "SBATCH_IGNORE_PBS",
     no_effect, "give no warning about #PBS and #BSUB lines"},
    {"no-shell", 0, kForSalloc, "", "",
     flag<&Submit::outlives_submitter>, "run nothing, and leave the allocation in place"},
    {"kill-command", 'K', kForSalloc, "[=SIG]", "SALLOC_KILL_CMD",
     read_kill_command, "signal the command if the allocation is revoked"},
    {"jobid", 0, kForSrun, "=JOB", "SLURM_JOBID SLURM_JOB_ID",
     read_job_id, "run as a step of this job"},
    {"exact", 0, kForSrun, "", "SLURM_EXACT",
     flag<&StepOptions::exact>, "take only the CPUs that the tasks need"},
    {"overlap", 0, kForSrun, "", "SLURM_OVERLAP",
     flag<&StepOptions::overlap>, "share resources with the job's other steps"},
    {"label", 'l', kForSrun, "", "SLURM_LABELIO",
     flag<&StepOptions::label>, "start each line with its task's number"},
    {"unbuffered", 'u', kForSrun, "", "SLURM_UNBUFFEREDIO",
     flag<&StepOptions::unbuffered>, "pass output on without waiting for a line's end"},
    {"kill-on-bad-exit", 'K', kForSrun, "[=0|1]", "SLURM_KILL_BAD_EXIT",
     read_kill_on_bad_exit, "end all tasks when one fails"},

    {"quiet", 'Q', kForAll, "", "",
     flag<&JobOptions::quiet>, "print errors only"},
    {"verbose", 'v', kForAll, "", "",
     read_verbose, "list the options in force, and where they came from"},
    {"help", 'h', kForAll, "", "", no_effect, "print this"},
    {"usage", 0, kForAll, "", "", no_effect, "the same as --help"},
    {"version", 'V', kForAll, "", "", no_effect, "print the version of Slurm that is followed"},
};
// clang-format on

std::string_view variable_prefix(JobCommand command) {
  if (command == JobCommand::kSrun) return "SLURM_";
  return command == JobCommand::kSbatch ? "SBATCH_" : "SALLOC_";
}

}  // namespace

std::span<const Option> honoured_options() { return kOptions; }

std::vector<const Option*> options_of(JobCommand command) {
  std::vector<const Option*> options;
  for (const std::span<const Option> table : {honoured_options(), unsupported_options()}) {
    for (const Option& option : table) {
      if ((option.scope >> static_cast<int>(command) & 1) != 0) options.push_back(&option);
    }
  }
  return options;
}

std::vector<std::string> variables_of(const Option& option, JobCommand command) {
  const std::string_view prefix = variable_prefix(command);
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

std::string_view name_of(JobCommand command) {
  if (command == JobCommand::kSrun) return "srun";
  return command == JobCommand::kSbatch ? "sbatch" : "salloc";
}

}  // namespace bulkhead
