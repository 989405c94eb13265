#include "front/web/rest/json_members.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>
#include <stdexcept>

#include "base/text.h"

namespace bulkhead::front::inline web {
namespace {

using Given = nlohmann::json;

constexpr int kDeepestJson = 8;
constexpr size_t kMostJsonContainers = 256;
constexpr size_t kMostJsonValues = 100'000;
constexpr size_t kLongestJsonComplaint = 300;

Result<Given> parse_body(std::string_view body) {
  size_t containers = 0;
  size_t values = 0;
  const auto keep_within_bounds = [&](int depth, Given::parse_event_t event, Given&) {
    using Event = Given::parse_event_t;
    containers += event == Event::object_start || event == Event::array_start ? 1 : 0;
    values += event == Event::value ? 1 : 0;
    if (depth <= kDeepestJson && containers <= kMostJsonContainers && values <= kMostJsonValues)
      return true;
    throw std::length_error(format("it may have {} levels, {} lists and objects, and {} values",
                                   kDeepestJson, kMostJsonContainers, kMostJsonValues));
  };
  try {
    Given given = Given::parse(body, keep_within_bounds);
    if (given.is_object()) return given;
    return fail("the body must be a JSON object");
  } catch (const std::length_error& error) {
    return fail("the body's JSON is too large: {}", error.what());
  } catch (const Given::exception& error) {
    const std::string_view why = error.what();
    return fail("the body is not JSON: {}", why.substr(why.find(' ') + 1, kLongestJsonComplaint));
  }
}

bool is_given_amount(const Given& value) {
  return value.is_object() && !value.empty() &&
         value.size() == value.count("set") + value.count("infinite") + value.count("number");
}

Result<std::optional<std::string>> word_of(const std::string& name, const Given& value) {
  if (value.is_null()) return std::nullopt;
  if (is_given_amount(value)) {
    if (value.value("infinite", Given()) == true) return "INFINITE";
    if (value.value("set", Given()) == false || !value.contains("number")) return std::nullopt;
    return word_of(name, value["number"]);
  }
  if (value.is_structured()) return fail("{}: expected a text, a number, true or false", name);
  if (value.is_number_float() && std::trunc(value.get<double>()) == value.get<double>())
    return format("{:.0f}", value.get<double>());
  std::string word = value.is_string() ? value.get<std::string>() : value.dump();
  if (word.find('\0') != word.npos) return fail("{}: a NUL character is not allowed", name);
  return word;
}

Result<> add_member(JsonMembers& members, const std::string& name, const Given& value) {
  MemberWords words;
  if (value.is_structured() && (!is_given_amount(value) || name == "environment")) {
    for (const auto& item : value.items()) {
      BH_LET(const auto word, word_of(name, item.value()));
      if (!word) continue;
      if (value.is_object() && item.key().find_first_of(std::string_view("=\0", 2)) != name.npos)
        return fail("{}: a name may hold no \"=\" and no NUL character", name);
      words.push_back(value.is_object() ? item.key() + '=' + *word : *word);
    }
  } else {
    BH_LET(auto word, word_of(name, value));
    if (!word) return {};
    words.push_back(std::move(*word));
  }
  if (members.emplace(name, words).first->second != words)
    return fail("{} is given twice, with different values", name);
  return {};
}

Result<> add_job_members(JsonMembers& members, const std::string& name, const Given& job,
                         size_t component) {
  if (job.is_null() || (job.is_array() && job.size() <= component)) return {};
  const Given& only = job.is_array() ? job[component] : job;
  if (!only.is_object()) return fail("{}: expected an object", name);
  for (const auto& item : only.items()) BH_TRY(add_member(members, item.key(), item.value()));
  return {};
}

// Without a component, "job" is a member like any other.
Result<JsonMembers> members_of(const Given& given, std::optional<size_t> component) {
  JsonMembers members;
  for (const auto& item : given.items()) {
    const bool is_job = component && (item.key() == "job" || item.key() == "jobs");
    BH_TRY(is_job ? add_job_members(members, item.key(), item.value(), *component)
                  : add_member(members, item.key(), item.value()));
  }
  return members;
}

}  // namespace

Result<JsonMembers> read_json_members(std::string_view body) {
  BH_LET(const Given given, parse_body(body));
  return members_of(given, std::nullopt);
}
Result<std::vector<JsonMembers>> read_component_members(std::string_view body) {
  BH_LET(const Given given, parse_body(body));
  size_t count = 1;
  for (const char* name : {"job", "jobs"}) {
    if (given.contains(name) && given[name].is_array()) count = std::max(count, given[name].size());
  }
  std::vector<JsonMembers> components(count);
  for (size_t i = 0; i < count; ++i) {
    BH_LET(components[i], members_of(given, i));
    if (i > 0) components[i].erase("script");  // only the first runs it
  }
  return components;
}

Result<JsonMembers> read_job_members(std::string_view body) {
  BH_LET(std::vector<JsonMembers> components, read_component_members(body));
  if (components.size() > 1) return fail("expected one job, not a list");
  return std::move(components.front());
}

MemberWords take_member(JsonMembers& members, std::string_view name) {
  const auto found = members.find(name);
  return found != members.end() ? std::move(members.extract(found).mapped()) : MemberWords();
}

std::string take_joined(JsonMembers& members, std::string_view name) {
  return join(take_member(members, name), ",");
}

}  // namespace bulkhead::front::inline web
