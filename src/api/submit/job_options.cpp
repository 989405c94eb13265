#include "api/submit/job_options.h"

#include <algorithm>
#include <span>
#include <tuple>

#include "api/submit/batch_script.h"
#include "api/submit/components.h"
#include "api/submit/foreign_directives.h"
#include "api/submit/option_draft.h"
#include "base/files.h"
#include "model/het_job.h"
#include "model/job_environment.h"

namespace bulkhead::api::inline submit {
namespace {

void add_foreign_options_to_each_component(Directives& directives) {
  std::vector<GivenOption>& options = directives.options;
  const auto own = std::ssize(options);
  add_foreign_options(directives);
  const std::vector<GivenOption> foreign(options.begin() + own, options.end());
  size_t added = 0;
  for (size_t& place : directives.breaks) {
    options.insert(options.begin() + static_cast<ssize_t>(place + added), foreign.begin(),
                   foreign.end());
    added += foreign.size();
    place += added;
  }
}

// What one component leaves for the next.
struct Gathered {
  size_t number = 0;
  std::vector<GivenOption> given;
  Directives directives;  // the first has read the script

  size_t sections() const { return directives.breaks.size() + 1; }
  std::span<const GivenOption> section() const {
    if (number >= sections()) return {};
    const auto& [options, breaks] = std::tie(directives.options, directives.breaks);
    return {options.data() + (number == 0 ? 0 : breaks[number - 1]),
            options.data() + (number < breaks.size() ? breaks[number] : options.size())};
  }
};

// Loads the script, and puts its options before those that take precedence.
Applied add_script(OptionDraft& draft, std::vector<GivenOption>& given, Gathered& gathered) {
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
  Directives& directives = gathered.directives;
  if (gathered.number == 0) {
    BH_LET(script, load_script(spec.command));
    BH_LET(directives, read_directives(script, words.empty() ? "stdin" : spec.command));
    if (gathered.sections() > kMostComponents)
      return request_error("a heterogeneous job may have {} components at most", kMostComponents);
    if (find_given(given, "ignore-pbs") == nullptr &&
        find_given(directives.options, "ignore-pbs") == nullptr)
      add_foreign_options_to_each_component(directives);
  }
  const std::span<const GivenOption> section = gathered.section();
  given.insert(given.begin(), section.begin(), section.end());
  if (gathered.number != 0) return {};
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

tl::expected<JobOptions, OptionError> gather_component(JobCommand command, ScannedWords typed,
                                                       Gathered& gathered) {
  OptionDraft draft{.command = command};
  JobOptions& options = draft.options;
  draft.spec().kind = traits_of(command).kind;
  options.command = std::move(typed.rest);
  std::vector<GivenOption> given = scan_environment(command, typed.options);
  if (find_given(typed.options, "external-launcher") != nullptr ||
      find_given(typed.options, "interactive") != nullptr)
    std::erase_if(given, shapes_tasks);
  given.insert(given.end(), typed.options.begin(), typed.options.end());
  if (command == JobCommand::kSbatch) BH_TRY(add_script(draft, given, gathered));
  const std::vector<GivenOption> carried = carried_over(gathered.given, given);
  given.insert(given.begin(), carried.begin(), carried.end());
  gathered.given = given;
  BH_TRY(apply_options(draft, given));
  if (command == JobCommand::kSrun && options.command.empty())
    return request_error("No command given to execute.");
  if (options.submit.outlives_submitter && !options.command.empty())
    draft.warn("--no-shell runs no command");
  if (draft.spec().name.empty()) draft.spec().name = default_name(command, options);
  return std::move(options);
}

tl::expected<JobOptions, OptionError> gather_group(uint32_t group, const ScannedWords& typed,
                                                   Gathered& gathered) {
  const std::optional environment = environment_of_group(group);
  const BorrowedEnvironment borrowed(environment);
  BH_LET(JobOptions options, gather_component(JobCommand::kSrun, typed, gathered));
  options.step.het_group = group;
  options.step.group_environment = environment;
  return options;
}

}  // namespace

std::string_view main_name(std::string_view name) {
  if (name == "tasks-per-node") return "ntasks-per-node";
  if (name == "cpu_bind") return "cpu-bind";
  if (name == "pack-group") return "het-group";
  return name == "nodefile" ? "nodelist" : name;
}

const GivenOption* find_given(const std::vector<GivenOption>& given, std::string_view name) {
  const std::string_view wanted = main_name(name);
  const auto found = std::find_if(given.rbegin(), given.rend(), [&](const GivenOption& entry) {
    return main_name(entry.option->name) == wanted;
  });
  return found == given.rend() ? nullptr : &*found;
}

tl::expected<JobOptions, OptionError> gather_options(JobCommand command, ScannedWords typed,
                                                     std::vector<GivenOption>& given) {
  BH_LET(std::vector<ScannedWords> parts, split_components(command, std::move(typed)));
  std::vector<std::vector<uint32_t>> groups;
  if (command == JobCommand::kSrun) {
    BH_LET(groups, groups_of_parts(parts));
  }
  std::vector<JobOptions> components;
  given.clear();
  Gathered gathered;
  // As in Slurm, sbatch's first component takes options over from the later ones.
  for (size_t i = 1; command == JobCommand::kSbatch && i < parts.size(); ++i)
    gathered.given.insert(gathered.given.end(), parts[i].options.begin(), parts[i].options.end());
  // Where the script has more components than the command line, the last options hold for the rest.
  for (; gathered.number < std::max(parts.size(), gathered.sections()); ++gathered.number) {
    const ScannedWords& part = parts[std::min(gathered.number, parts.size() - 1)];
    if (groups.empty()) {
      BH_LET(components.emplace_back(), gather_component(command, part, gathered));
    } else {
      for (const uint32_t group : groups[gathered.number]) {
        BH_LET(components.emplace_back(), gather_group(group, part, gathered));
      }
    }
    given.insert(given.end(), gathered.given.begin(), gathered.given.end());
  }
  return join_components(std::move(components));
}

}  // namespace bulkhead::api::inline submit
