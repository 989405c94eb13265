// What an agent finds on its host and registers. The controller and the keepers go by it too.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/ids.h"

namespace bulkhead::inline model {

// A hardware thread.
struct HostCpu {
  uint32_t number = 0;  // the kernel's
  uint32_t core = 0;    // counted through the host
  uint32_t socket = 0;
  uint32_t domain = 0;  // its NUMA node
};

inline constexpr int32_t kUnknownDomain = -1;

struct Hardware {
  uint32_t cpus = 0;  // online
  uint64_t memory_mb = 0;
  std::string fault;                 // what the node lacks besides, such as a device of gres.conf
  std::vector<HostCpu> threads;      // that the agent may use, core by core
  uint32_t usable_cpus = 0;          // fewer than the threads, under a limit on CPU time
  std::vector<int32_t> gpu_domains;  // NodeShare::gpus counts along them
};

// Where one of a node's GPUs sits.
struct GpuPlace {
  uint32_t number = 0;              // in the order of the bus
  std::vector<uint32_t> near_cpus;  // in the node's own numbering, ascending; empty: not known
  bool operator==(const GpuPlace&) const = default;
};

// The thread behind each CPU of a node that claims this many. Empty if its jobs cannot each be
// given CPUs of their own.
std::vector<HostCpu> number_cpus(const Hardware& hardware, uint32_t claimed);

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
