#include "model/gres_list.h"

#include <charconv>
#include "model/scanning.h"

namespace bulkhead::inline model {
namespace {

std::optional<uint64_t> parse_count(std::string_view text) {
  constexpr uint64_t kLargest = uint64_t{1} << 50;  // so that sums cannot overflow
  uint64_t count = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  text.remove_prefix(stop - text.data());
  if (error != std::errc() || text.size() > 1) return std::nullopt;
  size_t shift = 0;
  if (!text.empty()) {
    const size_t unit = std::string_view("kKmMgGtT").find(text[0]);
    if (unit == text.npos) return std::nullopt;
    shift = (unit / 2 + 1) * 10;
  }
  return count <= kLargest >> shift ? std::optional(count << shift) : std::nullopt;
}

std::optional<Counted> parse_gres(std::string_view text) {
  if (text.starts_with("gres/") || text.starts_with("gres:")) text.remove_prefix(5);
  Counted gres;
  if (const size_t colon = text.rfind(':'); colon != text.npos) {
    if (const auto count = parse_count(text.substr(colon + 1))) {
      gres.count = *count;
      text = text.substr(0, colon);
    }
  }
  const size_t colon = text.find(':');
  gres.name = text.substr(0, colon);
  if (colon != text.npos) gres.type = text.substr(colon + 1);
  const bool bad_type =
      gres.type.empty() || gres.type[0] == '-' || gres.type.find(':') != text.npos;
  if (gres.name.empty() || (colon != text.npos && bad_type)) return std::nullopt;
  return gres;
}

}  // namespace

std::optional<std::vector<Counted>> parse_gres_list(std::string_view text) {
  std::vector<Counted> list;
  while (!text.empty()) {
    auto gres = parse_gres(take_piece(text, ","));
    if (!gres) return std::nullopt;
    list.push_back(std::move(*gres));
  }
  return list;
}

}  // namespace bulkhead::inline model
