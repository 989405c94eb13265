// Which nodes sinfo shows, and which of them share a line.
#pragma once

#include "front/cli/listing/fields.h"

namespace bulkhead::front::inline cli {

struct NodeChoice {
  std::vector<std::string> partitions;  // in each list, empty is all
  std::vector<std::string> nodes;
  std::vector<std::string> states;
  bool with_hidden = false;
  bool with_future = false;
  bool only_with_reason = false;
  std::optional<bool> responding;
  bool line_per_node = false;
  bool exact = false;
};

// Nodes share a line if the table would say the same of them.
std::vector<api::NodeRow> group_nodes(const api::ListedCluster& cluster, const NodeChoice& choice,
                                      const Table<api::NodeRow>& table);

}  // namespace bulkhead::front::inline cli
