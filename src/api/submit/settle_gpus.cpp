// The rules that join the options about GPUs.
#include <algorithm>

#include "api/submit/option_values.h"
#include "base/environment.h"
#include "base/result.h"
#include "base/text.h"
#include "model/gpu_request.h"

namespace bulkhead::api::inline submit {
namespace {

// A total and a number for each node or task fix how many of those there are.
Applied settle_gpu_ratios(OptionDraft& draft) {
  Resources& request = draft.resources();
  GpuRequest& gpus = draft.gpus;
  const uint64_t total = count_gpus(gpus.total);
  const uint64_t per_task = count_gpus(gpus.per_task);
  const uint64_t per_node = count_gpus(gpus.per_node);
  if (std::max(total, per_task) > INT32_MAX)
    return request_error("the request is for more than {} GPUs", INT32_MAX);
  const auto is_typed = [&](const char* name) {
    return draft.source_of(name) && draft.source_of(name) != OptionSource::kEnvironment;
  };
  if (total != 0 && per_node != 0) {
    const uint64_t nodes = total / per_node;
    if (total % per_node != 0 ||
        (is_typed("nodes") && (nodes < request.min_nodes || nodes > request.max_nodes))) {
      return request_error("--gpus={} does not fit {} on each node and the number of nodes", total,
                           per_node);
    }
    request.min_nodes = request.max_nodes = nodes;
    draft.sources["nodes"] = OptionSource::kCommandLine;
  }
  if (total != 0 && per_task != 0) {
    if (total % per_task != 0 || (is_typed("ntasks") && request.tasks != total / per_task)) {
      return request_error("--gpus={} does not fit {} for each task and the number of tasks", total,
                           per_task);
    }
    request.tasks = total / per_task;
    draft.sources["ntasks"] = OptionSource::kCommandLine;
  }
  // A step that inherits its job's nodes takes only as many as it has GPUs for.
  if (total != 0 && !is_typed("nodes"))
    request.min_nodes = std::min<uint64_t>(request.min_nodes, total);
  return {};
}

// --gres=gpu says the same as --gpus-per-node.
Applied gather_gpus_per_node(OptionDraft& draft) {
  std::vector<Counted>& gres = draft.resources().gres;
  const auto others = std::stable_partition(gres.begin(), gres.end(),
                                            [](const Counted& item) { return item.name != "gpu"; });
  std::vector<Counted> as_gres(others, gres.end());
  gres.erase(others, gres.end());
  std::vector<Counted>& per_node = draft.gpus.per_node;
  if (!per_node.empty() && !as_gres.empty() && per_node != as_gres)
    return request_error("--gres and the --gpus options ask for different GPUs");
  if (per_node.empty()) per_node = std::move(as_gres);
  return {};
}

// Only GPUs of one type can differ in number from node to node.
Applied spread_evenly(Resources& request, std::vector<Counted> all) {
  const uint32_t nodes = least_nodes(request);
  for (Counted& item : all) {
    if (item.count % nodes != 0) {
      return option_error("{} cannot be spread evenly over {} nodes; use --gres",
                          to_string(std::vector{item}), nodes);
    }
    item.count /= nodes;
  }
  request.min_nodes = request.max_nodes = nodes;
  request.gres.insert(request.gres.end(), all.begin(), all.end());
  return {};
}

bool is_one_kind_of_gpu(const std::vector<Counted>& list) {
  return list.size() == 1 && list.front().name == "gpu";
}

// Beside a number for each node, the one for each task only limits the tasks there.
Applied settle_tasks_on_gpus(Resources& request, uint64_t per_node, uint64_t per_task) {
  if (per_task > per_node || request.tasks_per_node * per_task > per_node)
    return request_error("--gpus-per-task asks for more GPUs than each node is to give");
  if (request.tasks != 0 && request.tasks_per_node == 0)
    request.tasks_per_node = std::min<uint64_t>(per_node / per_task, request.tasks);
  if (request.max_nodes != 0 && least_nodes(request) > request.max_nodes)
    return request_error("--gpus-per-task asks for more GPUs than the nodes are to give");
  return {};
}

// Puts the GPUs into the request's `gres`, with the least for a node where their number varies.
Applied place_gpus(OptionDraft& draft) {
  Resources& request = draft.resources();
  GpuRequest& gpus = draft.gpus;
  const uint64_t per_task = count_gpus(gpus.per_task);
  draft.options.step.gpus_per_task = per_task;
  if (!gpus.per_node.empty()) {
    request.gres.insert(request.gres.end(), gpus.per_node.begin(), gpus.per_node.end());
    if (per_task != 0) BH_TRY(settle_tasks_on_gpus(request, count_gpus(gpus.per_node), per_task));
    for (const std::vector<Counted>* list : {&gpus.total, &gpus.per_task}) {
      for (const Counted& item : *list) {
        const auto agrees = [&](const Counted& other) {
          return other.name == item.name && (item.type.empty() || other.type == item.type);
        };
        if (std::ranges::any_of(gpus.per_node, agrees)) continue;
        return request_error("--gres and the --gpus options ask for different GPUs");
      }
    }
    return {};
  }
  std::vector<Counted> all = gpus.per_task.empty() ? gpus.total : gpus.per_task;
  if (all.empty()) return {};
  if (!gpus.per_task.empty()) {
    for (Counted& item : all)
      item.count = std::min<uint64_t>(item.count, INT32_MAX) * least_tasks(request);
  }
  if (!is_one_kind_of_gpu(all)) return spread_evenly(request, std::move(all));
  Counted kind = all.front();
  if (kind.type.empty() && is_one_kind_of_gpu(gpus.total)) kind.type = gpus.total.front().type;
  if (kind.count < least_nodes(request))
    return request_error("{} GPU(s) are too few for {} nodes", kind.count, least_nodes(request));
  request.gpus = count_gpus(gpus.total);
  request.gpus_per_task = per_task;
  request.tasks_per_gpu = draft.options.step.tasks_per_gpu;
  const bool is_one_node =
      request.max_nodes == 1 || request.tasks == 1 ||
      (per_task != 0 && request.tasks == 0 && request.max_nodes == 0 && least_nodes(request) == 1);
  if (!is_one_node) kind.count = std::max<uint64_t>(1, per_task);
  request.gres.push_back(std::move(kind));
  return {};
}

Applied settle_gpus_per_socket(OptionDraft& draft) {
  GpuRequest& gpus = draft.gpus;
  if (gpus.per_socket.empty()) return {};
  const uint32_t sockets = draft.resources().sockets_per_node;
  if (sockets == 0)
    return request_error("--gpus-per-socket option requires --sockets-per-node specification");
  if (!gpus.per_node.empty())
    return request_error("--gpus-per-socket and --gpus-per-node are mutually exclusive");
  gpus.per_node = gpus.per_socket;
  for (Counted& gpu : gpus.per_node) gpu.count *= sockets;
  return {};
}

// The number of tasks follows from that of GPUs, or the reverse.
Applied settle_tasks_per_gpu(OptionDraft& draft) {
  const uint64_t each = draft.options.step.tasks_per_gpu;
  if (each == 0) return {};
  Resources& request = draft.resources();
  GpuRequest& gpus = draft.gpus;
  if (!gpus.per_task.empty())
    return request_error("--gpus-per-task is mutually exclusive with --ntasks-per-gpu");
  const uint64_t on_each_node = count_gpus(gpus.per_node);
  const uint64_t total = std::max(
      count_gpus(gpus.total), std::min<uint64_t>(on_each_node, INT32_MAX) * least_nodes(request));
  if (total == 0 && request.tasks == 0)
    return request_error("--ntasks-per-gpu needs a number of GPUs or of tasks");
  if (total == 0) {
    if (request.tasks % each != 0)
      return request_error("--ntasks must be a multiple of --ntasks-per-gpu");
    gpus.total = {{"gpu", "", request.tasks / each}};
    return {};
  }
  const bool is_inherited = draft.source_of("ntasks") == OptionSource::kEnvironment;
  if (total > INT32_MAX / each ||
      (request.tasks != 0 && !is_inherited && request.tasks != total * each)) {
    return request_error("--ntasks-per-gpu={} for {} GPUs does not fit the number of tasks", each,
                         total);
  }
  request.tasks = total * each;
  if (on_each_node != 0) request.min_nodes = request.max_nodes = total / on_each_node;
  return {};
}

// For the least GPUs on a node. The scheduler adds what more of them take.
Applied settle_needs_of_gpus(OptionDraft& draft) {
  Resources& request = draft.resources();
  if (!draft.gpus.memory_per_gpu_mb && draft.gpus.cpus_per_gpu == 0) return {};
  const uint64_t count = count_gpus(request.gres);
  if (count == 0 || count > UINT16_MAX || count * draft.gpus.cpus_per_gpu > INT32_MAX) {
    return request_error(
        "--mem-per-gpu and --cpus-per-gpu need a request for GPUs that a node could meet");
  }
  if (draft.gpus.memory_per_gpu_mb) {
    request.memory_per_node_mb = count * *draft.gpus.memory_per_gpu_mb;
    draft.options.variables.push_back(
        format("SLURM_MEM_PER_GPU={}", *draft.gpus.memory_per_gpu_mb));
  }
  request.min_cpus_per_node =
      std::max<uint64_t>(request.min_cpus_per_node, count * draft.gpus.cpus_per_gpu);
  request.cpus_per_gpu = draft.gpus.cpus_per_gpu;
  request.memory_per_gpu_mb = draft.gpus.memory_per_gpu_mb.value_or(0);
  return {};
}

}  // namespace

Applied settle_counts_by_gpus(OptionDraft& draft) {
  BH_TRY(settle_gpus_per_socket(draft));
  BH_TRY(gather_gpus_per_node(draft));
  BH_TRY(settle_gpu_ratios(draft));
  return settle_tasks_per_gpu(draft);
}

Applied settle_gpus(OptionDraft& draft) {
  BH_TRY(place_gpus(draft));
  return settle_needs_of_gpus(draft);
}

}  // namespace bulkhead::api::inline submit
