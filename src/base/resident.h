#pragma once

namespace bulkhead::inline base {

// Keeps the calling process's program and libraries in memory, so that it works on when the node
// is short of memory or their file system stalls. Children share the pages. Returns success.
bool lock_program_pages(bool with_libraries = true);
// Keeps the pages that the process has now out of swap.
void lock_own_memory();

}  // namespace bulkhead::inline base
