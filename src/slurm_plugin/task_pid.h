#pragma once

#include <sys/types.h>

#include <optional>

namespace bulkhead {

// Our number for the task that its slurmstepd knows as `number`. They differ where slurmstepd is in
// the job's PID namespace, as under namespace/linux.
std::optional<pid_t> find_slurm_task(pid_t stepd, pid_t number);

}  // namespace bulkhead
