// A job's way from waiting to its final record.
#pragma once

#include "controller/state.h"

namespace bulkhead {

inline constexpr int32_t kKillSignal = 9;

void start_job(State& state, Placement placement);
// Counts a started job in the inventory and the accounts, after a restart too.
void take_resources(State& state, const Job& job);
// Of what a started job holds, and whether it runs.
void tell_accounts(State& state, const Job& job);
void watch_submitter(State& state, const Job& job);

// Decides how a job ends. A waiting job leaves the table at once, a started one when all of its
// nodes have reported. The first decision stands, except that a cancellation stops a requeue.
void end_job(State& state, Job& job, Outcome outcome);
Outcome preempted();

// Ends the job's part on a node that can no longer report it. The job may leave the table.
void lose_share(State& state, Job& job, const std::string& node, std::string explanation);

// The job's share of that node, if the attempt is the current one and has not ended there.
NodeShare* live_share(State& state, AttemptId attempt, const std::string& node);

}  // namespace bulkhead
