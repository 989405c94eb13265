// A running job gives nodes back.
#pragma once

#include <string>
#include <vector>

#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

inline bool shrinks(const JobEdits& edits) {
  return edits.kept_node_count || !edits.kept_nodes.empty();
}

// Whether the job keeps each of its shares.
Decision<std::vector<bool>> choose_kept_shares(const Job& job, const JobEdits& edits);
// From now on the others count against no limit and cost nothing. No other job gets them until
// their nodes have cleared up.
void shrink_job(State& state, Job& job, const std::vector<bool>& kept);

// The share of that node, if the current attempt has given it back and it is not yet clear.
NodeShare* returned_share(State& state, AttemptId attempt, const std::string& node);
void order_return(State& state, const Job& job, const std::string& node);
// The node has reported, or never will. The job may leave the table.
void end_returned_share(State& state, Job& job, NodeShare& share);

}  // namespace bulkhead::control::inline controller
