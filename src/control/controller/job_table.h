// Keeps the indexes in step with the live jobs.
#pragma once

#include <functional>

#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

// Enters a job without marking it changed.
Job& restore_job(State& state, Job job);
Job& add_job(State& state, Job job);
Job remove_job(State& state, JobId id);
// The one way to change what the indexes depend on: state, hold, dependencies or spec. `edit`
// gets the job with all of its spec, and must leave it so.
void edit_job(State& state, Job& job, const std::function<void(Job&)>& edit);
JobSpec& own_spec(Job& job);

Namesake namesake_of(UserId uid, const std::string& name, JobId order);
// See Backlog::effort.
uint64_t effort_of_changing(const Job& job);

// Gives some of a waiting array record's tasks a record of their own. If they are all of its
// tasks, that is the record itself.
Job& split_off(State& state, Job& record, const IndexSet& tasks);
Job& split_first_task(State& state, Job& record);

// Puts a waiting job into the queue or takes it out, as its situation now demands.
void reconsider(State& state, Job& job);
// After the number of its started tasks has changed. Records that its throttle now lets in go by
// way of the backlog, one with each call of queue_next_throttled_record().
void reconsider_array(State& state, JobId array);
void queue_next_throttled_record(State& state);
// It waits, and nothing but the scheduler keeps it from starting.
bool is_eligible(const State& state, const Job& job);
WaitReason wait_reason(const State& state, const Job& job);

}  // namespace bulkhead::control::inline controller
