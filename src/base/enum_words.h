// An enum that is shown, stored or sent as a word has one table, which its words_of() returns.
#pragma once

#include <optional>
#include <string_view>

namespace bulkhead::inline base {

template <class Enum>
struct EnumWord {
  Enum value;
  std::string_view word;
};

template <class Enum>
concept HasWords = requires(Enum value) {
  words_of(value);
};

template <HasWords Enum>
constexpr std::string_view word_for(Enum value) {
  for (const auto& row : words_of(value)) {
    if (row.value == value) return row.word;
  }
  return {};
}

template <HasWords Enum>
constexpr std::optional<Enum> from_word(std::string_view word) {
  for (const auto& row : words_of(Enum{})) {
    if (row.word == word) return row.value;
  }
  return std::nullopt;
}

}  // namespace bulkhead::inline base
