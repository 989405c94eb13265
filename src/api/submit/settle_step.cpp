// The rules that join the options of an srun inside a job with those that it inherits.
#include <algorithm>
#include <utility>

#include "api/submit/option_draft.h"
#include "base/result.h"
#include "model/distribution.h"
#include "model/gpu_request.h"

namespace bulkhead::api::inline submit {
namespace {

bool is_gpu(const Counted& kind) { return kind.name == "gpu"; }

void settle_step_counts(OptionDraft& draft) {
  Resources& request = draft.resources();
  const bool names_nodes = draft.is_typed("nodes");
  if (names_nodes && request.tasks_per_node != 0 && !draft.is_typed("ntasks")) request.tasks = 0;
  if (request.tasks == 0) return;
  if (request.min_nodes > request.tasks) {
    fit_nodes_to_tasks(draft);
    request.max_nodes = request.tasks;
  }
  if (request.tasks_per_node != 0 && request.max_nodes != 0 &&
      request.tasks > uint64_t{request.tasks_per_node} * request.max_nodes) {
    draft.warn(
        format("can't honor --ntasks-per-node set to {} for {} tasks on {} nodes; ignoring it",
               request.tasks_per_node, request.tasks, request.max_nodes));
    request.tasks_per_node = 0;
  }
  const auto distribution = parse_distribution(draft.options.step.layout.distribution);
  if (!names_nodes && distribution && distribution->packs == true)
    request.min_nodes = std::min(request.min_nodes, 1U);
}

// What the step says about GPUs replaces the inherited counts that would outrank or undo it.
void drop_inherited_gpus(OptionDraft& draft) {
  GpuRequest& gpus = draft.gpus;
  const bool wants_none = gpus.wants_none;
  const bool is_per_task_typed = draft.is_typed("gpus-per-task") || draft.is_typed("tres-per-task");
  if (!draft.is_typed("gpus") && (wants_none || draft.is_typed("gpus-per-node")))
    gpus.total.clear();
  if (!draft.is_typed("gpus-per-node") && (wants_none || draft.is_typed("gpus")))
    gpus.per_node.clear();
  if (!is_per_task_typed && (wants_none || draft.is_typed("ntasks-per-gpu")))
    std::erase_if(gpus.per_task, is_gpu);
}

Applied settle_step_gres(OptionDraft& draft) {
  drop_inherited_gpus(draft);
  GpuRequest& gpus = draft.gpus;
  StepOptions& step = draft.options.step;
  StepGres gres{std::exchange(draft.resources().gres, {}), gpus.per_task, gpus.total};
  if (draft.is_typed("gpus-per-node") && !draft.is_typed("gres"))
    std::erase_if(gres.per_node, is_gpu);
  if (std::ranges::none_of(gres.per_node, is_gpu))
    gres.per_node.insert(gres.per_node.end(), gpus.per_node.begin(), gpus.per_node.end());
  step.gpus_per_task = std::min<uint64_t>(count_gpus(gres.per_task), INT32_MAX);

  const bool names_any = !gres.per_task.empty() || draft.source_of("gres") ||
                         draft.source_of("gpus") || draft.source_of("gpus-per-node");
  const bool has_gpus = count_gpus(gres.per_node) + count_gpus(gres.total) != 0;
  if (step.gpus_per_task != 0 || (names_any && !has_gpus)) {
    if (step.gpus_per_task != 0 && draft.is_typed("ntasks-per-gpu"))
      return conflict_error("--gpus-per-task is mutually exclusive with --ntasks-per-gpu");
    step.tasks_per_gpu = 0;
  }
  if (names_any) step.gres = std::move(gres);
  draft.resources().tasks_per_gpu = step.tasks_per_gpu;
  if (const auto memory = gpus.memory_per_gpu_mb) {
    draft.resources().memory_per_gpu_mb = *memory;
    draft.options.variables.push_back(format("SLURM_MEM_PER_GPU={}", *memory));
  }
  return {};
}

Applied settle_step_cpus(OptionDraft& draft) {
  Resources& request = draft.resources();
  StepOptions& step = draft.options.step;
  if (draft.is_typed("cpus-per-gpu")) {
    if (draft.is_typed("cpus-per-task")) return cpu_counts_conflict();
    request.cpus_per_task = 0;
  }
  if (request.cpus_per_task == 0) request.cpus_per_gpu = draft.gpus.cpus_per_gpu;

  if (std::exchange(request.exclusive, false)) {
    for (const char* rival : {"overlap", "whole"}) {
      if (!draft.is_typed("exclusive") || !draft.is_typed(rival)) continue;
      return request_error("--exclusive and --{} are mutually exclusive", rival);
    }
    step.exact = true;
  }
  if (step.layout.whole && !step.is_for_mpirun &&
      (request.cpus_per_task != 0 || request.cpus_per_gpu != 0)) {
    draft.warn(format("Ignoring --whole since {} used",
                      request.cpus_per_task != 0 ? "-c/--cpus-per-task" : "--cpus-per-gpu"));
    step.layout.whole = false;
  }
  return {};
}

}  // namespace

void drop_inherited_memory(OptionDraft& draft) {
  Resources& request = draft.resources();
  if (draft.gpus.memory_per_gpu_mb && !draft.is_typed("mem-per-cpu"))
    request.memory_per_cpu_mb.reset();
  if ((draft.gpus.memory_per_gpu_mb || request.memory_per_cpu_mb) && !draft.is_typed("mem"))
    request.memory_per_node_mb.reset();
}

Applied settle_step_resources(OptionDraft& draft) {
  draft.options.step.is_relative = draft.source_of("relative").has_value();
  draft.options.step.inherits_node_count = draft.source_of("nodes") == OptionSource::kEnvironment;
  draft.options.step.is_named = draft.is_typed("job-name");
  settle_step_counts(draft);
  BH_TRY(settle_step_gres(draft));
  return settle_step_cpus(draft);
}

}  // namespace bulkhead::api::inline submit
