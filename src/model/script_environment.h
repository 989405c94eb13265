// What the site's prologs and epilogs are told about a job, on the nodes and at the controller.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/job.h"

namespace bulkhead::inline model {

// NAME=VALUE entries. The job must have started. The last two are for an epilog.
std::vector<std::string> script_variables(const Job& job, std::string_view cluster,
                                          const Outcome* outcome, uint32_t highest_step_exit);

}  // namespace bulkhead::inline model
