// Decides whether the cluster takes a job, and fills in the site's defaults.
#pragma once

#include "controller/state.h"

namespace bulkhead {

// Returns advice if the job is taken but cannot start as the cluster is configured.
Decision<std::string> admit(const State& state, JobSpec& spec,
                            const std::vector<std::string>& group_names);

// The partition's maxima, or the cluster's if it has none.
const MemoryPolicy& memory_limits(const Partition& partition, const ClusterConfig& config);

// Refuses overlong names and paths, and shortens the recorded command line.
Decision<> check_lengths(JobSpec& spec);
// Counts large enough to overflow a product, and memory asked for in two ways.
Decision<> check_counts(const Resources& request);

}  // namespace bulkhead
