// What a job has left in its namespaces.
#pragma once

#include <cstdint>
#include <vector>

#include "base/leftover.h"
#include "node/contain/namespaces.h"

namespace bulkhead::node::inline contain {

// Lists and frees it all. The kernel would, but only some time after the namespaces' last process
// has gone, and the job's memory is offered to the next job before that.
std::vector<Leftover> sweep_namespaces(const Isolation& isolation);

// What the job's segments and /dev/shm hold now.
uint64_t shared_memory_in_use(const Isolation& isolation);

}  // namespace bulkhead::node::inline contain
