// The configuration as other hosts fetch it, where every user can read it.
#pragma once

#include <string>

#include "config/lines.h"

namespace bulkhead::inline config {

// The line again, less its secrets. Empty if nothing is left.
std::string write_without_secrets(const ConfigLine& line);

}  // namespace bulkhead::inline config
