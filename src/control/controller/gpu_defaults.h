// DefCpuPerGPU and DefMemPerGPU.
#pragma once

#include "model/cluster.h"

namespace bulkhead::control::inline controller {

// For a job with GPUs that says nothing of its CPUs, or of its memory. The partition's come first.
void apply_gpu_defaults(const Partition& partition, const ClusterConfig& config,
                        Resources& request);

}  // namespace bulkhead::control::inline controller
