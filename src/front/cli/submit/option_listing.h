// What -v says of a command's options.
#pragma once

#include <vector>

#include "api/submit/option_draft.h"

namespace bulkhead::front::inline cli {

// Slurm's table, which wrappers read. A second -v adds where each option came from, and what the
// job takes over from this process.
void list_options(const api::JobOptions& options, const std::vector<api::GivenOption>& given);

}  // namespace bulkhead::front::inline cli
