// Which of a node's free CPUs and GPUs a job gets. They are chosen together, so that its CPUs lie
// near its GPUs.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/cluster.h"
#include "model/hardware.h"

namespace bulkhead::control::inline sched {

inline constexpr uint8_t kOtherSocket = 2;

// For each GPU and CPU of a node: 0 side by side, 1 in one socket, else 2. Empty if unknown.
using GpuDistances = std::vector<std::vector<uint8_t>>;

// An agent of the last release reports no `places`, and only its GPUs' NUMA nodes.
GpuDistances gpu_distances(const NodeSpec& node, const Hardware& hardware,
                           std::vector<GpuPlace> places = {});

// What may be given out.
struct Vacancies {
  std::vector<uint32_t> cpus;  // in whole units, the best first
  uint32_t unit = 1;           // CPUs that go to one job together
  std::vector<uint32_t> taken_gpus;
  uint32_t gpus_per_socket = 0;  // more only if no other socket has any; 0: no limit
};

// Puts them in the order in which tasks take them: each task's in one socket where they can be, and
// the sockets one after the other, or else in turns.
void order_for_tasks(const NodeSpec& node, uint32_t cpus_per_task, bool takes_turns,
                     Vacancies& vacant);

// `counts` is beside the node's generic resources. The share has no tasks or memory yet.
NodeShare pick(const NodeSpec& node, const GpuDistances& distances, Vacancies vacant, uint32_t cpus,
               std::span<const int64_t> counts);

// Swaps the CPUs and GPUs of a step's share for as many of those that are `free` in its job, which
// lie best.
void pick_for_step(const NodeSpec& node, const GpuDistances& distances, const Resources& of_job,
                   const Resources& request, uint32_t cpus_per_task, const NodeShare& free,
                   NodeShare& share);

}  // namespace bulkhead::control::inline sched
