#pragma once

#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

inline constexpr size_t kLongestReason = 1024;

// From the agent of a node or of a login host.
void take_report(State& state, const Reported& event);

std::vector<JobId> jobs_on(const State& state, NodeIndex node);
// kNone resumes the node.
void set_drain(State& state, NodeIndex index, DrainKind kind, std::string_view reason, UserId by);
// Leaves the reason of a node that is drained already.
void drain_for_fault(State& state, NodeIndex node, std::string_view reason);
void forget_stale_attempt(State& state, NodeIndex node, AttemptId attempt);
// ResumeAfter
void resume_nodes_when_due(State& state);

}  // namespace bulkhead::control::inline controller
