#include "api/views/node_row.h"

namespace bulkhead::api::inline views {

UseTally tally_cpus(const NodeRow& row) {
  UseTally tally;
  for (const ListedNode* node : row.nodes) {
    const uint32_t allocated = std::min(node->allocated_cpus, node->spec.cpus);
    tally.allocated += allocated;
    if (takes_jobs(*node)) tally.idle += node->spec.cpus - allocated;
    tally.total += node->spec.cpus;
  }
  return tally;
}

UseTally tally_nodes(const NodeRow& row) {
  UseTally tally{.total = row.nodes.size()};
  for (const ListedNode* node : row.nodes) {
    if (node->allocated_cpus != 0) {
      ++tally.allocated;
    } else if (takes_jobs(*node)) {
      ++tally.idle;
    }
  }
  return tally;
}

std::optional<Extent> load_extent(const NodeRow& row) {
  return extent_of(row, [](const ListedNode& node) -> std::optional<uint64_t> {
    if (!node.readings) return std::nullopt;
    return nearest_whole(node.readings->load * 100);
  });
}

std::optional<Extent> free_memory_extent(const NodeRow& row) {
  return extent_of(row, [](const ListedNode& node) {
    return node.readings ? std::optional(node.readings->free_memory_mb) : std::nullopt;
  });
}

}  // namespace bulkhead::api::inline views
