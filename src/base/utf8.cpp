#include "base/utf8.h"

namespace bulkhead::inline base {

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
