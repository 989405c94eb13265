#pragma once

#include "control/controller/state.h"

namespace bulkhead {

// From the agent of a node or of a login host.
void take_report(State& state, const Reported& event);

std::vector<JobId> jobs_on(const State& state, NodeIndex node);
// One that a launch fault has caused ends by itself, and gives way to any other reason.
bool has_lasting_drain(const NodeRecord& record);
void set_drained(State& state, NodeIndex index, bool drained, std::string_view reason, UserId by);
// Leaves the reason of a node that is drained already.
void drain_for_fault(State& state, NodeIndex node, std::string_view reason);
void forget_stale_attempt(State& state, NodeIndex node, AttemptId attempt);

}  // namespace bulkhead
