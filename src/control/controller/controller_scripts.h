// PrologSlurmctld and EpilogSlurmctld: the job's record says which of them it waits for, and the
// server runs them.
#pragma once

#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

// Each returns false if the site has no such script.
bool start_controller_prolog(State& state, Job& job);
bool start_controller_epilog(State& state, Job& job);
// For a job that has ended before its prolog.
void call_off_controller_prolog(State& state, Job& job);
// Once no component waits for its prolog, and none is suspended.
void launch_if_ready(State& state, const Job& job);
// After a restart.
void repeat_controller_script(State& state, const Job& job);
void take_script_result(State& state, const ScriptEnded& ended);

}  // namespace bulkhead::control::inline controller
