#pragma once

#include <cstdint>

namespace bulkhead::inline wire {

// Daemons talk if their ranges of versions overlap. Each passes over the fields and messages that
// it does not know, so only a change that an older daemon must not ignore raises the oldest
// version.
inline constexpr uint32_t kProtocolVersion = 1;
inline constexpr uint32_t kOldestProtocolVersion = 1;

}  // namespace bulkhead::inline wire
