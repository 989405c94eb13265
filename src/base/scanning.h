// Takes pieces off the front of a text.
#pragma once

#include <charconv>
#include <cstdint>
#include <string_view>

namespace bulkhead::inline base {

inline bool take_prefix(std::string_view& text, std::string_view wanted) {
  if (!text.starts_with(wanted)) return false;
  text.remove_prefix(wanted.size());
  return true;
}

inline bool take_number(std::string_view& text, uint32_t& value, uint32_t most = UINT32_MAX) {
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  text.remove_prefix(stop - text.data());
  return error == std::errc() && value <= most;
}

// Up to the first of `stops`, which stays.
inline std::string_view take_until(std::string_view& text, std::string_view stops) {
  const std::string_view taken = text.substr(0, text.find_first_of(stops));
  text.remove_prefix(taken.size());
  return taken;
}

// Up to the separator, which goes too.
inline std::string_view take_piece(std::string_view& text, std::string_view separator) {
  const std::string_view piece = take_until(text, separator);
  take_prefix(text, separator);
  return piece;
}

}  // namespace bulkhead::inline base
