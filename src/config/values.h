// The values of keys. An error says what was expected; the caller adds the key and the place.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/enum_words.h"
#include "base/result.h"
#include "model/cluster.h"

namespace bulkhead::inline config {

inline constexpr EnumWord<UsageReset> kUsageResetWords[] = {
    {UsageReset::kNever, "NONE"},          {UsageReset::kDaily, "DAILY"},
    {UsageReset::kWeekly, "WEEKLY"},       {UsageReset::kMonthly, "MONTHLY"},
    {UsageReset::kQuarterly, "QUARTERLY"}, {UsageReset::kYearly, "YEARLY"},
};
constexpr auto& words_of(UsageReset) { return kUsageResetWords; }

inline constexpr EnumWord<GuardMode> kGuardWords[] = {
    {GuardMode::kKill, "kill"}, {GuardMode::kWarn, "warn"}, {GuardMode::kOff, "off"}};
constexpr auto& words_of(GuardMode) { return kGuardWords; }

Result<> parse_value(std::string_view text, bool& value);
Result<> parse_value(std::string_view text, uint32_t& value);
Result<> parse_value(std::string_view text, uint64_t& megabytes);
Result<> parse_value(std::string_view text, double& percent);
Result<> parse_value(std::string_view text, std::string& value);
Result<> parse_value(std::string_view text, std::vector<std::string>& list);

template <class T>
Result<> parse_value(std::string_view text, std::optional<T>& value) {
  return parse_value(text, value.emplace());
}

// Minutes or [DAYS-]HH:MM:SS, in seconds.
Result<uint32_t> parse_duration(std::string_view text);

// Whether `text` is one of `words`, which are separated by spaces, in any letter case.
bool is_one_of(std::string_view text, std::string_view words);
inline bool is_unlimited(std::string_view text) { return is_one_of(text, "unlimited infinite -1"); }

}  // namespace bulkhead::inline config
