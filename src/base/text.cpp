#include "base/text.h"

#include <sys/random.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "base/scanning.h"

namespace bulkhead::inline base {
namespace {

constexpr std::string_view kSpace = " \t\r\n\f\v";

char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
char upper(char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c; }

}  // namespace

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  if (text.empty()) return pieces;
  for (size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    pieces.push_back(text.substr(0, end));
  }
  return pieces;
}

std::vector<std::string_view> split_words(std::string_view text) {
  std::vector<std::string_view> words;
  for (size_t start = 0; (start = text.find_first_not_of(kSpace)) != std::string_view::npos;) {
    text.remove_prefix(start);
    words.push_back(take_until(text, kSpace));
  }
  return words;
}

std::string_view trim(std::string_view text) {
  const size_t start = text.find_first_not_of(kSpace);
  if (start == std::string_view::npos) return {};
  return text.substr(start, text.find_last_not_of(kSpace) - start + 1);
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  std::string text;
  for (const std::string& piece : pieces) {
    if (&piece != pieces.data()) text += separator;
    text += piece;
  }
  return text;
}

std::string to_lower(std::string_view text) {
  std::string result(text);
  std::transform(result.begin(), result.end(), result.begin(), lower);
  return result;
}

std::string to_upper(std::string_view text) {
  std::string result(text);
  std::transform(result.begin(), result.end(), result.begin(), upper);
  return result;
}

bool equals_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, [](char x, char y) { return lower(x) == lower(y); });
}

std::string clean_line_ends(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::string clean;
  if (text.find('\n') == std::string_view::npos) {
    clean = text;
    std::replace(clean.begin(), clean.end(), '\r', '\n');
    return clean;
  }
  clean.reserve(text.size());
  for (size_t i = 0; i < text.size(); ++i) {
    const bool ends_line = text[i] == '\r' && (i + 1 == text.size() || text[i + 1] == '\n');
    if (!ends_line) clean += text[i];
  }
  return clean;
}

bool is_plain(std::string_view text) {
  // Eight at a time: a byte below 0x20 borrows into its top bit, and 0x7F carries into it.
  constexpr uint64_t kOnes = 0x0101010101010101;
  for (uint64_t word = 0; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    std::memcpy(&word, text.data(), sizeof word);
    if (((word | (word - 0x20 * kOnes) | (word + kOnes)) & 0x80 * kOnes) != 0) return false;
  }
  return std::ranges::all_of(text, [](char each) { return each >= ' ' && each <= '~'; });
}

std::string printable(std::string_view text) {
  std::string result(text);
  if (is_plain(text)) return result;
  size_t size = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    // U+0080 to U+009F are controls too: some terminals take U+009B for "ESC [".
    const bool wide_control = byte == 0xC2 && i + 1 < text.size() &&
                              (static_cast<unsigned char>(text[i + 1]) & 0xE0) == 0x80;
    result[size++] = byte < 0x20 || byte == 0x7F || wide_control ? '?' : text[i];
    if (wide_control) ++i;
  }
  result.resize(size);
  return result;
}

std::optional<uint64_t> keyed_number(std::string_view lines, std::string_view key) {
  for (size_t at = 0; (at = lines.find(key, at)) != std::string_view::npos; at += key.size()) {
    if (at > 0 && lines[at - 1] != '\n') continue;
    const std::string_view rest = lines.substr(at + key.size());
    const size_t digits = rest.find_first_not_of(": \t");
    if (digits == 0 || digits == std::string_view::npos) continue;
    return parse_number<uint64_t>(rest.substr(digits, rest.find_first_of(kSpace, digits) - digits));
  }
  return std::nullopt;
}

std::string random_text(size_t length) {
  constexpr std::string_view kAlphabet = "abcdefghijklmnopqrstuvwxyz234567";
  std::string text(length, '\0');
  for (size_t filled = 0; filled < length;) {
    const ssize_t count = getrandom(text.data() + filled, length - filled, 0);
    if (count < 0 && errno != EINTR) std::abort();
    filled += std::max<ssize_t>(count, 0);
  }
  for (char& c : text) c = kAlphabet[static_cast<unsigned char>(c) % kAlphabet.size()];
  return text;
}

char32_t take_character(std::string_view& text) {
  const auto first = static_cast<unsigned char>(text.front());
  text.remove_prefix(1);
  if (first < 0x80) return first;
  const size_t more = first >= 0xF0 ? 3 : first >= 0xE0 ? 2 : 1;
  if (first < 0xC0 || first > 0xF4 || text.size() < more) return kReplacement;
  char32_t code = first & (0x3FU >> more);
  for (const char byte : text.substr(0, more)) {
    if ((byte & 0xC0) != 0x80) return kReplacement;
    code = code << 6 | (byte & 0x3F);
  }
  constexpr char32_t kLeast[] = {0, 0x80, 0x800, 0x10000};
  if (code < kLeast[more] || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000))
    return kReplacement;
  text.remove_prefix(more);
  return code;
}

std::string valid_utf8(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const char* start = text.data();
    const bool is_sound = take_character(text) != kReplacement;
    valid += is_sound ? std::string_view(start, text.data()) : "\uFFFD";
  }
  return valid;
}

}  // namespace bulkhead::inline base
