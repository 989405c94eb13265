// Options on their way from words to JobOptions.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "api/submit/option_table.h"
#include "base/format.h"

namespace bulkhead::api::inline submit {

enum class OptionSource : uint8_t { kScript, kEnvironment, kCommandLine };

struct GivenOption {
  const Option* option = nullptr;
  std::string value;
  OptionSource source = OptionSource::kCommandLine;
  std::string place;  // "job.sh:3" or a variable's name; empty on the command line
};

// Of the options that have two.
std::string_view main_name(std::string_view name);
// The last with this name or its other one, or null.
const GivenOption* find_given(const std::vector<GivenOption>& given, std::string_view name);

struct ScannedWords {
  std::vector<GivenOption> options;
  std::vector<std::string> rest;  // from the first word that is no option
};

// Fills `scanned` as far as it gets.
Applied scan_words(JobCommand command, const std::vector<std::string>& words,
                   ScannedWords& scanned);
// The options that this process's variables set, given those on its command line.
std::vector<GivenOption> scan_environment(JobCommand command,
                                          const std::vector<GivenOption>& typed);

// Joins what was typed with this process's variables and, for sbatch, the script with its #SBATCH
// lines. `given` gets them all, in rising order of precedence. Warnings go to spec.notes.
tl::expected<JobOptions, OptionError> gather_options(JobCommand command, ScannedWords typed,
                                                     std::vector<GivenOption>& given);

// Requests that become gres, memory and CPUs once the number of nodes is known.
struct GpuRequest {
  std::vector<Counted> total;
  std::vector<Counted> per_node;
  std::vector<Counted> per_task;
  std::vector<Counted> per_socket;
  std::optional<uint64_t> memory_per_gpu_mb;
  uint32_t cpus_per_gpu = 0;
  bool wants_none = false;  // --gres=none or gpu:0
};

struct OptionDraft {
  JobCommand command = JobCommand::kSbatch;
  JobOptions options;
  GpuRequest gpus;
  std::vector<std::string> hosts_in_order;  // --nodelist as typed, for an arbitrary distribution
  std::string hint;
  const GivenOption* current = nullptr;
  std::map<std::string_view, OptionSource> sources;  // by the option's name, of those applied

  JobSpec& spec() { return options.submit.spec; }
  Resources& resources() { return options.submit.spec.resources; }
  std::optional<OptionSource> source_of(std::string_view name) const;
  bool is_typed(std::string_view name) const {
    return source_of(name) == OptionSource::kCommandLine;
  }
  // Of two options that conflict, the higher wins. 0 if it was not given.
  int precedence_of(std::string_view name) const;
  void warn(std::string text);
};

// Applies the options in order, so that the later wins, and checks them against one another.
Applied apply_options(OptionDraft& draft, const std::vector<GivenOption>& given);
Applied settle_resources(OptionDraft& draft);
// Lowers the least number of nodes to that of the tasks, with a warning.
void fit_nodes_to_tasks(OptionDraft& draft);
Applied settle_placement(OptionDraft& draft);
// For an srun inside a job. The variables of one job may give its memory in more than one way.
void drop_inherited_memory(OptionDraft& draft);
Applied settle_step_resources(OptionDraft& draft);
// The numbers of nodes and tasks that follow from those of GPUs.
Applied settle_counts_by_gpus(OptionDraft& draft);
// Once those numbers are settled.
Applied settle_gpus(OptionDraft& draft);
// Adds the variables that tell the job of its options.
void describe_options(OptionDraft& draft, const std::vector<GivenOption>& given);

// Slurm's exit status is 255 for some mistakes, and 1 for those that get a request_error().
template <class... Args>
tl::unexpected<OptionError> option_error(fmt::format_string<Args...> pattern, Args&&... arguments) {
  return tl::unexpected(OptionError{format_erased(pattern, fmt::make_format_args(arguments...))});
}

template <class... Args>
tl::unexpected<OptionError> request_error(fmt::format_string<Args...> pattern,
                                          Args&&... arguments) {
  return tl::unexpected(
      OptionError{format_erased(pattern, fmt::make_format_args(arguments...)), 1});
}

inline tl::unexpected<OptionError> conflict_error(std::string message) {
  return tl::unexpected(OptionError{.message = std::move(message), .status = 1, .is_fatal = true});
}

inline tl::unexpected<OptionError> cpu_counts_conflict() {
  return conflict_error(
      "--cpus-per-task, --tres-per-task=cpu:#, and --cpus-per-gpu are mutually exclusive");
}

}  // namespace bulkhead::api::inline submit
