// The CPUs that this process may use, as hwloc sees them.
#pragma once

#include <optional>
#include <string>

#include "model/hardware.h"

namespace bulkhead::node::inline hardware {

// Without its devices, which are found apart because a driver may stall.
// `allowed` is sorted, and `cpu_time_limit` is in CPUs.
Hardware read_hardware(const std::vector<uint32_t>& allowed, std::optional<double> cpu_time_limit);

// What follows NodeName=NAME in a slurm.conf for this machine.
std::string describe_machine(const Hardware& hardware, uint64_t memory_bytes);

}  // namespace bulkhead::node::inline hardware
