// The options whose values are kept with the job and shown, and that its programs may read.
#include "api/submit/option_values.h"
#include "base/environment.h"
#include "base/text.h"
#include "base/units.h"

namespace bulkhead::api::inline submit {
namespace {

void keep_for_job(OptionDraft& draft, Kept what, std::string_view value) {
  keep_option(draft.spec().launch.kept, what, std::string(value));
}

void tell_tasks(OptionDraft& draft, std::string_view variable, std::string_view value) {
  set_variable(draft.options.variables, variable, value);
}

// The one of `words` that `value` spells in any letter case. Empty if there is none.
std::string_view spelling_in(std::string_view words, std::string_view value) {
  for (const std::string_view word : split_words(words)) {
    if (equals_ignoring_case(word, value)) return word;
  }
  return {};
}

std::string_view cpu_frequency(std::string_view value) {
  return parse_number<uint32_t>(value) ? value : spelling_in("Low Medium HighM1 High", value);
}

std::string_view cpu_governor(std::string_view value) {
  return spelling_in("Conservative OnDemand Performance PowerSave SchedUtil UserSpace", value);
}

}  // namespace

Applied read_batch_features(OptionDraft& draft, std::string_view value) {
  keep_for_job(draft, Kept::kBatchFeatures, value);
  return {};
}

Applied read_cpu_frequency(OptionDraft& draft, std::string_view value) {
  const size_t colon = value.find(':');
  const std::string_view range = value.substr(0, colon);
  const size_t dash = range.find('-');
  const bool is_range = dash != range.npos;
  const std::string_view least = is_range ? cpu_frequency(range.substr(0, dash)) : "";
  const std::string_view most = cpu_frequency(is_range ? range.substr(dash + 1) : range);
  const std::string_view governor =
      cpu_governor(colon == value.npos ? value : value.substr(colon + 1));
  const bool is_governor_alone = colon == value.npos && !governor.empty();
  if (!is_governor_alone &&
      (most.empty() || (is_range && least.empty()) || (colon != value.npos && governor.empty())))
    return invalid(draft, "expected a governor, or [MIN-]MAX[:GOVERNOR] in kHz or as low or high");
  keep_for_job(draft, Kept::kLeastCpuFrequency, least);
  keep_for_job(draft, Kept::kMostCpuFrequency, most);
  keep_for_job(draft, Kept::kCpuGovernor, governor.empty() && !is_range ? "UserSpace" : governor);
  tell_tasks(draft, "SLURM_CPU_FREQ_REQ",
             format("{}{}{}{}{}", least, is_range ? "-" : "", most, colon != value.npos ? ":" : "",
                    governor));
  return {};
}

Applied read_extra(OptionDraft& draft, std::string_view value) {
  keep_for_job(draft, Kept::kExtra, value);
  return {};
}

Applied read_gather_frequency(OptionDraft& draft, std::string_view value) {
  tell_tasks(draft, "SLURM_ACCTG_FREQ", value);
  return {};
}

Applied read_gpu_frequency(OptionDraft& draft, std::string_view value) {
  if (value.starts_with("gpu:")) value.remove_prefix(value.find(':') + 1);  // as REST has it
  keep_for_job(draft, Kept::kGpuFrequency, format("gpu:{}", value));
  tell_tasks(draft, "SLURM_GPU_FREQ", value);
  return {};
}

Applied read_network(OptionDraft& draft, std::string_view value) {
  keep_for_job(draft, Kept::kNetwork, value);
  tell_tasks(draft, "SLURM_NETWORK", value);
  return {};
}

Applied read_profile(OptionDraft& draft, std::string_view value) {
  if (value == "NOT_SET") return {};  // REST's default
  std::vector<std::string> kinds;
  for (const std::string_view entry : split(value, ',')) {
    kinds.emplace_back(spelling_in("All None Energy Lustre Network Task", entry));
    if (kinds.back().empty())
      return invalid(draft, "expected all, none or a list of energy, lustre, network and task");
  }
  keep_for_job(draft, Kept::kProfile, join(kinds, ","));
  tell_tasks(draft, "SLURM_PROFILE", join(kinds, ","));
  return {};
}

Applied read_switches(OptionDraft& draft, std::string_view value) {
  const size_t at = value.find('@');
  const auto count = parse_number<uint32_t>(value.substr(0, at));
  const auto minutes = at == value.npos ? 0 : parse_minutes(value.substr(at + 1));
  if (!count || !minutes) return invalid(draft, "expected COUNT[@TIME]", 1);
  keep_for_job(draft, Kept::kSwitches, std::to_string(*count));
  keep_for_job(draft, Kept::kSwitchWait, std::to_string(uint64_t{*minutes} * 60));
  return {};
}

}  // namespace bulkhead::api::inline submit
