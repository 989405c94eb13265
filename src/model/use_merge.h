// Puts together what the nodes of one job have measured, as UsePoint describes.
#pragma once

#include "model/use_timeline.h"

namespace bulkhead::inline model {

// The result has the longer interval, and the limit of the node with the highest peak. A timeline
// without points, or one that no keeper can have made, adds nothing.
void add_node(UseTimeline& all, const UseTimeline& node);
// Memory and its limit are those of the node that is nearest to its limit.
void add_node(UseSample& all, const UseSample& node);

// For a timeline that lacks most of the job's nodes.
void forget_sums(UseTimeline& timeline);

}  // namespace bulkhead::inline model
