// Nodes that share a line of sinfo.
#pragma once

#include <string>
#include <vector>

#include "cli/listing/cells.h"
#include "model/replies.h"

namespace bulkhead {

struct NodeRow {
  const ClusterView* cluster = nullptr;
  const Partition* partition = nullptr;  // null in "scontrol show node"
  std::vector<const NodeView*> nodes;    // into `cluster`, in its order; may be empty
};

Fields<NodeRow> node_fields();

// Whether nodes that differ in this field need separate lines. Totals never part them, and
// amounts such as memory only if `exact`; otherwise the line shows the least and a "+".
bool parts_nodes(const Field<NodeRow>& field, bool exact);

// As scontrol writes it: "MIXED+DRAIN".
std::string full_node_state(const NodeView& node);
// Why it takes no jobs, or "".
std::string node_reason(const NodeView& node);
// For a name that sinfo -t takes. Nothing if Slurm has no such state.
std::optional<bool> node_is_in_state(const NodeView& node, std::string_view name);

}  // namespace bulkhead
