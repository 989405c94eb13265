#include "api/submit/components.h"

#include <unistd.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/result.h"
#include "base/text.h"
#include "model/gpu_request.h"
#include "model/het_job.h"
#include "model/lists.h"

namespace bulkhead::api::inline submit {
namespace {

constexpr std::string_view kOfWholeRequest =
    "bell cluster clusters immediate jobid kill-command mpi no-bell no-shell wrap";
constexpr std::string_view kCarriedOver =
    "account acctg-freq begin chdir comment deadline delay-boot dependency distribution epilog "
    "error exclude export export-file get-user-env hold ignore-pbs input job-name "
    "kill-on-bad-exit label mcs-label mem nice no-kill no-requeue open-mode output priority "
    "profile prolog propagate qos quit-on-interrupt reboot requeue reservation signal task-epilog "
    "task-prolog time time-min unbuffered wait-all-nodes wckey";

bool is_among(std::string_view names, const GivenOption& given) {
  return holds(split_words(names), std::string_view(given.option->name));
}

// Each part of an srun has a command, so there a colon divides even among the arguments.
auto find_colon(JobCommand command, std::vector<std::string>& words) {
  const auto colon = std::ranges::find(words, std::string_view(":"));
  return command == JobCommand::kSrun || colon == words.begin() ? colon : words.end();
}

void share_among(std::vector<ScannedWords>& parts) {
  std::vector<GivenOption> shared;
  for (ScannedWords& part : parts) {
    std::erase_if(part.options, [&](const GivenOption& given) {
      if (is_among(kOfWholeRequest, given)) shared.push_back(given);
      return is_among(kOfWholeRequest, given);
    });
  }
  for (size_t i = parts.size(); i-- > 0;) {
    parts[i].options.insert(parts[i].options.begin(), shared.begin(), shared.end());
    if (parts[i].rest.empty() && i + 1 < parts.size()) parts[i].rest = parts[i + 1].rest;
  }
}

bool is_in_het_job(const ScannedWords& typed) {
  const GivenOption* named = find_given(typed.options, "jobid");
  const auto own = get_variable("SLURM_HET_SIZE") ? get_variable("SLURM_JOB_ID") : std::nullopt;
  return own && (named == nullptr || named->value == *own);
}

}  // namespace

tl::expected<std::vector<ScannedWords>, OptionError> split_components(JobCommand command,
                                                                      ScannedWords typed) {
  std::vector<ScannedWords> parts;
  parts.push_back(std::move(typed));
  while (true) {
    std::vector<std::string>& words = parts.back().rest;
    const auto colon = find_colon(command, words);
    if (colon == words.end()) break;
    if (parts.size() == kMostComponents)
      return request_error("a heterogeneous job may have {} components at most", kMostComponents);
    const std::vector<std::string> later(colon + 1, words.end());
    words.erase(colon, words.end());
    BH_TRY(scan_words(command, later, parts.emplace_back()));
  }
  if (parts.size() > 1) share_among(parts);
  return parts;
}

std::vector<GivenOption> carried_over(const std::vector<GivenOption>& earlier,
                                      const std::vector<GivenOption>& own) {
  std::vector<GivenOption> carried;
  for (const GivenOption& given : earlier) {
    const std::string_view name = given.option->name;
    const bool is_replaced =
        find_given(own, name) != nullptr ||
        (name == "mem" && (find_given(own, "mem-per-cpu") || find_given(own, "mem-per-gpu")));
    if (given.source != OptionSource::kEnvironment && !is_replaced && is_among(kCarriedOver, given))
      carried.push_back(given);
  }
  return carried;
}

tl::expected<std::vector<std::vector<uint32_t>>, OptionError> groups_of_parts(
    const std::vector<ScannedWords>& parts) {
  std::vector<std::vector<uint32_t>> groups;
  if (parts.size() == 1 && find_given(parts.front().options, "het-group") == nullptr &&
      !is_in_het_job(parts.front())) {
    return groups;
  }
  std::set<uint32_t> taken;
  for (const ScannedWords& part : parts) {
    const GivenOption* named = find_given(part.options, "het-group");
    const auto listed = named != nullptr ? IndexSet::parse(named->value)
                                         : IndexSet::of({taken.empty() ? 0 : *taken.rbegin() + 1});
    if (!listed || listed->back() >= kMostComponents) {
      return request_error("Invalid --het-group value: {}",
                           named != nullptr ? named->value : "the next after the last");
    }
    for (const uint32_t group : groups.emplace_back(listed->values())) {
      if (taken.insert(group).second) continue;
      return tl::unexpected(
          OptionError{.message = "Duplicate het groups in single srun not supported",
                      .status = 1,
                      .is_fatal = true});
    }
  }
  return groups;
}

Environment environment_of_group(uint32_t group) {
  Environment environment = current_environment();
  if (!find_variable(environment, "SLURM_HET_SIZE")) {
    // In an ordinary job, no part can have all of the nodes.
    for (const char* name : {"SLURM_NNODES", "SLURM_JOB_NUM_NODES"})
      unset_variable(environment, name);
    return environment;
  }
  const std::string suffix = format("{}{}", kGroupSuffix, group);
  std::set<std::string, std::less<>> by_group;
  Environment own;
  for (const std::string& entry : environment) {
    const std::string_view name = variable_name(entry);
    const size_t at = name.rfind(kGroupSuffix);
    if (at == name.npos || name.substr(0, at) == "SLURM_JOB_ID" ||
        name.substr(0, at) == "SLURM_JOBID") {
      continue;
    }
    by_group.emplace(name.substr(0, at));
    if (name.ends_with(suffix)) own.push_back(entry.substr(0, at) + entry.substr(name.size()));
  }
  const bool has_others_gpus = group != 0 && find_variable(environment, "SLURM_JOB_GPUS");
  std::erase_if(environment, [&](const std::string& entry) {
    const std::string_view name = variable_name(entry);
    return by_group.contains(name) || (has_others_gpus && is_gpu_variable(name));
  });
  environment.insert(environment.end(), own.begin(), own.end());
  return environment;
}

BorrowedEnvironment::BorrowedEnvironment(const std::optional<Environment>& variables)
    : own_(environ) {
  if (!variables) return;
  entries_ = c_strings(*variables);
  environ = entries_.data();
}

BorrowedEnvironment::~BorrowedEnvironment() {
  if (!entries_.empty()) environ = own_;
}

JobOptions join_components(std::vector<JobOptions> components) {
  std::ranges::stable_sort(components, {}, [](const JobOptions& it) { return it.step.het_group; });
  JobOptions first = std::move(components.front());
  components.erase(components.begin());
  // The controller tells the job of the rest.
  Environment described;
  if (first.submit.spec.kind != JobKind::kSingleStep && !components.empty()) {
    add_group_variables(described, first.variables, 0);
    for (uint32_t i = 0; i < components.size(); ++i)
      add_group_variables(described, components[i].variables, i + 1);
    add_pack_variables(described);
  }
  first.variables.insert(first.variables.end(), described.begin(), described.end());
  for (JobOptions& other : components) {
    first.parsable |= other.parsable;
    first.wait |= other.wait;
    first.quiet |= other.quiet;
    first.submit.test_only |= other.submit.test_only;
    first.verbosity = std::max(first.verbosity, other.verbosity);
    std::vector<std::string>& notes = first.submit.spec.notes;
    for (std::string& note : std::exchange(other.submit.spec.notes, {})) {
      if (!holds(notes, note)) notes.push_back(std::move(note));
    }
  }
  first.companions = std::move(components);
  return first;
}

Request submission_of(JobOptions options) {
  if (options.companions.empty()) return std::move(options.submit);
  SubmitHetJob request;
  request.components.push_back(std::move(options.submit));
  for (JobOptions& other : options.companions)
    request.components.push_back(std::move(other.submit));
  return request;
}

}  // namespace bulkhead::api::inline submit
