#pragma once

#include <string>

#include "base/result.h"

namespace bulkhead::front::inline manage {

// `bulkhead check`: prints what a configuration describes, and how far each key is supported.
Result<int> run_check(const std::string& path, bool json);

}  // namespace bulkhead::front::inline manage
