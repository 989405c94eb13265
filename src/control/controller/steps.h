#pragma once

#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

// A repeat gives them the step's present time limit.
void grant_to_nodes(State& state, const Step& step);
void open_batch_step(State& state, const Job& job);
// Returns whether this was the step's last node, which frees its resources.
bool record_step_end(State& state, Job& job, const std::string& node, const StepEnded& report);
// Gives a record to the steps of an ending job that no node has reported.
void close_steps(State& state, const Job& ended);
// Whether the node has yet to report the end of some tasks. The script does not count.
bool has_open_steps(const State& state, const Job& job, const std::string& node);
std::vector<const Step*> running_steps_of(const State& state, JobId job);

}  // namespace bulkhead::control::inline controller
