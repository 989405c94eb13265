// What a keeper and the plugin's watcher both do around the guard, which itself only decides.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>
#include <vector>

#include "node/contain/guard.h"

namespace bulkhead {

// A stalled job is spared if it keeps a GPU busy. The driver gets this long to say so.
inline constexpr std::chrono::seconds kGpuProbePatience(2);

// As of now, and not yet squeezed.
GuardSample begin_guard_sample(const MemoryReading& memory);
void add_cpu_time(GuardSample& sample, const std::vector<pid_t>& pids);

// For GuardAction::kWarn.
std::string describe_paging(uint64_t usage, const std::string& evidence);

}  // namespace bulkhead
