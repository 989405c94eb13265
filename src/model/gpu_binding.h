// --tres-bind and --gpu-bind: which of a step's GPUs on a node each of its tasks is told of.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace bulkhead::inline model {

// It takes the option from a job to its steps.
inline constexpr const char* kTresBindingVariable = "SLURM_TRES_BIND";
// The last release's srun and keeper go by this one.
inline constexpr const char* kGpuBindingVariable = "SLURM_GPU_BIND";
// What comes before the GPUs' part of --tres-bind.
inline constexpr std::string_view kGpuBindingPrefix = "gres/gpu:";

// Places in the list of a step's GPUs on one node.
using GpuChoice = std::vector<uint32_t>;

struct GpuBinding {
  uint32_t gpus_per_task = 0;
  uint32_t tasks_per_gpu = 0;
  std::vector<uint64_t> masks;  // taken in turn
  bool wants_closest = false;
  bool verbose = false;

  bool goes_by_nearness() const {
    return masks.empty() && (wants_closest || gpus_per_task != 0 || tasks_per_gpu != 0);
  }
  // `near` has the GPUs beside each task's CPUs. Nothing if a mask names one that is not there.
  std::optional<std::vector<GpuChoice>> deal(uint32_t gpus,
                                             const std::vector<GpuChoice>& near) const;
};

// [verbose,]none, closest, single:N, per_task:N, map[_gpu]:LIST or mask[_gpu]:LIST
std::optional<GpuBinding> parse_gpu_binding(std::string_view text);
// "closest", of "gres/nic:none+gres/gpu:closest". Empty if it does not speak of GPUs.
std::string_view gpu_part_of(std::string_view tres_binding);

}  // namespace bulkhead::inline model
