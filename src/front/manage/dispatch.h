// Which function each subcommand of `bulkhead` calls.
#pragma once

#include "front/manage/options.h"

namespace bulkhead {

// Returns the exit status.
Result<int> dispatch_subcommand(const Arguments& arguments);

}  // namespace bulkhead
