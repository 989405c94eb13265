#include "api/changes/assignments.h"

#include <algorithm>
#include <set>

#include "api/views/selection.h"
#include "base/hostlist.h"
#include "base/time_spec.h"
#include "base/units.h"

namespace bulkhead::api::inline changes {
namespace {

void change_list(std::vector<std::string>& list, const std::vector<std::string>& items, char sign) {
  if (sign == 0) list.clear();
  const std::set<std::string> named(items.begin(), items.end());
  std::erase_if(list, [&](const std::string& item) { return named.contains(item); });
  if (sign != '-') list.insert(list.end(), items.begin(), items.end());
}

std::string as_typed(const KeyAssignment& assignment) {
  return assignment.key + (assignment.sign != 0 ? std::string(1, assignment.sign) : "") + '=' +
         assignment.value;
}

}  // namespace

Result<Assignments> parse_assignments(std::span<const std::string> words) {
  Assignments assignments;
  if (words.size() >= 2 && words[0].find('=') == std::string::npos) {
    assignments.push_back({words[0], words[1]});
    words = words.subspan(2);
  }
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    const size_t equals = word.find('=');
    const bool is_of_job = !assignments.empty() && abbreviates(assignments[0].key, "JobId", 3);
    if (equals == std::string::npos && is_of_job && i + 1 < words.size()) {
      assignments.push_back({word, words[++i]});
      continue;
    }
    if (equals_ignoring_case(word, "Skip")) {
      assignments.push_back({word, "yes"});
      continue;
    }
    if (equals == std::string::npos || equals == 0) return fail("Invalid input: {}", word);
    const char sign = word[equals - 1] == '+' || word[equals - 1] == '-' ? word[equals - 1] : '\0';
    assignments.push_back(
        {word.substr(0, equals - (sign != 0 ? 1 : 0)), word.substr(equals + 1), sign});
  }
  return assignments;
}

std::optional<std::string> take_value(Assignments& assignments, std::string_view key,
                                      size_t shortest) {
  const auto found = std::ranges::find_if(assignments, [&](const KeyAssignment& a) {
    return a.sign == 0 && abbreviates(a.key, key, shortest);
  });
  if (found == assignments.end()) return std::nullopt;
  std::string value = std::move(found->value);
  assignments.erase(found);
  return value;
}

bool assign(std::string& text, const KeyAssignment& assignment) {
  text = assignment.value;
  return assignment.sign == 0;
}

bool assign(bool& yes, const KeyAssignment& assignment) {
  const std::string& word = assignment.value;
  yes = word == "1" || abbreviates(word, "yes", 1);
  return (yes || word == "0" || abbreviates(word, "no", 1)) && assignment.sign == 0;
}

bool assign(std::vector<std::string>& names, const KeyAssignment& assignment) {
  change_list(names, comma_items(assignment.value), assignment.sign);
  return true;
}

bool assign_hosts(std::vector<std::string>& hosts, const KeyAssignment& assignment) {
  Result<std::vector<std::string>> named;
  if (!assignment.value.empty()) named = expand_hostlist(assignment.value);
  if (named) change_list(hosts, *named, assignment.sign);
  return named.has_value();
}

bool assign_counted(std::vector<Counted>& list, const KeyAssignment& assignment) {
  const bool is_none = equals_ignoring_case(assignment.value, "none");
  const auto parsed = parse_gres_list(is_none ? "" : assignment.value);
  if (parsed) list = *parsed;
  std::erase_if(list, [](const Counted& item) { return item.count == 0; });
  return parsed && assignment.sign == 0;
}

bool assign_megabytes(uint64_t& megabytes, const KeyAssignment& assignment) {
  return assign_parsed(megabytes, parse_megabytes(assignment.value), assignment);
}

bool assign_minutes(uint32_t& minutes, const KeyAssignment& assignment) {
  return assign_parsed(minutes, parse_minutes(assignment.value), assignment);
}

bool assign_time(UnixTime& time, const KeyAssignment& assignment, UnixTime now) {
  return assign_parsed(time, parse_time_spec(assignment.value, now, false), assignment);
}

KeyAssignment in_lower_case(KeyAssignment assignment) {
  assignment.value = to_lower(assignment.value);
  return assignment;
}

bool is_unlimited(const KeyAssignment& assignment) {
  return assignment.sign == 0 &&
         (assignment.value == "-1" || equals_ignoring_case(assignment.value, "UNLIMITED") ||
          equals_ignoring_case(assignment.value, "INFINITE"));
}

std::optional<int32_t> added_minutes(const KeyAssignment& assignment) {
  std::string_view text = assignment.value;
  char sign = assignment.sign;
  if (sign == 0 && (text.starts_with('+') || text.starts_with('-'))) {
    sign = text.front();
    text.remove_prefix(1);
  }
  const std::optional<uint32_t> minutes = parse_minutes(text);
  if (sign == 0 || !minutes || *minutes > INT32_MAX) return std::nullopt;
  return static_cast<int32_t>(*minutes) * (sign == '-' ? -1 : 1);
}

Failure unsupported_key(const KeyAssignment& assignment) {
  return Failure(
      Error{"Update of this parameter is not supported: " + as_typed(assignment), kUnknownKey});
}

Failure invalid_value(std::string_view key, const KeyAssignment& assignment) {
  return fail("Invalid {} value: {}", key,
              assignment.sign != 0 ? as_typed(assignment) : assignment.value);
}

}  // namespace bulkhead::api::inline changes
