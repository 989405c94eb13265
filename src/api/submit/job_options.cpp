#include "api/submit/job_options.h"

#include <algorithm>

#include "api/submit/batch_script.h"
#include "api/submit/foreign_directives.h"
#include "api/submit/option_draft.h"
#include "base/files.h"
#include "model/job_environment.h"

namespace bulkhead::api::inline submit {
namespace {

// Loads the script, and puts its options before those that take precedence.
Applied add_script(OptionDraft& draft, std::vector<GivenOption>& given) {
  const std::vector<std::string>& words = draft.options.command;
  std::string& script = draft.options.submit.script;
  JobSpec& spec = draft.spec();
  if (const GivenOption* wrap = find_given(given, "wrap")) {
    if (!words.empty()) return request_error("Script arguments not permitted with --wrap option");
    script = format("#!/bin/sh\n# From sbatch --wrap.\n\n{}\n", wrap->value);
    return {};
  }
  if (!words.empty()) {
    spec.command = words.front();
    spec.arguments.assign(words.begin() + 1, words.end());
  }
  BH_LET(script, load_script(spec.command));
  BH_LET(Directives directives, read_directives(script, words.empty() ? "stdin" : spec.command));
  if (find_given(given, "ignore-pbs") == nullptr &&
      find_given(directives.options, "ignore-pbs") == nullptr)
    add_foreign_options(directives);
  given.insert(given.begin(), directives.options.begin(), directives.options.end());
  for (std::string& warning : directives.warnings) draft.warn(std::move(warning));
  return {};
}

std::string default_name(JobCommand command, const JobOptions& options) {
  if (command == JobCommand::kSalloc)
    return options.submit.outlives_submitter ? "no-shell" : "interactive";
  if (!options.command.empty()) return std::string(base_name(options.command.front()));
  return options.wrap ? "wrap" : "sbatch";
}

// The job's counts and bindings are meant for its ranks, and not for mpirun's daemons.
bool shapes_tasks(const GivenOption& inherited) {
  const std::string_view name = inherited.option->name;
  return name != "jobid" && (name == "hint" || describes_an_allocation(inherited.place));
}

// Each part of an srun has a command, so there a colon divides even among the arguments.
Applied refuse_components(JobCommand command, const std::vector<std::string>& words) {
  const auto colon = std::ranges::find(words, std::string_view(":"));
  if (colon == words.end() || (command != JobCommand::kSrun && colon != words.begin())) return {};
  return option_error(
      "heterogeneous jobs and steps are not supported, and \":\" asks for one{}",
      colon == words.begin()
          ? ""
          : "; to run several programs use --multi-prog, and to pass a colon use sh -c");
}

}  // namespace

const GivenOption* find_given(const std::vector<GivenOption>& given, std::string_view name) {
  const auto found = std::find_if(given.rbegin(), given.rend(), [&](const GivenOption& entry) {
    return entry.option->name == name;
  });
  return found == given.rend() ? nullptr : &*found;
}

tl::expected<JobOptions, OptionError> gather_options(JobCommand command, ScannedWords typed,
                                                     std::vector<GivenOption>& given) {
  OptionDraft draft{.command = command};
  JobOptions& options = draft.options;
  draft.spec().kind = traits_of(command).kind;
  options.command = std::move(typed.rest);
  BH_TRY(refuse_components(command, options.command));
  given = scan_environment(command, typed.options);
  if (find_given(typed.options, "external-launcher") != nullptr ||
      find_given(typed.options, "interactive") != nullptr)
    std::erase_if(given, shapes_tasks);
  given.insert(given.end(), typed.options.begin(), typed.options.end());
  if (command == JobCommand::kSbatch) BH_TRY(add_script(draft, given));
  BH_TRY(apply_options(draft, given));
  if (command == JobCommand::kSrun && options.command.empty())
    return request_error("No command given to execute.");
  if (options.submit.outlives_submitter && !options.command.empty())
    draft.warn("--no-shell runs no command");
  if (draft.spec().name.empty()) draft.spec().name = default_name(command, options);
  return std::move(options);
}

}  // namespace bulkhead::api::inline submit
