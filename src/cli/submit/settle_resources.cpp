// The rules that join several options into one request.
#include <algorithm>

#include "base/result.h"
#include "cli/submit/option_draft.h"

namespace bulkhead {
namespace {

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
  if (inherited("nodes") && (typed("nodelist") || typed("exclude"))) {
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
  if (tasks > least_nodes(draft.resources()))
    draft.warn("--gpus-per-task: each task sees all of the job's GPUs on its node");
  for (Counted& gpu : gpus.per_task) gpu.count *= tasks;
  BH_TRY(spread_evenly(draft, gpus.per_task, "gpus-per-task"));
  return gpus.per_task;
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

  uint64_t count = 0;
  for (const Counted& gres : request.gres) count += is_gpu(gres) ? gres.count : 0;
  if (count == 0 || count > UINT16_MAX || count * draft.gpus.cpus_per_gpu > INT32_MAX) {
    return option_error(
        "--mem-per-gpu and --cpus-per-gpu need a request for GPUs that a node could meet", 1);
  }
  if (draft.gpus.memory_per_gpu_mb)
    request.memory_per_node_mb = count * *draft.gpus.memory_per_gpu_mb;
  request.min_cpus_per_node =
      std::max<uint64_t>(request.min_cpus_per_node, count * draft.gpus.cpus_per_gpu);
  return {};
}

}  // namespace

Applied settle_resources(OptionDraft& draft) {
  BH_TRY(settle_memory(draft));
  BH_TRY(settle_counts(draft));
  return settle_gpus(draft);
}

}  // namespace bulkhead
