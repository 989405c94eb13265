#include "front/cli/control/prompt.h"

#include <cstdio>

#include "front/console/console.h"

namespace bulkhead::front::inline cli {

Result<std::optional<std::string>> prompt_for_line(std::string_view prompt) {
  print(prompt);
  flush_output();
  std::string line;
  for (int byte = 0; (byte = getchar()) != '\n'; line += static_cast<char>(byte)) {
    if (byte == EOF) return line.empty() ? std::nullopt : std::optional(line);
    if (line.size() == kLongestInputLine)
      return fail("An input line is longer than {} bytes", kLongestInputLine);
  }
  return line;
}

Result<std::vector<std::string>> split_quoted(std::string_view line) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (const char letter : line) {
    if (quote == 0 && (letter == ' ' || letter == '\t' || letter == '\r')) {
      in_word = false;
      continue;
    }
    if (!in_word) words.emplace_back();
    in_word = true;
    if (quote == 0 ? letter == '"' || letter == '\'' : letter == quote) {
      quote = quote == 0 ? letter : '\0';
    } else {
      words.back() += letter;
    }
  }
  if (quote != 0) return fail("The quote {} is not closed in: {}", quote, line);
  return words;
}

}  // namespace bulkhead::front::inline cli
