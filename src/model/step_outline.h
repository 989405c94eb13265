// Each node of a step gets its grant. So that the bytes do not grow with the square of the nodes, a
// wide step travels in outline: one share for each run of nodes with the same number of tasks,
// named by their host list, and after those the receiver's own.
#pragma once

#include <optional>

#include "model/job.h"

namespace bulkhead::inline model {

// Without a receiver's share. Nothing for a step that would be hardly smaller.
std::optional<Step> outline_of(const Step& whole);
Step outline_for(Step outline, const NodeShare& receiver);

// Gives a step in outline a share for each node again. Those of other nodes than the receiver have
// only a name and a number of tasks. False if the outline is malformed.
bool fill_in_outline(Step& step);

}  // namespace bulkhead::inline model
