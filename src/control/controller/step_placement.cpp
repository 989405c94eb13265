#include "control/controller/step_placement.h"

#include <algorithm>
#include <set>
#include <string_view>

#include "base/result.h"
#include "control/controller/request_checks.h"
#include "control/sched/step_fit.h"

namespace bulkhead::control::inline controller {
namespace {

constexpr size_t kMostKindsOfGres = 64;

std::optional<Step> fit_in(const State& state, const Job& job, const CreateStep& request,
                           const std::vector<const Step*>& running) {
  return fit_step(job, request, running, state.config, [&](const std::string& name) {
    const auto index = state.inventory.find_node(name);
    if (!index) return StepNode();
    return StepNode{&state.config.nodes[*index], &state.inventory.nodes()[*index].gpu_distances};
  });
}

Decision<> check_step_gres(const CreateStep& request) {
  if (!request.gres) return {};
  const StepGres& gres = *request.gres;
  // More would overflow, and no node has as many.
  const auto is_huge = [](const Counted& kind) { return kind.count > uint64_t{1} << 50; };
  for (const std::vector<Counted>* list : {&gres.per_node, &gres.per_task, &gres.total}) {
    if (list->size() > kMostKindsOfGres || std::ranges::any_of(*list, is_huge))
      return refuse(kInvalidGres);
  }
  return {};
}

Decision<> check_node_count(const Job& job, const CreateStep& request) {
  const Resources& asked = request.resources;
  const uint64_t first = request.layout.first_node;
  const uint32_t least = std::max(1U, asked.min_nodes);
  const std::vector<NodeShare>& all = shares_of(job);
  if (first != 0 && first + least > all.size()) {
    return refuse(kInvalidNodeCount,
                  format("--relative and --nodes option incompatible with count of allocated "
                         "nodes ({}+{}>{})",
                         first, least, all.size()));
  }
  const std::set<std::string_view> excluded(asked.excluded_nodes.begin(),
                                            asked.excluded_nodes.end());
  const size_t left = std::ranges::count_if(all, [&](const NodeShare& share) {
    return !share.released && !excluded.contains(share.node);
  });
  if (least <= left) return {};
  return refuse(kInvalidNodeCount,
                format("Only allocated {} nodes asked for {}{}", left, least,
                       asked.excluded_nodes.empty() ? "" : ", once the excluded are left out"));
}

// Drops one wish after another, until the step fits.
Decision<> explain_misfit(const State& state, const Job& job, CreateStep request) {
  BH_TRY(check_node_count(job, request));
  Resources& asked = request.resources;
  asked.memory_per_cpu_mb = asked.memory_per_node_mb = std::nullopt;
  asked.memory_per_gpu_mb = 0;
  if (fit_in(state, job, request, {})) return refuse(kTooMuchMemory);
  asked.cpus_per_gpu = 0;
  if (fit_in(state, job, request, {})) return refuse(kTooManyCpus);
  request.gres.emplace();
  asked.tasks_per_gpu = 0;
  if (fit_in(state, job, request, {})) return refuse(kInvalidGres);
  request.layout.hosts.clear();
  asked.required_nodes.clear();
  asked.excluded_nodes.clear();
  return refuse(fit_in(state, job, request, {}) ? kNoSuchNodes : kTooManyCpus);
}

}  // namespace

Decision<std::optional<Step>> place_step(const State& state, const Job& job,
                                         const CreateStep& request,
                                         const std::vector<const Step*>& running) {
  BH_TRY(check_step_gres(request));
  const uint32_t threads = job.spec->resources.threads_per_core;
  if (threads != 0 && request.resources.threads_per_core > threads)
    return refuse("Cannot request more threads per core than the job allocation");
  std::optional<Step> step = fit_in(state, job, request, running);
  if (!step && !fit_in(state, job, request, {})) BH_TRY(explain_misfit(state, job, request));
  return step;
}

}  // namespace bulkhead::control::inline controller
