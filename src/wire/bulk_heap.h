#pragma once

#include <malloc.h>

namespace bulkhead::inline wire {

// For a process that carries streams. Its buffers grow and shrink by megabytes, and glibc would
// hand them back to the kernel each time, at the cost of a page fault for every page carried.
inline void keep_heap_for_streams() {
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 8 << 20);
}

// Likewise for a daemon that carries the pages of listings, and is to stay small.
inline void keep_heap_for_pages() {
  mallopt(M_MMAP_THRESHOLD, 512 << 10);
  mallopt(M_TRIM_THRESHOLD, 1 << 20);
}

}  // namespace bulkhead::inline wire
