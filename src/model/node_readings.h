#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/ids.h"

namespace bulkhead::inline model {

// What an agent reads off its host from time to time.
struct NodeReadings {
  double load = 0;  // the five-minute average
  uint64_t free_memory_mb = 0;
  UnixTime boot_time = 0;
  UnixTime agent_start_time = 0;
  std::string architecture;
  std::string system;  // "Linux RELEASE VERSION"
  // From the ledger.
  std::optional<uint64_t> unreclaimable_bytes;
  std::optional<uint64_t> lazy_bytes;
  std::optional<uint64_t> lost_bytes;
  std::optional<uint64_t> dying_cgroups;
};

}  // namespace bulkhead::inline model
