#pragma once

#include <sys/types.h>

#include <vector>

namespace bulkhead {

// Whether a GPU on which one of the processes computes is busy, by NVIDIA's management library.
// False where there is no such library. A driver can stall this call: make it from a child.
bool keeps_a_gpu_busy(const std::vector<pid_t>& pids);

}  // namespace bulkhead
