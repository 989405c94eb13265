// Takes pieces off the front of a text.
#pragma once

#include <charconv>
#include <cstdint>
#include <string_view>

namespace bulkhead {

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

}  // namespace bulkhead
