#include "base/environment.h"

#include <unistd.h>

#include <cstdlib>

#include "base/text.h"

namespace bulkhead::inline base {
namespace {

bool defines(std::string_view entry, std::string_view name) {
  return entry.size() > name.size() && entry[name.size()] == '=' && entry.starts_with(name);
}

}  // namespace

Environment current_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) environment.emplace_back(*entry);
  return environment;
}

std::optional<std::string> get_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

std::string_view variable_name(std::string_view entry) { return entry.substr(0, entry.find('=')); }

std::optional<std::string_view> find_variable(const Environment& environment,
                                              std::string_view name) {
  for (const std::string_view entry : environment) {
    if (defines(entry, name)) return entry.substr(name.size() + 1);
  }
  return std::nullopt;
}

void set_variable(Environment& environment, std::string_view name, std::string_view value) {
  std::string entry = std::string(name).append("=").append(value);
  unset_variable(environment, name);
  environment.push_back(std::move(entry));
}

void unset_variable(Environment& environment, std::string_view name) {
  std::erase_if(environment, [&](const std::string& entry) { return defines(entry, name); });
}

std::string pack_environment(const Environment& environment) {
  return join(environment, std::string_view("\0", 1));
}

Environment unpack_environment(std::string_view bytes) {
  const std::vector<std::string_view> entries = split(bytes, '\0');
  return {entries.begin(), entries.end()};
}

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace bulkhead::inline base
