// Which of a node's free CPUs and GPUs a job gets. They are chosen together, so that its CPUs lie
// near its GPUs.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/cluster.h"
#include "model/hardware.h"

namespace bulkhead::control::inline sched {

// For each GPU and CPU of a node: 0 in one NUMA node, 1 in one socket, else 2. Empty if unknown.
using GpuDistances = std::vector<std::vector<uint8_t>>;

GpuDistances gpu_distances(const NodeSpec& node, const Hardware& hardware);

// What may be given out.
struct Vacancies {
  std::vector<uint32_t> cpus;  // in whole units, the best first
  uint32_t unit = 1;           // CPUs that go to one job together
  std::vector<uint32_t> taken_gpus;
};

// `counts` is beside the node's generic resources. The share has no tasks or memory yet.
NodeShare pick(const NodeSpec& node, const GpuDistances& distances, Vacancies vacant, uint32_t cpus,
               std::span<const int64_t> counts);

}  // namespace bulkhead::control::inline sched
