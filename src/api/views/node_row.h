// Nodes that share a line of sinfo.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "api/views/listed_nodes.h"

namespace bulkhead::api::inline views {

struct NodeRow {
  const ListedCluster* cluster = nullptr;
  const Partition* partition = nullptr;  // null in "scontrol show node"
  std::vector<const ListedNode*> nodes;  // into `cluster`, in its order; may be empty
};

struct UseTally {
  uint64_t allocated = 0;
  uint64_t idle = 0;
  uint64_t total = 0;

  uint64_t other() const { return total - allocated - idle; }
};

UseTally tally_cpus(const NodeRow& row);
UseTally tally_nodes(const NodeRow& row);

struct Extent {
  uint64_t least = 0;
  uint64_t most = 0;
};

// Over the nodes of a line. Nothing if it has none, or none with readings.
std::optional<Extent> load_extent(const NodeRow& row);  // in hundredths
std::optional<Extent> free_memory_extent(const NodeRow& row);

template <class Measure>
std::optional<Extent> extent_of(const NodeRow& row, Measure measure) {
  std::optional<Extent> extent;
  for (const ListedNode* node : row.nodes) {
    const std::optional<uint64_t> amount = measure(*node);
    if (!amount) continue;
    const Extent before = extent.value_or(Extent{*amount, *amount});
    extent = {std::min(before.least, *amount), std::max(before.most, *amount)};
  }
  return extent;
}

template <auto amount>
Extent spec_extent(const NodeRow& row) {
  return extent_of(row, [](const ListedNode& node) { return node.spec.*amount; })
      .value_or(Extent());
}

}  // namespace bulkhead::api::inline views
