// The fields that the commands can show of nodes.
#pragma once

#include "api/views/node_row.h"
#include "front/cli/listing/table.h"

namespace bulkhead {

Fields<NodeRow> node_fields();

// Whether nodes that differ in this field need separate lines. Totals never part them, and
// amounts such as memory only if `exact`; otherwise the line shows the least and a "+".
bool parts_nodes(const Field<NodeRow>& field, bool exact);

}  // namespace bulkhead
