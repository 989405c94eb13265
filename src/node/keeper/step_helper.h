// The first process of an srun step. It runs as the user inside the compartment, starts the tasks,
// moves their streams, and is their subreaper. It talks to srun directly, so the step goes on
// through a restart of the agent.
#pragma once

#include "node/keeper/setting.h"
#include "node/keeper/task_meter.h"

namespace bulkhead::node::inline keeper {

struct StepLaunch {
  const Step& step;
  const AttachStep& request;
  // From srun.
  int control;
  int input;
  int output;
  int errors;
  int report;                 // a socket to the keeper, which passes viewers in on it
  std::span<TaskSlot> slots;  // empty if there is one task
};

[[noreturn]] void run_step_helper(const JobSetting& setting, const StepLaunch& launch);

}  // namespace bulkhead::node::inline keeper
