// --gpu-bind: which of a step's GPUs on a node each of its tasks is told of.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace bulkhead::inline model {

// It takes the option from the command to the tasks' node, and from a job to its steps.
inline constexpr const char* kGpuBindingVariable = "SLURM_GPU_BIND";

struct GpuBinding {
  uint32_t gpus_per_task = 0;
  uint32_t tasks_per_gpu = 0;
  std::vector<uint64_t> masks;  // taken in turn
  bool wants_closest = false;   // which is not known, so such a task has all
  bool verbose = false;

  // Places in the step's list of `gpus`. Empty if a mask names one that is not there.
  std::vector<uint32_t> places_of(uint32_t local_task, uint32_t gpus) const;
};

// [verbose,]none, closest, single:N, per_task:N, map_gpu:LIST or mask_gpu:LIST
std::optional<GpuBinding> parse_gpu_binding(std::string_view text);

}  // namespace bulkhead::inline model
