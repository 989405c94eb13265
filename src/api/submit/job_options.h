// What sbatch, salloc and srun were asked to do.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tl/expected.hpp>
#include <vector>

#include "model/requests.h"
#include "wire/client_messages.h"

namespace bulkhead::api::inline submit {

enum class JobCommand : uint8_t { kSbatch, kSalloc, kSrun };

// For srun alone.
struct StepOptions {
  std::optional<JobId> job;  // --jobid or SLURM_JOB_ID; none: srun makes a job of its own
  std::string job_part;      // "12_3" or "12+1", whose id srun has to look up
  bool inherits_node_count = false;
  bool label = false;
  bool unbuffered = false;
  bool exact = false;  // inside a job, --exclusive sets it too
  bool overlap = false;
  std::optional<bool> kill_on_bad_exit;  // none: the site's default
  std::optional<uint32_t> wait_seconds;  // after the first task's end; 0: for ever; none: WaitTime
  bool forwards_interrupt = false;
  bool quits_on_interrupt = false;
  std::string mpi;             // empty: srun chooses
  bool is_for_mpirun = false;  // --external-launcher

  StepLayout layout;
  bool is_relative = false;
  bool is_named = false;         // by -J, inside a job
  std::optional<StepGres> gres;  // none: as its job asked
  std::string cpu_binding;
  std::string memory_binding;
  uint32_t gpus_per_task = 0;
  uint32_t tasks_per_gpu = 0;
  std::optional<int> terminal;  // --pty: srun's descriptor for it
  bool multi_prog = false;
  bool keeps_counts = false;
  std::optional<std::string> broadcast;  // --bcast; empty: into the working directory

  std::optional<std::string> prolog;  // none: the site's SrunProlog
  std::optional<std::string> epilog;
  std::string task_prolog;
  std::string task_epilog;

  // Of a part of a heterogeneous step: its component, and this process's variables as they would be
  // in a job of just that component.
  std::optional<uint32_t> het_group;
  std::optional<std::vector<std::string>> group_environment;

  bool is_interactive = false;   // salloc's shell
  bool awaits_debugger = false;  // --debugger-test
  HelperLog log = HelperLog::kErrors;
  // Filled in when the step has been granted.
  uint32_t kill_wait_seconds = 0;
  bool is_quiet = false;
  bool is_verbose = false;
};

struct JobOptions {
  // For a step, the spec has its name, resources, time limit, streams and working directory.
  Submit submit;
  std::vector<std::string> command;  // the words after the options

  std::string exports = "ALL";                          // --export
  std::optional<std::vector<std::string>> export_file;  // its variables
  // These tell the job of options that the controller does not keep.
  std::vector<std::string> variables;
  std::optional<std::vector<uint32_t>> propagated_limits;  // RLIMIT_*; none: all
  std::string clusters;                                    // -M
  std::optional<uint32_t> immediate_seconds;               // -I
  bool quiet = false;
  uint32_t verbosity = 0;

  std::optional<std::string> wrap;
  bool parsable = false;
  bool wait = false;
  bool rings_bell = true;
  int32_t kill_command_signal = 0;  // salloc -K; 0: none
  StepOptions step;

  std::vector<JobOptions> companions;  // the later components of a heterogeneous job or step
};

// Submit, or SubmitHetJob.
Request submission_of(JobOptions options);

struct OptionError {
  std::string message;
  int status = 255;
  bool in_syntax = false;  // printed as getopt would, with a pointer to --help
  bool is_fatal = false;   // Slurm's word for options that exclude one another
};

// Reads sbatch's options from `words` alone. The rest becomes `command`.
tl::expected<JobOptions, OptionError> parse_option_words(const std::vector<std::string>& words);

}  // namespace bulkhead::api::inline submit
