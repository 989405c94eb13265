// The options that only srun has.
#include "api/submit/mpi_choice.h"
#include "api/submit/option_values.h"
#include "base/text.h"
#include "model/lists.h"

namespace bulkhead::api::inline submit {
namespace {

Applied parse_whole_number(const OptionDraft& draft, std::string_view value, uint32_t& number) {
  return store(draft, number, parse_number<uint32_t>(value), "expected a whole number", 1);
}

Applied read_job_id(OptionDraft& draft, std::string_view value) {
  StepOptions& step = draft.options.step;
  const size_t part = value.find_first_of("_+");
  step.job_part = part != value.npos ? value : "";
  return parse_count(draft, value.substr(0, part), step.job.emplace());
}

Applied read_wait(OptionDraft& draft, std::string_view value) {
  return parse_whole_number(draft, value, draft.options.step.wait_seconds.emplace());
}

Applied read_helper_log(OptionDraft& draft, std::string_view value) {
  constexpr std::pair<HelperLog, std::string_view> kLevels[] = {
      {HelperLog::kErrors, "quiet fatal error info 0 1"},
      {HelperLog::kVerbose, "verbose 2"},
      {HelperLog::kDebug, "debug debug2 debug3 debug4 debug5 3 4"}};
  for (const auto& [level, words] : kLevels) {
    if (!holds(split_words(words), to_lower(value))) continue;
    draft.options.step.log = level;
    return {};
  }
  return invalid(draft, "expected error, info, verbose or debug");
}

Applied read_kill_on_bad_exit(OptionDraft& draft, std::string_view value) {
  if (!value.empty() && value != "0" && value != "1") return invalid(draft, "expected 0 or 1");
  draft.options.step.kill_on_bad_exit = value != "0";
  return {};
}

Applied read_terminal(OptionDraft& draft, std::string_view value) {
  return store(draft, draft.options.step.terminal,
               value.empty() ? 0 : parse_number<uint16_t>(value),
               "expected the number of a descriptor", 1);
}

Applied read_mpi_type(OptionDraft& draft, std::string_view value) {
  if (!is_mpi_type(value)) return invalid(draft, "expected none, pmi2, pmix or pmix_vN", 1);
  draft.options.step.mpi = value;
  return {};
}

// The command line has been divided by it already.
Applied read_het_group(OptionDraft& draft, std::string_view) {
  if (draft.options.step.job) return {};
  return request_error("--het-group expected to be used within an HetJob allocation");
}

// clang-format off
constexpr Option kOptions[] = {
    {"jobid", 0, kForSrun, "=JOB", "SLURM_JOBID SLURM_JOB_ID",
     read_job_id, "run as a step of this job: 12, 12_3 or 12+1"},
    {"het-group", 0, kForSrun, "=LIST", "",
     read_het_group, "run in these components of the job, as in 0,2-3"},
    {"pack-group", 0, kForSrun, "=LIST", "",
     read_het_group, "the same as --het-group"},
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
    {"wait", 'W', kForSrun, "=SECONDS", "SLURM_WAIT",
     read_wait, "end all tasks this long after the first ends"},
    {"disable-status", 'X', kForSrun, "", "SLURM_DISABLE_STATUS",
     flag<&StepOptions::forwards_interrupt>, "pass the first Ctrl-C on to the tasks"},
    {"quit-on-interrupt", 0, kForSrun, "", "",
     flag<&StepOptions::quits_on_interrupt>, "end the step at the first Ctrl-C"},
    {"mpi", 0, kForSrun, "=TYPE", "SLURM_MPI_TYPE",
     read_mpi_type, "offer the tasks only pmi2, pmix or none; or list"},
    {"external-launcher", 0, kForSrun, "", "",
     flag<&StepOptions::is_for_mpirun>, "for mpirun: share all that the job has on the nodes"},
    {"interactive", 0, kForSrun, "", "",
     flag<&StepOptions::is_interactive>, "for salloc: one task on the first node, beside other steps"},
    {"debugger-test", 0, kForSrun, "", "",
     flag<&StepOptions::awaits_debugger>, "stop each task at its start, and print its process id"},
    {"slurmd-debug", 0, kForSrun, "=LEVEL", "",
     read_helper_log, "verbose or debug: the nodes report each task's start and end"},

    {"whole", 0, kForSrun, "", "SLURM_WHOLE",
     flag<&StepLayout::whole>, "take all that the job has on the step's nodes"},
    {"relative", 'r', kForSrun, "=NODE", "",
     parsed<&StepLayout::first_node, parse_whole_number>, "start at this one of the job's nodes, from 0"},
    {"pty", 0, kForSrun, "[=FD]", "",
     read_terminal, "give task 0 a terminal"},
    {"multi-prog", 0, kForSrun, "", "",
     flag<&StepOptions::multi_prog>, "the command is a file that names each task's program"},
    {"preserve-env", 'E', kForSrun, "", "",
     flag<&StepOptions::keeps_counts>, "leave SLURM_NNODES and SLURM_NTASKS as they are"},
    {"bcast", 0, kForSrun, "[=PATH]", "SLURM_BCAST",
     text<&StepOptions::broadcast>, "copy the program to the nodes, and run the copy"},

    {"prolog", 0, kForSrun, "=PROGRAM", "SLURM_PROLOG",
     text<&StepOptions::prolog>, "run this here before the step; or none"},
    {"epilog", 0, kForSrun, "=PROGRAM", "SLURM_EPILOG",
     text<&StepOptions::epilog>, "run this here after the step; or none"},
    {"task-prolog", 0, kForSrun, "=PROGRAM", "SLURM_TASK_PROLOG",
     text<&StepOptions::task_prolog>, "run this before each task"},
    {"task-epilog", 0, kForSrun, "=PROGRAM", "SLURM_TASK_EPILOG",
     text<&StepOptions::task_epilog>, "run this after each task, for up to ten seconds"},
};
// clang-format on

}  // namespace

std::span<const Option> step_options() { return kOptions; }

}  // namespace bulkhead::api::inline submit
