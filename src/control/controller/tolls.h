// Counts what happens to jobs, for Diagnostics::tolls.
#pragma once

#include <string>
#include <vector>

#include "model/replies.h"

namespace bulkhead {

void toll_ending(Diagnostics& counts, const Job& ended);
// Does nothing unless it was killed for memory.
void toll_step(Diagnostics& counts, const std::string& node, const Outcome& outcome);
void toll_leftovers(Diagnostics& counts, const std::string& node,
                    const std::vector<Leftover>& left);

}  // namespace bulkhead
