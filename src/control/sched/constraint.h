// --constraint: features joined by "&" (or ",") and "|", from left to right as Slurm does, with
// parentheses. A term joined by "&" may also be "a*2" (at least two of the nodes have a), "[a|b]"
// (all have a, or all have b) or "[a*2&b*1]" (two have a, and another has b).
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bulkhead::control::inline sched {

struct FeatureCount {
  std::string expression;
  uint32_t nodes = 0;
  bool on_own_nodes = false;  // which count for no other term
};

// Its expressions have neither counts nor brackets.
struct Constraint {
  std::vector<std::string> alternatives;  // all nodes meet the same one of these
  std::vector<FeatureCount> counts;

  static std::optional<Constraint> parse(std::string_view text);
};

// An empty expression holds.
bool satisfies(std::string_view expression, const std::vector<std::string>& features);
std::vector<std::string_view> features_in(std::string_view text);

}  // namespace bulkhead::control::inline sched
