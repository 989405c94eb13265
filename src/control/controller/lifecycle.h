// A job's way from waiting to its final record.
#pragma once

#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

inline constexpr int32_t kKillSignal = 9;

// Gives the job its nodes. Nothing runs there until it is launched.
Job& allocate_job(State& state, Placement placement);
// Once PrologSlurmctld has ended well, if the site has one.
void launch_job(State& state, Job& job);
void send_launch(State& state, Job& job);
// After a change to a started job's allocation: gives it a new version, and tells its keepers.
void revise_allocation(State& state, Job& job);
// Counts a started job in the inventory and the accounts, after a restart too.
void take_resources(State& state, const Job& job);
// Of what a started job holds, and whether it runs.
void tell_accounts(State& state, const Job& job);
void watch_submitter(State& state, const Job& job);

// A waiting job leaves the table at once. A started one is told to end, and gets its outcome when
// all of its nodes have reported: see judgement.h. After a cancellation it never runs again.
void end_job(State& state, Job& job, Outcome outcome);
// The job has asked for this itself, so its script may exit before its node hears of it.
void end_own_job(State& state, Job& job, const Outcome& outcome);
// Takes a job out of the table, once it has its outcome and nothing is awaited.
void finish_job(State& state, JobId id);
// The same for one that has started, unless it must wait for its other components.
void conclude_job(State& state, const Job& job);
// For an attempt that has its outcome and is not in the table: stores it, and has the job run again
// or tells those who wait for it.
void file_ended_attempt(State& state, Job ended, bool is_requeued);
// Gives it the times that its nodes have reported, and corrects its charge by the difference.
void date_and_charge(State& state, Job& ended);

// Frees what the job holds on one node. A job that has been told to end leaves the table with its
// last share, or after EpilogSlurmctld.
void end_share(State& state, Job& job, NodeShare& share);
// Ends the job's part on a node that can no longer report it. The job may leave the table.
void lose_share(State& state, Job& job, const std::string& node, const Outcome& loss);

// The job's share of that node, if the attempt is the current one and has not ended there.
NodeShare* live_share(State& state, AttemptId attempt, const std::string& node);

}  // namespace bulkhead::control::inline controller
