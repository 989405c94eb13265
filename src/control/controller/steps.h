#pragma once

#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

// A repeat gives them the step's present time limit.
void grant_to_nodes(State& state, const Step& step);
void repeat_grants(State& state, const Job& job, const std::string& node);
void open_batch_step(State& state, const Job& job);
// Returns whether this was the step's last node, which frees its resources.
bool record_step_end(State& state, Job& job, const std::string& node, const StepEnded& report);
// Gives a record to the steps of an ending job that no node has reported.
void close_steps(State& state, const Job& ended);
// Whether the node has yet to report the end of some tasks. The script does not count.
bool has_open_steps(const State& state, const Job& job, const std::string& node);
std::vector<const Step*> running_steps_of(const State& state, JobId job);

// The stages of a request for a step, which a heterogeneous one goes through with each part.

Decision<Job*> job_for_step(State& state, const Asked& asked, const CreateStep& request);
// Null, unless the request is a repeat.
const Step* find_granted(const State& state, const CreateStep& request);
// Nothing if it must wait.
Decision<std::optional<Step>> find_room_for_step(const State& state, const Job& job,
                                                 const CreateStep& request);
// The components of a job count their steps together.
StepId next_step_id(State& state, const Job& job, const CreateStep& request);
const Step& grant_step(State& state, Job& job, const CreateStep& request, Step placed);
StepGranted describe_grant(const State& state, const Step& step);

}  // namespace bulkhead::control::inline controller
