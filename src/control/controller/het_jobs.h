// What ties the components of a heterogeneous job together, from the queue to their records.
#pragma once

#include <vector>

#include "control/controller/state.h"
#include "model/het_job.h"

namespace bulkhead::control::inline controller {

// The ids of those that are live, ascending. Nothing, unless `leader` is a heterogeneous job's id.
std::vector<JobId> component_ids(const State& state, JobId leader);
// Of an ordinary job, just itself.
std::vector<Job*> components_of(State& state, const Job& job);

// The leader stands for all in the queue, for as long as none of them has an obstacle.
void reconsider_het_job(State& state, const Job& component);
void dequeue_het_job(State& state, const Job& component);
// Gives the companions their nodes too, once the leader has its own. Returns all components.
std::vector<Job*> allocate_companions(State& state, Job& leader, std::vector<Placement> placements);

// After a component has been told to end, or has been taken out of the queue for good: ends the
// others, unless they can go on without it.
void spread_end(State& state, const Job& component);
// Work that was cut short on a companion's nodes was the work of the leader's script.
void pass_cut_to_leader(State& state, const Job& component);
// After the last of a component's nodes has reported: those whose records are now due, the leader
// first. Whether they run again depends on the leader's record, so those that end with it wait for
// one another.
std::vector<JobId> close_components(State& state, const Job& component);

// Whether the leader of this ended component has been requeued.
bool leader_runs_again(const State& state, const Job& ended);
// For a leader that has been requeued: adds each companion that is not live.
void bring_back_companions(State& state, const Job& ended_leader);
// For a leader whose new attempt proves needless.
void withdraw_companions(State& state, const Job& leader);

}  // namespace bulkhead::control::inline controller
