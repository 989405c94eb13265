// The values of keys. An error says what was expected; the caller adds the key and the place.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace bulkhead::inline config {

// In the order of UsageReset and of PreemptMode.
inline constexpr const char* kUsageResetNames[] = {"NONE",    "DAILY",     "WEEKLY",
                                                   "MONTHLY", "QUARTERLY", "YEARLY"};
inline constexpr const char* kPreemptModeNames[] = {"OFF", "CANCEL", "REQUEUE", "GANG,SUSPEND"};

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
