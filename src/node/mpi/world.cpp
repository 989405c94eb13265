#include "node/mpi/world.h"

#include "base/format.h"

namespace bulkhead::node::inline mpi {
namespace {

struct MappingBlock {
  uint32_t first_node = 0;
  uint32_t nodes = 1;
  uint32_t ranks = 1;
};

// The length of the shortest start of `items` that gives all of them when it is repeated.
size_t shortest_period(const std::vector<uint32_t>& items) {
  std::vector<size_t> border(items.size());
  for (size_t i = 1; i < items.size(); ++i) {
    size_t length = border[i - 1];
    while (length > 0 && items[i] != items[length]) length = border[length - 1];
    border[i] = length + (items[i] == items[length] ? 1 : 0);
  }
  return items.empty() ? 0 : items.size() - border.back();
}

std::string as_blocks(const std::vector<uint32_t>& nodes) {
  std::vector<MappingBlock> blocks;
  for (size_t first = 0, end = 0; first < nodes.size(); first = end) {
    while (end < nodes.size() && nodes[end] == nodes[first]) ++end;
    const auto ranks = static_cast<uint32_t>(end - first);
    if (!blocks.empty() && blocks.back().ranks == ranks &&
        blocks.back().first_node + blocks.back().nodes == nodes[first]) {
      ++blocks.back().nodes;
    } else {
      blocks.push_back({nodes[first], 1, ranks});
    }
  }
  std::string text = "(vector";
  for (const MappingBlock& block : blocks)
    text += format(",({},{},{})", block.first_node, block.nodes, block.ranks);
  return text + ")";
}

}  // namespace

uint32_t count_ranks(const MpiWorld& world) {
  uint32_t count = 0;
  for (const MpiNode& node : world.nodes) count += node.ranks.size();
  return count;
}

bool is_sound(const MpiWorld& world, uint32_t own_tasks) {
  std::vector<bool> is_placed(count_ranks(world));
  for (const MpiNode& node : world.nodes) {
    for (const uint32_t rank : node.ranks) {
      if (rank >= is_placed.size() || is_placed[rank]) return false;
      is_placed[rank] = true;
    }
  }
  return world.own_node < world.nodes.size() && own_ranks(world).size() == own_tasks;
}

std::string process_mapping(const MpiWorld& world) {
  std::vector<uint32_t> nodes(count_ranks(world));
  for (uint32_t node = 0; node < world.nodes.size(); ++node) {
    for (const uint32_t rank : world.nodes[node].ranks) nodes[rank] = node;
  }
  std::string in_full = as_blocks(nodes);
  nodes.resize(shortest_period(nodes));
  std::string repeated = as_blocks(nodes);
  return repeated.size() < in_full.size() && world.nodes.size() > 1 ? repeated : in_full;
}

}  // namespace bulkhead::node::inline mpi
