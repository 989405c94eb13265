// Work on a few tasks of a large array, at a cost that does not grow with the array.
#pragma once

#include "model/index_set.h"

namespace bulkhead::inline model {

bool share_a_task(const IndexSet& a, const IndexSet& b);
// Removes from `from` those of `wanted` that it has, and returns them.
IndexSet take_tasks(IndexSet& from, const IndexSet& wanted);

}  // namespace bulkhead::inline model
