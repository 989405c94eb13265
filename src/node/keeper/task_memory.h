// --mem-bind: which NUMA nodes a task's memory comes from.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/hardware.h"
#include "wire/memory_binding.h"

namespace bulkhead::node::inline keeper {

// For the calling process, once it is bound to its CPUs, which are among `threads`. Returns what it
// has to say, in which `task` names it.
Result<std::string> bind_memory(const MemoryBinding& binding, const std::vector<HostCpu>& threads,
                                uint32_t local_task, const std::string& task);

}  // namespace bulkhead::node::inline keeper
