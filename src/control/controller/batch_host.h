// sbatch --batch: which of a job's nodes runs its script.
#pragma once

#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

Decision<> check_batch_features(const JobSpec& spec);
// For Run::batch_host. As in Slurm, the features do not affect which nodes the job gets, and the
// first node runs the script if none has them.
std::string choose_batch_host(const State& state, const Job& started);

}  // namespace bulkhead::control::inline controller
