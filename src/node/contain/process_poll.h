// What a job's processes hold, for a job that has no memory cgroup to tell.
#pragma once

#include "node/contain/cells.h"

namespace bulkhead::node::inline contain {

struct ProcessPoll {
  uint64_t bytes = 0;  // with shared pages counted once
  std::map<CellId, uint64_t> bytes_of_cells;
  uint64_t threads = 0;
};

// A process can stall this call: make it from a child.
std::string poll_processes(const Cells& cells);
// Leaves out cells that have closed since. `shared_bytes` are in segments and /dev/shm, and count
// even while no process maps them.
ProcessPoll parse_poll(std::string_view figures, const Cells& cells, uint64_t shared_bytes);

}  // namespace bulkhead::node::inline contain
