#pragma once

#include <string>
#include <string_view>

namespace bulkhead::inline base {

inline constexpr char32_t kReplacement = 0xFFFD;

// Takes one character off the text, or one byte if it begins none, which gives kReplacement.
char32_t take_character(std::string_view& text);
std::string valid_utf8(std::string_view text);

}  // namespace bulkhead::inline base
