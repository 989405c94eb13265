#include "model/tres_weights.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>

#include "model/lists.h"
#include "model/scanning.h"

namespace bulkhead::inline model {
namespace {

constexpr double kLargestWeight = 1e12;
constexpr std::array<std::string_view, 7> kUncountedKinds{"bb", "billing", "energy", "fs",
                                                          "ic", "pages",   "vmem"};

std::string_view without_spaces(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

// "0.25G" is a quarter for each gigabyte. Memory is counted in megabytes, and all else in ones.
std::optional<double> parse_weight(std::string_view text, bool is_memory) {
  constexpr std::string_view kUnits = "KkMmGgTtPp";
  const size_t unit = text.empty() ? text.npos : kUnits.find(text.back());
  if (unit != text.npos) text.remove_suffix(1);
  double number = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || stop != text.data() + text.size() ||
      !(std::abs(number) <= kLargestWeight)) {
    return std::nullopt;
  }
  if (unit == text.npos) return number;
  return std::ldexp(number, -10 * (static_cast<int>(unit / 2) + (is_memory ? -1 : 1)));
}

}  // namespace

tl::expected<WeightList, std::string> parse_tres_weights(std::string_view text) {
  WeightList list;
  while (!text.empty()) {
    std::string_view item = take_piece(text, ",");
    const std::string name(without_spaces(take_piece(item, "=")));
    std::string kind = name.substr(0, name.find('/'));
    for (char& letter : kind) letter = static_cast<char>(tolower(static_cast<uint8_t>(letter)));
    const std::string rest = name.substr(kind.size());
    const std::optional<double> weight = parse_weight(without_spaces(item), kind == "mem");
    if (!weight) return tl::unexpected<std::string>("expected NAME=NUMBER");
    if (rest.empty() ? kind == "cpu" || kind == "mem" || kind == "node"
                     : rest.size() > 1 && (kind == "gres" || kind == "license")) {
      list.weights.push_back({kind + rest, *weight});
    } else if (holds(kUncountedKinds, kind)) {
      list.uncounted.push_back(name);
    } else {
      return tl::unexpected("expected CPU, Mem, Node, GRES/NAME or License/NAME, not " + name);
    }
  }
  return list;
}

}  // namespace bulkhead::inline model
