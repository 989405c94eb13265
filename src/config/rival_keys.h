// Keys that set the same thing, as an old name and its successor do. In Slurm one of them wins,
// whichever comes first, and even from a DEFAULT line.
#pragma once

#include <string_view>
#include <vector>

#include "config/draft.h"
#include "config/lines.h"

namespace bulkhead::inline config {

// Notes a key that has just been applied, and reports any that now has no effect. Returns the
// earlier assignments that win over it, which must be applied again.
std::vector<Assignment> settle_rivals(Draft& draft, std::string_view key, const RivalUse& use);

}  // namespace bulkhead::inline config
