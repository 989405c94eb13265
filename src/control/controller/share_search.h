// Each node of a job or a step reports its end, so a report must not cost a walk over all shares.
#pragma once

#include <algorithm>
#include <span>
#include <string>

#include "control/sched/inventory.h"

namespace bulkhead::control::inline controller {

// Null if the node has none. Shares are in the order of the configuration, unless that has changed.
template <class Shares>
auto find_share(const Inventory& inventory, Shares& shares, const std::string& node)
    -> decltype(shares.data()) {
  const auto wanted = inventory.find_node(node);
  size_t first = 0;
  for (size_t end = shares.size(); first + 1 < end;) {
    const size_t middle = first + (end - first) / 2;
    (inventory.find_node(shares[middle].node) <= wanted ? first : end) = middle;
  }
  if (first < shares.size() && shares[first].node == node) return &shares[first];
  const auto found = std::ranges::find(shares, node, &NodeShare::node);
  return found != shares.end() ? &*found : nullptr;
}

// Like all_released(). It looks outward from the one that was released last, so in whatever order
// they come, it does not pass over the same ones again and again.
inline bool all_released_around(std::span<const NodeShare> shares, const NodeShare& last) {
  const auto middle = static_cast<size_t>(&last - shares.data());
  for (size_t distance = 0; distance <= middle || middle + distance < shares.size(); ++distance) {
    if (distance <= middle && !shares[middle - distance].released) return false;
    if (middle + distance < shares.size() && !shares[middle + distance].released) return false;
  }
  return true;
}

}  // namespace bulkhead::control::inline controller
