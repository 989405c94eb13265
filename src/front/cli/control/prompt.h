// Questions and commands on standard input.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace bulkhead::front::inline cli {

inline constexpr size_t kLongestInputLine = size_t{1} << 20;

// Prints the prompt and reads a line. Nothing at the end of the input.
Result<std::optional<std::string>> prompt_for_line(std::string_view prompt);
// Splits at spaces outside single or double quotes, and drops the quotes.
Result<std::vector<std::string>> split_quoted(std::string_view line);

}  // namespace bulkhead::front::inline cli
