// The CPUs that this process may use, as hwloc sees them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace bulkhead {

struct Topology {
  std::vector<std::vector<uint32_t>> cores;  // each with the host's numbers for its threads
  uint32_t sockets = 1;
  uint32_t usable_cpus = 1;  // fewer than the threads, under a limit on CPU time

  // `allowed` is sorted, and `cpu_time_limit` is in CPUs.
  static Topology read(const std::vector<uint32_t>& allowed, std::optional<double> cpu_time_limit);
  // The host's number for each CPU of a node that claims this many. Empty if its jobs cannot each
  // be given CPUs of their own.
  std::vector<uint32_t> number_cpus(uint32_t claimed) const;
};

// What follows NodeName=NAME in a slurm.conf for this machine.
std::string describe_machine(const Topology& topology, uint64_t memory_bytes);

}  // namespace bulkhead
