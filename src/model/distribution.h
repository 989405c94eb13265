// --distribution: which of a step's tasks run on which node, and in what order they take its CPUs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/job.h"

namespace bulkhead::inline model {

enum class Dealing : uint8_t { kDefault, kBlock, kCyclic, kFullyCyclic, kPlane, kArbitrary };
inline constexpr EnumWord<Dealing> kDealingWords[] = {
    {Dealing::kDefault, "*"},     {Dealing::kBlock, "block"},
    {Dealing::kCyclic, "cyclic"}, {Dealing::kFullyCyclic, "fcyclic"},
    {Dealing::kPlane, "plane"},   {Dealing::kArbitrary, "arbitrary"},
};
constexpr auto& words_of(Dealing) { return kDealingWords; }

struct Distribution {
  Dealing nodes = Dealing::kDefault;
  Dealing sockets = Dealing::kDefault;
  Dealing cores = Dealing::kDefault;
  uint32_t plane_size = 0;    // 0 with kPlane: still to be given
  std::optional<bool> packs;  // fills each node before the next is used
  bool operator==(const Distribution&) const = default;
};

// "cyclic", "block:cyclic", "*:fcyclic,Pack", "plane=4" or "arbitrary". Empty is the default.
std::optional<Distribution> parse_distribution(std::string_view text);
std::string to_string(const Distribution& distribution);

// Never kDefault: that is called cyclic where each node has one task.
Dealing dealing_over_nodes(const Step& step);
// The numbers of the tasks on each of the step's nodes, ascending.
std::vector<std::vector<uint32_t>> tasks_by_node(const Step& step);

}  // namespace bulkhead::inline model
