// What srun -v says as it starts a step. Wrappers learn the job's and the step's id from it.
#pragma once

#include "model/replies.h"

namespace bulkhead::front::inline cli {

void announce_launch(const StepGranted& granted);

}  // namespace bulkhead::front::inline cli
