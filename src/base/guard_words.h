#pragma once

#include <string_view>

namespace bulkhead {

// A record names the killer only in its explanation. The controller counts by these words.
inline constexpr std::string_view kGuardKilled = "the guard killed a process";

}  // namespace bulkhead
