#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bulkhead::inline base {

// NAME=VALUE entries, as execve takes them.
using Environment = std::vector<std::string>;

Environment current_environment();
// A variable of this process.
std::optional<std::string> get_variable(const char* name);

std::string_view variable_name(std::string_view entry);
std::optional<std::string_view> find_variable(const Environment& environment,
                                              std::string_view name);
void set_variable(Environment& environment, std::string_view name, std::string_view value);
void unset_variable(Environment& environment, std::string_view name);

// One string with a null byte between entries, to store it and pass it on.
std::string pack_environment(const Environment& environment);
Environment unpack_environment(std::string_view bytes);

// Pointers into `strings` with a null at the end, for argv and envp.
std::vector<char*> c_strings(const std::vector<std::string>& strings);

}  // namespace bulkhead::inline base
