// The machine as a whole.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "node/contain/cgroup.h"

namespace bulkhead::node::inline contain {

struct HostMemory {
  uint64_t total = 0;
  uint64_t available = 0;
  uint64_t unreclaimable_slab = 0;
  uint64_t reclaimable_slab = 0;
};

HostMemory read_host_memory();
// As far as the limits on `cgroup` and above leave it.
HostMemory read_memory_within(const Cgroup& cgroup);
// The tightest limit on CPU time at `cgroup` or above, in CPUs.
std::optional<double> cpu_time_within(const Cgroup& cgroup);

// What all CPUs have spent in the kernel since the boot.
uint64_t read_host_system_us();
std::vector<uint32_t> allowed_cpus();
// "0,1,5", as CPUs, GPUs and tasks are listed.
std::string with_commas(const std::vector<uint32_t>& numbers);
// Leaves the system a share of the kernel's process table.
uint64_t processes_for_all_jobs();
std::string boot_id();

// These do what the process's privileges allow.
bool shield_from_oom_killer();
// It allocates nothing, so a program with threads may call it after a fork.
void expose_to_oom_killer();

}  // namespace bulkhead::node::inline contain
