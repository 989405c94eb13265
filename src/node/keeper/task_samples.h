// The samples of all of a job's tasks on this node, as text from the child that takes them.
#pragma once

#include <string>
#include <string_view>

#include "node/keeper/step_signals.h"

namespace bulkhead::node::inline keeper {

// A process can stall these two.
std::string sample_tasks(const StepRun& run, const Compartment& compartment);
std::string sample_tasks(const StepTable& runs, const Compartment& compartment);
// Leaves out steps that have closed since.
void take_task_samples(StepTable& runs, std::string_view samples);

}  // namespace bulkhead::node::inline keeper
