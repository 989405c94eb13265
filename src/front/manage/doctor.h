// Finds out, by building a compartment, which guarantees hold on this machine.
#pragma once

#include "base/result.h"
#include "model/cluster.h"

namespace bulkhead::front::inline manage {

// `bulkhead doctor`. The status is 0 even if guarantees are missing.
Result<int> run_doctor(bool json);
// One line on standard error, if a job of this user's cluster could harm the machine.
void warn_of_missing_guarantees(const ContainmentPolicy& policy);

}  // namespace bulkhead::front::inline manage
