// The options that say what a job takes over from its submitter.
#include "api/submit/option_values.h"
#include "base/environment.h"
#include "base/fd.h"
#include "base/files.h"
#include "base/rlimits.h"
#include "base/text.h"

namespace bulkhead::api::inline submit {

Applied read_export(OptionDraft& draft, std::string_view value) {
  const std::vector<std::string_view> entries = split(value, ',');
  const auto is_none = [](std::string_view entry) { return equals_ignoring_case(entry, "NONE"); };
  if (entries.size() > 1 && is_none(entries.front()))
    return invalid(draft, "NONE stands alone; a list without ALL exports nothing else");
  draft.options.exports = value;
  return {};
}

Applied read_export_file(OptionDraft& draft, std::string_view value) {
  const auto descriptor = parse_number<int>(value);
  if (descriptor && *descriptor < 3) return invalid(draft, "a descriptor must be 3 or above", 1);
  const auto bytes = descriptor ? read_all(*descriptor, kLargestEnvironment)
                                : read_file(std::string(value), kLargestEnvironment);
  if (!bytes) {
    return request_error("Could not open user environment file {}: {}", value,
                         bytes.error().message);
  }
  Environment& variables = draft.options.export_file.emplace(unpack_environment(*bytes));
  std::erase_if(variables, [](const std::string& entry) { return trim(entry).empty(); });
  for (const std::string& entry : variables) {
    if (entry[0] == '=' || entry.find('=') == entry.npos)
      return invalid(draft, format("\"{}\" is not NAME=VALUE", entry.substr(0, 80)), 1);
  }
  return {};
}

Applied read_get_user_env(OptionDraft& draft, std::string_view value) {
  // L asked for a login shell, which is the only kind.
  if (value.ends_with('L') || value.ends_with('l')) value.remove_suffix(1);
  const auto seconds = value.empty() ? 0 : parse_number<uint16_t>(value);
  if (!seconds) return invalid(draft, "expected a number of seconds; the mode S is not supported");
  draft.spec().launch.login_environment = true;
  draft.spec().launch.login_seconds = *seconds;
  return {};
}

Applied read_propagate(OptionDraft& draft, std::string_view value) {
  auto limits = parse_rlimits(value.empty() ? "ALL" : value);
  if (!limits) return invalid(draft, limits.error().message, 1);
  draft.options.propagated_limits = std::move(*limits);
  return {};
}

}  // namespace bulkhead::api::inline submit
