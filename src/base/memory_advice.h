// What users are told about the memory that a job used, and should ask for.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

#include "base/units.h"

namespace bulkhead::inline base {

// What to ask for after a kill: twice the limit, or more if the job was seen to use more, as it can
// without cgroups.
inline uint64_t megabytes_after_kill(uint64_t limit_bytes, uint64_t used_bytes) {
  const uint64_t bytes = std::max(2 * limit_bytes, used_bytes + used_bytes / 4);
  const uint64_t megabytes = (bytes + kMebibyte - 1) / kMebibyte;
  return megabytes < 2048 ? megabytes : (megabytes + 1023) / 1024 * 1024;
}

// ", having used up to 5 MB of memory". A keeper knows only its own node's.
std::string describe_peak(uint64_t bytes, bool is_one_of_several_nodes);
// Puts the figures of all nodes in the place of one node's.
void restate_peak(std::string& sentence, std::optional<uint64_t> sum, std::optional<uint64_t> most);

}  // namespace bulkhead::inline base
