// A file that only takes up room. When the disk fills, dropping it lets exits and cancellations
// commit; new jobs are refused until it can be put back.
#pragma once

#include <string>

#include "base/result.h"

namespace bulkhead {

Result<> restore_ballast(const std::string& directory);
// False if it was gone already.
bool drop_ballast(const std::string& directory);

}  // namespace bulkhead
