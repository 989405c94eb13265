#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bulkhead::inline base {

// Keeps empty pieces, but an empty text has none.
std::vector<std::string_view> split(std::string_view text, char separator);
std::vector<std::string_view> split_words(std::string_view text);
std::string_view trim(std::string_view text);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);
bool equals_ignoring_case(std::string_view a, std::string_view b);

// Drops a UTF-8 byte order mark and turns CRLF, or CR in a text that has no LF, into LF.
std::string clean_line_ends(std::string_view text);
// Replaces control characters by "?", so that a user's text cannot drive a terminal or forge a
// line.
std::string printable(std::string_view text);
// Printable ASCII, which printable() leaves as it is.
bool is_plain(std::string_view text);

// The whole text must be one number that fits: decimal, unless a base is given.
template <class Number, class... Base>
std::optional<Number> parse_number(std::string_view text, Base... base) {
  Number value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value, base...);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

// The number after `key` in lines such as "MemFree:  12 kB" or "oom_kill 3".
std::optional<uint64_t> keyed_number(std::string_view lines, std::string_view key);

// Lower-case letters and digits from the kernel's random source.
std::string random_text(size_t length);

inline constexpr char32_t kReplacement = 0xFFFD;

// Takes one character off the text, or one byte if it begins none, which gives kReplacement.
char32_t take_character(std::string_view& text);
std::string valid_utf8(std::string_view text);

}  // namespace bulkhead::inline base
