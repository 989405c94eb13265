#pragma once

#include <string>

namespace bulkhead::front::inline manage {

// `bulkhead check`: prints what a configuration describes, and how far each key is supported.
// Returns the exit status.
int run_check(const std::string& path, bool json);

}  // namespace bulkhead::front::inline manage
