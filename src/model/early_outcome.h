#pragma once

#include "model/ids.h"

namespace bulkhead::inline model {

// A StepEnded for this step has the outcome of the whole job. A node sends it before an Epilog, so
// that nothing which happens meanwhile changes how a finished job is recorded.
inline constexpr StepId kWholeJob = 0xFFFFFFFA;

}  // namespace bulkhead::inline model
