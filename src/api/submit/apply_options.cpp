#include <algorithm>
#include <utility>

#include "api/submit/binding_options.h"
#include "api/submit/context.h"
#include "api/submit/option_draft.h"
#include "base/environment.h"
#include "base/result.h"
#include "base/text.h"
#include "model/lists.h"

namespace bulkhead::api::inline submit {
namespace {

constexpr size_t kMostWarnings = 20;

std::string located(const GivenOption& given, std::string_view message) {
  return format("{}{}{}", given.place, given.place.empty() ? "" : ": ", message);
}

Applied apply_one(OptionDraft& draft, const GivenOption& given) {
  const Option& option = *given.option;
  if (option.support == OptionSupport::kHonoured) {
    draft.current = &given;
    const std::string_view name = main_name(option.name);
    if (name == "mail-type" && draft.source_of(name) == given.source)
      draft.warn(located(given, "only the last --mail-type counts; join events with commas"));
    draft.sources[name] = given.source;
    return option.read(draft, given.value);
  }
  draft.current = &given;
  if (option.read != nullptr) BH_TRY(option.read(draft, given.value));
  // The job has had the warning for what its steps inherit.
  if (option.read != nullptr && draft.options.step.job && !given.place.empty()) return {};
  if (!option.harmless.empty() && equals_ignoring_case(given.value, option.harmless)) return {};
  if (option.support == OptionSupport::kIgnored) {
    draft.warn(located(given, format("--{} is not supported, and has no effect", option.name)));
    return {};
  }
  if (option.harmless.empty())
    return option_error("--{} is not supported: {}", option.name, option.help);
  return option_error("--{0}={1} is not supported; only --{0}={2} is", option.name, given.value,
                      option.harmless);
}

void warn_of_job_options(OptionDraft& draft, const std::vector<GivenOption>& given) {
  for (const GivenOption& entry : given) {
    if ((entry.option->scope & kNotForSteps) == 0) continue;
    draft.warn(format("--{} has no effect inside a job", entry.option->name));
  }
}

// Each -v adds one. A variable gives the number, unless -v is typed.
uint32_t verbosity_of(const std::vector<GivenOption>& given) {
  const GivenOption* last = find_given(given, "verbose");
  if (last == nullptr) return 0;
  if (last->source == OptionSource::kEnvironment)
    return parse_number<uint32_t>(last->value).value_or(1);
  return std::ranges::count_if(given, [&](const GivenOption& entry) {
    return entry.option == last->option && entry.source == last->source;
  });
}

// Like mpirun's daemons, the shell shares all that the job has on its node.
void settle_interactive_step(OptionDraft& draft) {
  StepOptions& step = draft.options.step;
  step.is_for_mpirun = true;
  draft.spec().name = "interactive";
  if (!step.job) return;
  Resources& asked = draft.resources();
  asked.min_nodes = asked.max_nodes = asked.tasks = 1;
  step.layout.first_node = 0;
}

void settle_mpirun_step(OptionDraft& draft) {
  StepOptions& step = draft.options.step;
  step.overlap = step.layout.whole = true;
  // mpirun binds the ranks itself.
  if (draft.source_of("cpu-bind") != OptionSource::kCommandLine) step.cpu_binding = "none";
  if (draft.source_of("mem-bind") != OptionSource::kCommandLine && !step.is_interactive)
    step.memory_binding = "none";
  draft.spec().launch.tres_binding = "gres/gpu:none";
  if (draft.source_of("mpi") != OptionSource::kCommandLine) step.mpi = "none";
}

}  // namespace

std::optional<OptionSource> OptionDraft::source_of(std::string_view name) const {
  const auto found = sources.find(name);
  return found == sources.end() ? std::nullopt : std::optional(found->second);
}

int OptionDraft::precedence_of(std::string_view name) const {
  constexpr OptionSource kRising[] = {OptionSource::kScript, OptionSource::kEnvironment,
                                      OptionSource::kCommandLine};
  const auto source = source_of(name);
  return source ? static_cast<int>(std::ranges::find(kRising, *source) - kRising) + 1 : 0;
}

void OptionDraft::warn(std::string text) {
  std::vector<std::string>& notes = spec().notes;
  if (notes.size() >= kMostWarnings || holds(notes, text)) return;
  notes.push_back(std::move(text));
}

Applied apply_options(OptionDraft& draft, const std::vector<GivenOption>& given) {
  for (const GivenOption& entry : given) {
    Applied applied = apply_one(draft, entry);
    if (applied) continue;
    applied.error().message = located(entry, applied.error().message);
    return applied;
  }
  draft.options.verbosity = verbosity_of(given);
  if (draft.spec().deadline != 0 && draft.spec().begin_time > draft.spec().deadline)
    return request_error("Incompatible begin and deadline time specification");
  if (draft.options.step.is_interactive) settle_interactive_step(draft);
  if (draft.options.step.job) warn_of_job_options(draft, given);
  if (draft.command == JobCommand::kSbatch && !draft.options.export_file &&
      asks_for_login(draft.options.exports))
    draft.spec().launch.login_environment = true;
  BH_TRY(settle_placement(draft));
  BH_TRY(settle_bindings(draft));
  if (draft.options.step.is_for_mpirun) settle_mpirun_step(draft);
  BH_TRY(settle_resources(draft));
  describe_options(draft, given);
  return {};
}

tl::expected<JobOptions, OptionError> parse_option_words(const std::vector<std::string>& words) {
  ScannedWords scanned;
  BH_TRY(scan_words(JobCommand::kSbatch, words, scanned));
  OptionDraft draft;
  BH_TRY(apply_options(draft, scanned.options));
  draft.options.command = std::move(scanned.rest);
  return std::move(draft.options);
}

}  // namespace bulkhead::api::inline submit
