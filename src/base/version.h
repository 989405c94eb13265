#pragma once

#include <string_view>

namespace bulkhead::inline base {

// The Slurm release whose behaviour the commands follow. Tools parse it from --version.
inline constexpr std::string_view kSlurmVersion = "25.05.0";

std::string_view bulkhead_version();

}  // namespace bulkhead::inline base
