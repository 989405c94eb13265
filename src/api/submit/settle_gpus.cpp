// The rules that join the options about GPUs.
#include <algorithm>

#include "api/submit/option_values.h"
#include "base/environment.h"
#include "base/result.h"
#include "base/text.h"
#include "base/units.h"
#include "model/gpu_request.h"

namespace bulkhead::api::inline submit {
namespace {

constexpr std::string_view kInvalidSpec = "Failed to validate job spec";

// A total and a number for each node or task fix how many of those there are.
Applied settle_gpu_ratios(OptionDraft& draft) {
  Resources& request = draft.resources();
  GpuRequest& gpus = draft.gpus;
  const uint64_t total = count_gpus(gpus.total);
  const uint64_t per_task = count_gpus(gpus.per_task);
  const uint64_t per_node = count_gpus(gpus.per_node);
  if (std::max(total, per_task) > INT32_MAX)
    return request_error("the request is for more than {} GPUs", INT32_MAX);
  const auto is_own = [&](const char* name) {
    return draft.source_of(name) && draft.source_of(name) != OptionSource::kEnvironment;
  };
  if (total != 0 && per_node > total)
    return request_error(
        "Failed to ensure --gpus >= --gres=gpu/--gpus-per-node >= --gpus-per-socket");
  if (total != 0 && per_node != 0) {
    const uint64_t nodes = total / per_node;
    if (total % per_node != 0)
      return request_error("{}, --gpus is not multiple of --gres=gpu/--gpus-per-node",
                           kInvalidSpec);
    if (is_own("nodes") && (nodes < request.min_nodes || nodes > request.max_nodes)) {
      return request_error(
          "{}. Based on --gpu and --gres=gpu/--gpus-per-node required nodes ({}) doesn't fall "
          "between min_nodes ({}) and max_nodes ({}) boundaries.",
          kInvalidSpec, nodes, request.min_nodes, request.max_nodes);
    }
    request.min_nodes = request.max_nodes = nodes;
    draft.sources["nodes"] = OptionSource::kCommandLine;
  }
  if (total != 0 && per_task != 0) {
    if (total % per_task != 0)
      return request_error("{}, --gpus not multiple of --gpus-per-task", kInvalidSpec);
    if (is_own("ntasks") && request.tasks != total / per_task) {
      return request_error(
          "{}. Based on --gpus and --gpus-per-task number of requested tasks differ from "
          "-n/--ntasks.",
          kInvalidSpec);
    }
    request.tasks = total / per_task;
    draft.sources["ntasks"] = OptionSource::kCommandLine;
  }
  // A step that inherits its job's nodes takes only as many as it has GPUs for.
  if (total != 0 && !is_own("nodes"))
    request.min_nodes = std::min<uint64_t>(request.min_nodes, total);
  return {};
}

// --gres=gpu says the same as --gpus-per-node, and wins over it.
void gather_gpus_per_node(OptionDraft& draft) {
  std::vector<Counted>& gres = draft.resources().gres;
  const auto others = std::stable_partition(gres.begin(), gres.end(),
                                            [](const Counted& item) { return item.name != "gpu"; });
  std::vector<Counted> as_gres(others, gres.end());
  gres.erase(others, gres.end());
  std::vector<Counted>& per_node = draft.gpus.per_node;
  if (as_gres.empty()) return;
  if (!per_node.empty() && per_node != as_gres &&
      draft.source_of("gpus-per-node") != OptionSource::kEnvironment)
    draft.warn("--gpus-per-node has no effect beside --gres=gpu");
  per_node = std::move(as_gres);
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
  if (per_task > per_node)
    return request_error("--gpus-per-task asks for more GPUs than each node is to give");
  if (request.tasks_per_node != 0 && request.tasks_per_node * per_task != per_node) {
    return request_error(
        "{}. Based on --gres=gpu/--gpus-per-node and --gpus-per-task requested number of tasks per "
        "node differ from --ntasks-per-node.",
        kInvalidSpec);
  }
  if (request.tasks > per_node / per_task) request.tasks_per_node = per_node / per_task;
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
    if (is_one_kind_of_gpu(gpus.per_node)) {
      request.gpus = count_gpus(gpus.total);
      request.gpus_per_task = per_task;
      request.tasks_per_gpu = draft.options.step.tasks_per_gpu;
      request.names_gpus_per_node |=
          (request.gpus | request.gpus_per_task | request.tasks_per_gpu) != 0;
    }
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
  if (kind.count < least_nodes(request)) return request_error("{}, --gpus < -N", kInvalidSpec);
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
  std::vector<Counted> per_node = gpus.per_socket;
  for (Counted& gpu : per_node) gpu.count *= sockets;
  if (!gpus.per_node.empty() && count_gpus(gpus.per_node) != count_gpus(per_node)) {
    return request_error(
        "{}. Based on --gres=gpu/--gpus-per-node and --gpus-per-socket required number of sockets "
        "differ from --sockets-per-node.",
        kInvalidSpec);
  }
  if (is_one_kind_of_gpu(per_node)) {
    draft.resources().gpus_per_socket = gpus.per_socket.front().count;
    draft.resources().names_gpus_per_node = !gpus.per_node.empty();
  }
  if (gpus.per_node.empty()) gpus.per_node = std::move(per_node);
  return {};
}

Applied check_rivals_of_gpus(OptionDraft& draft) {
  const auto are_rivals = [&](std::string_view one, std::string_view other) {
    return draft.source_of(one) && draft.source_of(other);
  };
  if (are_rivals("ntasks-per-gpu", "ntasks-per-tres"))
    return conflict_error("Inconsistent values set to --ntasks-per-gpu and --ntasks-per-tres");
  for (const char* rival : {"gpus-per-task", "gpus-per-socket", "ntasks-per-node"}) {
    if (!are_rivals(rival, "ntasks-per-gpu") && !are_rivals(rival, "ntasks-per-tres")) continue;
    return conflict_error(
        format("--{} is mutually exclusive with --ntasks-per-gpu and SLURM_NTASKS_PER_GPU", rival));
  }
  const int by_task = draft.precedence_of("cpus-per-task");
  const int by_gpu = draft.precedence_of("cpus-per-gpu");
  if (by_task == 0 || by_gpu == 0) return {};
  if (by_task == by_gpu) return cpu_counts_conflict();
  (by_task > by_gpu ? draft.gpus.cpus_per_gpu : draft.resources().cpus_per_task) = 0;
  return {};
}

// --ntasks-per-gpu alone: GPUs for the tasks, or else one on each node.
Applied imply_gpus(OptionDraft& draft, uint64_t each) {
  Resources& request = draft.resources();
  if (request.tasks == 0 && request.min_nodes != 0 && request.min_nodes == request.max_nodes)
    request.tasks = std::min<uint64_t>(request.min_nodes * each, UINT32_MAX);
  if (request.tasks == 0)
    return request_error("--ntasks-per-gpu needs a number of GPUs, of tasks or of nodes");
  if (request.tasks < each) {
    draft.warn("--ntasks-per-gpu is more than the number of tasks, which get no GPU");
    draft.options.step.tasks_per_gpu = 0;
    return {};
  }
  if (request.tasks % each != 0)
    return request_error("{}, -n/--ntasks has to be a multiple of --ntasks-per-gpu.", kInvalidSpec);
  draft.gpus.total = {{"gpu", "", request.tasks / each}};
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
  const bool has_tasks =
      request.tasks != 0 && draft.source_of("ntasks") != OptionSource::kEnvironment;
  if (has_tasks && request.min_nodes > request.tasks)
    request.min_nodes = request.max_nodes = request.tasks;
  const uint64_t on_each_node = count_gpus(gpus.per_node);
  const uint64_t total = std::max(
      count_gpus(gpus.total), std::min<uint64_t>(on_each_node, INT32_MAX) * least_nodes(request));
  if (total == 0) return imply_gpus(draft, each);
  if (total > INT32_MAX / each ||
      (has_tasks && request.tasks > total * each && request.max_nodes != 0)) {
    return request_error("--ntasks-per-gpu={} for {} GPUs does not fit the number of tasks", each,
                         total);
  }
  if (on_each_node != 0) request.min_nodes = request.max_nodes = total / on_each_node;
  if (has_tasks && request.tasks != total * each) {
    // As in Slurm, more tasks than that still count towards the nodes.
    if (request.tasks > total * each) {
      request.min_nodes = request.max_nodes =
          std::max<uint64_t>(request.min_nodes, divide_up<uint64_t>(request.tasks, total * each));
    }
    draft.warn(format("--ntasks-per-gpu makes {} tasks, not {}", total * each, request.tasks));
  }
  request.tasks = total * each;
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
  request.cpus_per_gpu = draft.gpus.cpus_per_gpu;
  request.memory_per_gpu_mb = draft.gpus.memory_per_gpu_mb.value_or(0);
  return {};
}

}  // namespace

Applied settle_counts_by_gpus(OptionDraft& draft) {
  BH_TRY(check_rivals_of_gpus(draft));
  gather_gpus_per_node(draft);
  BH_TRY(settle_gpus_per_socket(draft));
  BH_TRY(settle_gpu_ratios(draft));
  return settle_tasks_per_gpu(draft);
}

Applied settle_gpus(OptionDraft& draft) {
  BH_TRY(place_gpus(draft));
  return settle_needs_of_gpus(draft);
}

}  // namespace bulkhead::api::inline submit
