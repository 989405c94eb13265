// Resource limits by the names that Slurm gives them, such as NOFILE.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace bulkhead::inline base {

// The RLIMIT_* that a job can take over from its submitter.
std::vector<uint32_t> all_rlimits();
std::vector<uint32_t> rlimits_other_than(const std::vector<uint32_t>& resources);
// "ALL", "NONE" or "STACK,NOFILE"
Result<std::vector<uint32_t>> parse_rlimits(std::string_view text);
std::string format_rlimits(const std::vector<uint32_t>& resources);

// Raises this process's soft limit on open files, which is usually 1024, to the hard one.
void allow_many_descriptors();

}  // namespace bulkhead::inline base
