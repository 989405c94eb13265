// What a job held before it gave nodes back.
#pragma once

#include <vector>

#include "model/job.h"

namespace bulkhead::inline model {

inline bool was_resized(const Job& job) { return job.run && !job.run->resizes.empty(); }

// A record for each size that the job has had, from when it got that size. All but the last are
// RESIZING, and the last has all that was measured.
std::vector<Job> split_at_resizes(const Job& job);
// What it held beyond its last size.
int64_t returned_cpu_seconds(const Job& job);

}  // namespace bulkhead::inline model
