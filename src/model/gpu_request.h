// GPUs that are asked for otherwise than by a number on each node.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/resources.h"

namespace bulkhead::inline model {

struct GpuVariable {
  std::string_view flag;  // of gres.conf
  std::string_view name;
};

// Those that tell a program which GPUs to use.
inline constexpr GpuVariable kGpuVariables[] = {{"nvidia_gpu_env", "CUDA_VISIBLE_DEVICES"},
                                                {"amd_gpu_env", "ROCR_VISIBLE_DEVICES"},
                                                {"intel_gpu_env", "ZE_AFFINITY_MASK"},
                                                {"opencl_env", "GPU_DEVICE_ORDINAL"}};

bool is_gpu_variable(std::string_view name);

// How many GPUs a request takes on a node, where that varies. Valid while the request lives.
struct GpuNeed {
  explicit GpuNeed(const Resources& request);

  const Counted* kind = nullptr;  // among `gres`, with the least on a node; null: nothing varies
  uint32_t per_task = 0;
  uint32_t tasks_per_gpu = 0;
  uint32_t total = 0;  // to be dealt out among the nodes; 0 if the tasks decide
  uint32_t most_nodes = UINT32_MAX;

  bool varies() const { return kind != nullptr; }
  // `dealt` is the node's part of the total.
  uint64_t on_node(uint32_t tasks, uint32_t dealt) const;
  // Of so many tasks, those that can be on a node with `gpus` to give.
  uint32_t tasks_within(uint32_t tasks, uint64_t gpus) const;
  // Tasks come to a node in groups of this many.
  uint32_t task_group() const { return tasks_per_gpu != 0 ? tasks_per_gpu : 1; }
};

uint64_t count_gpus(const std::vector<Counted>& gres);
// On all of its nodes together, for listings and limits.
std::vector<Counted> least_gres(const Resources& request);
uint64_t least_gpus(const Resources& request);
// Slurm's TresPerNode, TresPerJob, TresPerTask and TresPerSocket.
std::vector<Counted> gres_per_node(const Resources& request);
std::vector<Counted> gres_per_job(const Resources& request);
std::vector<Counted> gres_per_task(const Resources& request);
std::vector<Counted> gres_per_socket(const Resources& request);
// What gres_per_node() gave. GPUs that were asked for otherwise stay.
void set_gres_per_node(Resources& request, std::vector<Counted> gres);
// After the numbers of GPUs for the job, its tasks or its sockets, or their memory, may have been
// changed from those of `before`. Without a `type`, the GPUs keep theirs.
void follow_gpu_counts(Resources& request, const Resources& before, std::vector<Counted> per_node,
                       std::string type = "");
// "cpu=2,gres/gpu:a100=1"
std::string tres_per_task_text(uint32_t cpus, const std::vector<Counted>& gres);
// The first of `gres` that asks for GPUs, or null.
const Counted* gpu_entry(const Resources& request);

}  // namespace bulkhead::inline model
