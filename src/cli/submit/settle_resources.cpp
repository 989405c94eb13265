// The rules that join several options into one request.
#include <algorithm>

#include "base/result.h"
#include "cli/submit/option_draft.h"

namespace bulkhead {
namespace {

uint64_t count_gpus(const std::vector<Counted>& gres) {
  uint64_t count = 0;
  for (const Counted& item : gres) count += item.name == "gpu" ? item.count : 0;
  return count;
}

// One way to ask for memory is kept: the one from the source with precedence.
Applied settle_memory(OptionDraft& draft) {
  const std::pair<const char*, std::optional<uint64_t>*> ways[] = {
      {"mem", &draft.resources().memory_per_node_mb},
      {"mem-per-cpu", &draft.resources().memory_per_cpu_mb},
      {"mem-per-gpu", &draft.gpus.memory_per_gpu_mb},
  };
  std::optional<OptionSource> highest;
  for (const auto& way : ways) highest = std::max(highest, draft.source_of(way.first));
  int kept = 0;
  for (const auto& [name, size] : ways) {
    if (draft.source_of(name) != highest) size->reset();
    if (*size) ++kept;
  }
  if (kept > 1)
    return option_error("--mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive.", 1);
  if (draft.resources().memory_per_cpu_mb == uint64_t{0}) {
    draft.resources().memory_per_cpu_mb.reset();
    draft.resources().memory_per_node_mb = 0;
  }
  return {};
}

// The counts that srun inherits from its job give way to those that were typed.
void drop_inherited_counts(OptionDraft& draft) {
  Resources& request = draft.resources();
  const auto typed = [&](const char* name) {
    return draft.source_of(name) == OptionSource::kCommandLine;
  };
  const auto inherited = [&](const char* name) {
    return draft.source_of(name) == OptionSource::kEnvironment;
  };
  if (inherited("nodes") && (typed("nodelist") || typed("exclude") || typed("relative"))) {
    request.min_nodes = request.max_nodes = request.required_nodes.size();
  }
  if (inherited("nodes") && request.tasks > 0)
    request.min_nodes = std::min(request.min_nodes, request.tasks);
  if (inherited("ntasks") && typed("ntasks-per-node")) request.tasks = 0;
  if (inherited("ntasks-per-node") && typed("ntasks")) request.tasks_per_node = 0;
  if (inherited("ntasks") && inherited("ntasks-per-node") && typed("nodes")) request.tasks = 0;
}

Applied settle_counts(OptionDraft& draft) {
  Resources& request = draft.resources();
  drop_inherited_counts(draft);
  if (request.tasks > 0 && request.min_nodes > request.tasks) {
    draft.warn(format("can't run {0} processes on {1} nodes, setting nnodes to {0}", request.tasks,
                      request.min_nodes));
    request.min_nodes = request.tasks;
  }
  if (request.tasks > 0) request.max_nodes = std::min(request.max_nodes, request.tasks);
  const uint64_t tasks =
      request.tasks > 0 ? request.tasks
                        : uint64_t{least_nodes(request)} * std::max(1U, request.tasks_per_node);
  if (tasks > INT32_MAX || tasks * request.cpus_per_task > INT32_MAX) {
    return option_error(format("the request is for more than {} CPUs", INT32_MAX), 1);
  }
  return {};
}

// A request names what it takes on each node, so a count for the job needs a fixed number of them.
Applied spread_evenly(OptionDraft& draft, std::vector<Counted>& gpus, const char* option) {
  Resources& request = draft.resources();
  const uint32_t nodes = least_nodes(request);
  for (Counted& gpu : gpus) {
    if (gpu.count % nodes != 0) {
      return option_error(
          format("--{}: {} GPUs cannot be spread evenly over {} nodes; use --gpus-per-node", option,
                 gpu.count, nodes));
    }
    gpu.count /= nodes;
  }
  request.min_nodes = request.max_nodes = nodes;
  return {};
}

tl::expected<std::vector<Counted>, OptionError> gpus_on_each_node(OptionDraft& draft) {
  GpuRequest& gpus = draft.gpus;
  const int ways =
      int{!gpus.total.empty()} + int{!gpus.per_node.empty()} + int{!gpus.per_task.empty()};
  if (ways > 1)
    return option_error(
        "only one of --gpus, --gpus-per-node and --gpus-per-task is supported at a time");
  if (!gpus.total.empty()) {
    BH_TRY(spread_evenly(draft, gpus.total, "gpus"));
    return gpus.total;
  }
  if (gpus.per_task.empty()) return gpus.per_node;
  const uint32_t tasks = least_tasks(draft.resources());
  for (Counted& gpu : gpus.per_task) {
    if (gpu.name == "gpu") draft.options.step.gpus_per_task += gpu.count;
    gpu.count *= tasks;
  }
  BH_TRY(spread_evenly(draft, gpus.per_task, "gpus-per-task"));
  return gpus.per_task;
}

Applied settle_gpus_per_socket(OptionDraft& draft) {
  GpuRequest& gpus = draft.gpus;
  if (gpus.per_socket.empty()) return {};
  const uint32_t sockets = draft.resources().sockets_per_node;
  if (sockets == 0)
    return option_error("--gpus-per-socket option requires --sockets-per-node specification", 1);
  if (!gpus.per_node.empty())
    return option_error("--gpus-per-socket and --gpus-per-node are mutually exclusive", 1);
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
    return option_error("--gpus-per-task is mutually exclusive with --ntasks-per-gpu", 1);
  const uint64_t on_each_node = std::max(count_gpus(gpus.per_node), count_gpus(request.gres));
  const uint64_t total = std::max(
      count_gpus(gpus.total), std::min<uint64_t>(on_each_node, INT32_MAX) * least_nodes(request));
  if (total == 0 && request.tasks == 0)
    return option_error("--ntasks-per-gpu needs a number of GPUs or of tasks", 1);
  if (total == 0) {
    gpus.total = {{"gpu", "", (request.tasks + each - 1) / each}};
    return {};
  }
  const bool is_inherited = draft.source_of("ntasks") == OptionSource::kEnvironment;
  if (total > INT32_MAX / each ||
      (request.tasks != 0 && !is_inherited && request.tasks != total * each)) {
    return option_error(
        format("--ntasks-per-gpu={} for {} GPUs does not fit the number of tasks", each, total), 1);
  }
  request.tasks = total * each;
  return {};
}

Applied settle_gpus(OptionDraft& draft) {
  Resources& request = draft.resources();
  const auto is_gpu = [](const Counted& gres) { return gres.name == "gpu"; };
  BH_LET(const std::vector<Counted> gpus, gpus_on_each_node(draft));
  std::vector<Counted> as_gres;
  std::copy_if(request.gres.begin(), request.gres.end(), std::back_inserter(as_gres), is_gpu);
  if (as_gres.empty()) {
    request.gres.insert(request.gres.end(), gpus.begin(), gpus.end());
  } else if (!gpus.empty() && gpus != as_gres) {
    return option_error("--gres and the --gpus options ask for different GPUs", 1);
  }
  if (!draft.gpus.memory_per_gpu_mb && draft.gpus.cpus_per_gpu == 0) return {};

  const uint64_t count = count_gpus(request.gres);
  if (count == 0 || count > UINT16_MAX || count * draft.gpus.cpus_per_gpu > INT32_MAX) {
    return option_error(
        "--mem-per-gpu and --cpus-per-gpu need a request for GPUs that a node could meet", 1);
  }
  if (draft.gpus.memory_per_gpu_mb) {
    request.memory_per_node_mb = count * *draft.gpus.memory_per_gpu_mb;
    draft.options.variables.push_back(
        format("SLURM_MEM_PER_GPU={}", *draft.gpus.memory_per_gpu_mb));
  }
  request.min_cpus_per_node =
      std::max<uint64_t>(request.min_cpus_per_node, count * draft.gpus.cpus_per_gpu);
  return {};
}

}  // namespace

Applied settle_resources(OptionDraft& draft) {
  BH_TRY(settle_memory(draft));
  BH_TRY(settle_gpus_per_socket(draft));
  BH_TRY(settle_tasks_per_gpu(draft));
  BH_TRY(settle_counts(draft));
  return settle_gpus(draft);
}

}  // namespace bulkhead
