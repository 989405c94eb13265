// Counts what happens to jobs, for Diagnostics.
#pragma once

#include <string>
#include <vector>

#include "model/replies.h"

namespace bulkhead::control::inline controller {

void count_attempt(Diagnostics& counts, const Job& ended);
// For its last attempt.
void count_job(Diagnostics& counts, const Job& ended);
// Does nothing unless the step was killed for memory.
void count_memory_kill(Diagnostics& counts, const std::string& node, const Outcome& of_step);
void count_leftovers(Diagnostics& counts, const std::string& node,
                     const std::vector<Leftover>& left);

}  // namespace bulkhead::control::inline controller
