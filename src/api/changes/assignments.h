// The KEY=VALUE words of scontrol's create, update and delete, and tables of their keys.
#pragma once

#include <cerrno>
#include <concepts>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/text.h"
#include "model/ids.h"
#include "model/resources.h"

namespace bulkhead::api::inline changes {

// A keyword may be cut short, down to `shortest` characters, and written in any case.
inline bool abbreviates(std::string_view word, std::string_view keyword, size_t shortest) {
  return word.size() >= shortest && equals_ignoring_case(word, keyword.substr(0, word.size()));
}

struct KeyAssignment {
  std::string key;
  std::string value;
  char sign = 0;  // of "Key+=" or "Key-="
};

using Assignments = std::vector<KeyAssignment>;

// A first word without "=" takes the next as its value: "job 12" is "job=12". So does any key of
// a job.
Result<Assignments> parse_assignments(std::span<const std::string> words);
// Removes the first that has this key.
std::optional<std::string> take_value(Assignments& assignments, std::string_view key,
                                      size_t shortest);

// Each stores the value, and returns whether it was valid. Only lists and durations take a sign.
bool assign(std::string& text, const KeyAssignment& assignment);
bool assign(bool& yes, const KeyAssignment& assignment);
bool assign(std::vector<std::string>& names, const KeyAssignment& assignment);
bool assign_hosts(std::vector<std::string>& hosts, const KeyAssignment& assignment);
bool assign_counted(std::vector<Counted>& list, const KeyAssignment& assignment);
bool assign_megabytes(uint64_t& megabytes, const KeyAssignment& assignment);
bool assign_minutes(uint32_t& minutes, const KeyAssignment& assignment);
bool assign_time(UnixTime& time, const KeyAssignment& assignment, UnixTime now);

template <class Number>
bool assign_parsed(Number& number, std::optional<Number> parsed, const KeyAssignment& assignment) {
  number = parsed.value_or(0);
  return parsed && assignment.sign == 0;
}

template <std::integral Number>
bool assign(Number& number, const KeyAssignment& assignment) {
  return assign_parsed(number, parse_number<Number>(assignment.value), assignment);
}

// The names of accounts and QOS are kept that way.
KeyAssignment in_lower_case(KeyAssignment assignment);
bool is_unlimited(const KeyAssignment& assignment);
// The signed minutes of "Key+=5" or "Key=-5". Nothing if there is no sign, or no duration after it.
std::optional<int32_t> added_minutes(const KeyAssignment& assignment);

template <class Draft>
struct Key {
  std::string_view name;
  size_t shortest;
  bool (*set)(Draft&, const KeyAssignment&);
};

// A key's setter, as an expression of the draft `d` and the assignment `a`.
#define BH_SET(...) [](auto& d, const KeyAssignment& a) -> bool { return __VA_ARGS__; }

// Error::system_code of the mistakes that a front end may have its own way to report.
inline constexpr int kUnknownKey = ENOTSUP;
inline constexpr int kReasonIsMissing = ENODATA;
inline constexpr int kFlagsConflict = EDOM;

Failure unsupported_key(const KeyAssignment& assignment);
Failure invalid_value(std::string_view key, const KeyAssignment& assignment);

template <class Draft, size_t count>
Result<> apply_keys(const Key<Draft> (&keys)[count], const Assignments& assignments, Draft& draft) {
  for (const KeyAssignment& assignment : assignments) {
    const Key<Draft>* key = keys;
    while (key != keys + count && !abbreviates(assignment.key, key->name, key->shortest)) ++key;
    if (key == keys + count) return unsupported_key(assignment);
    if (!key->set(draft, assignment)) return invalid_value(key->name, assignment);
  }
  return {};
}

template <class Draft, size_t count>
std::vector<std::string_view> key_names(const Key<Draft> (&keys)[count]) {
  std::vector<std::string_view> names;
  for (const Key<Draft>& key : keys) names.push_back(key.name);
  return names;
}

}  // namespace bulkhead::api::inline changes
