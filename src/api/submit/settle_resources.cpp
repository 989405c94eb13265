// The rules that join several options into one request.
#include <algorithm>

#include "api/submit/option_draft.h"
#include "base/result.h"

namespace bulkhead::api::inline submit {
namespace {

// One way to ask for memory is kept: the one from the source with precedence.
Applied settle_memory(OptionDraft& draft) {
  const std::pair<const char*, std::optional<uint64_t>*> ways[] = {
      {"mem", &draft.resources().memory_per_node_mb},
      {"mem-per-cpu", &draft.resources().memory_per_cpu_mb},
      {"mem-per-gpu", &draft.gpus.memory_per_gpu_mb},
  };
  int highest = 0;
  for (const auto& way : ways) highest = std::max(highest, draft.precedence_of(way.first));
  int kept = 0;
  for (const auto& [name, size] : ways) {
    if (draft.precedence_of(name) != highest) size->reset();
    if (*size) ++kept;
  }
  if (kept > 1)
    return conflict_error("--mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive.");
  if (draft.resources().memory_per_cpu_mb == uint64_t{0}) {
    draft.resources().memory_per_cpu_mb.reset();
    draft.resources().memory_per_node_mb = 0;
  }
  return {};
}

// For a job that srun makes, the counts in its variables give way to those that were typed.
void drop_inherited_counts(OptionDraft& draft) {
  Resources& request = draft.resources();
  const auto inherited = [&](const char* name) {
    return draft.source_of(name) == OptionSource::kEnvironment;
  };
  if (inherited("nodes") && (draft.is_typed("nodelist") || draft.is_typed("exclude")))
    request.min_nodes = request.max_nodes = request.required_nodes.size();
  if (inherited("nodes") && request.tasks > 0)
    request.min_nodes = std::min(request.min_nodes, request.tasks);
  if (inherited("ntasks") && draft.is_typed("ntasks-per-node")) request.tasks = 0;
  if (inherited("ntasks-per-node") && draft.is_typed("ntasks")) request.tasks_per_node = 0;
  if (inherited("ntasks") && inherited("ntasks-per-node") && draft.is_typed("nodes"))
    request.tasks = 0;
}

// A fixed number of nodes gives one of tasks: for the threads that the job describes, or else so
// that there is something to count GPUs by.
void imply_tasks(OptionDraft& draft) {
  Resources& request = draft.resources();
  if (draft.command == JobCommand::kSrun || request.tasks != 0 || request.tasks_per_node != 0 ||
      request.min_nodes != request.max_nodes)
    return;
  uint64_t tasks = request.min_nodes != 0 ? request.min_nodes : request.required_nodes.size();
  bool is_implied = !draft.gpus.per_task.empty();
  for (const uint32_t count :
       {request.sockets_per_node, request.cores_per_socket, request.threads_per_core}) {
    tasks = std::min<uint64_t>(tasks * std::max(1U, count), UINT32_MAX);
    is_implied |= count != 0;
  }
  if (is_implied) request.tasks = tasks;
}

Applied settle_counts(OptionDraft& draft) {
  Resources& request = draft.resources();
  drop_inherited_counts(draft);
  if (request.min_nodes == 0 && request.tasks > 0 && request.required_nodes.size() > request.tasks)
    request.min_nodes = request.max_nodes = request.required_nodes.size();
  imply_tasks(draft);
  if (request.tasks > 0 && request.min_nodes > request.tasks) fit_nodes_to_tasks(draft);
  if (request.tasks > 0) request.max_nodes = std::min(request.max_nodes, request.tasks);
  const uint64_t tasks =
      request.tasks > 0 ? request.tasks
                        : uint64_t{least_nodes(request)} * std::max(1U, request.tasks_per_node);
  if (tasks > INT32_MAX || tasks * request.cpus_per_task > INT32_MAX)
    return request_error("the request is for more than {} CPUs", INT32_MAX);
  return {};
}

}  // namespace

void fit_nodes_to_tasks(OptionDraft& draft) {
  Resources& request = draft.resources();
  draft.warn(format("can't run {0} processes on {1} nodes, setting nnodes to {0}", request.tasks,
                    request.min_nodes));
  request.min_nodes = request.tasks;
}

Applied settle_resources(OptionDraft& draft) {
  const bool is_step = draft.options.step.job.has_value();
  if (is_step) drop_inherited_memory(draft);
  BH_TRY(settle_memory(draft));
  if (is_step) return settle_step_resources(draft);
  BH_TRY(settle_counts_by_gpus(draft));
  BH_TRY(settle_counts(draft));
  return settle_gpus(draft);
}

}  // namespace bulkhead::api::inline submit
