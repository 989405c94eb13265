// Jobs that give way: suspended by an operator, or preempted by another job.
#pragma once

#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

// `in_favour_of` is 0 for an operator's suspension.
void suspend_job(State& state, Job& job, JobId in_favour_of);
// At once if its CPUs are free, and else as soon as they are.
void resume_job(State& state, Job& job);
void resume_yielding_jobs(State& state);

void preempt_job(State& state, Victim victim, JobId in_favour_of);

}  // namespace bulkhead::control::inline controller
