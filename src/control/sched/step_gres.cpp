#include "control/sched/step_gres.h"

#include <algorithm>

namespace bulkhead::control::inline sched {
namespace {

using Needs = std::vector<GresNeed>;

Needs needs_in(const StepGres& asked) {
  Needs needs;
  const auto add = [&](const std::vector<Counted>& list, GresScope scope) {
    for (const Counted& kind : list) {
      const auto is_rival = [&](const GresNeed& need) {
        return need.scope != scope && need.kind.name == kind.name;
      };
      if (kind.count != 0 && std::ranges::none_of(needs, is_rival)) needs.push_back({kind, scope});
    }
  };
  add(asked.per_node, GresScope::kNode);
  add(asked.per_task, GresScope::kTask);
  add(asked.total, GresScope::kStep);
  return needs;
}

Needs needs_in(const Resources& asked) {
  Needs needs;
  for (const Counted& kind : asked.gres) {
    if (kind.count == 0) continue;
    GresNeed& need = needs.emplace_back(GresNeed{kind});
    const bool varies = !asked.names_gpus_per_node && (asked.gpus_per_task != 0 || asked.gpus != 0);
    if (!need.is_gpu() || !varies) continue;
    const auto [count, scope] =
        asked.gpus_per_task != 0   ? std::pair(asked.gpus_per_task, GresScope::kTask)
        : asked.tasks_per_gpu != 0 ? std::pair(asked.tasks_per_gpu, GresScope::kTaskGroup)
                                   : std::pair(asked.gpus, GresScope::kStep);
    need.kind.count = count;
    need.scope = scope;
  }
  return needs;
}

bool leaves_out_nodes(const Job& job, const CreateStep& request) {
  const Resources& asked = request.resources;
  const auto is_fewer = [&](size_t count) { return count != 0 && count < shares_of(job).size(); };
  return is_fewer(asked.max_nodes) || is_fewer(asked.tasks) || request.layout.first_node != 0 ||
         !asked.excluded_nodes.empty() ||
         (asked.max_nodes == 0 && is_fewer(asked.required_nodes.size()));
}

Needs inherited_needs(const Job& job, const CreateStep& request) {
  const Resources& of_job = job.spec->resources;
  Needs needs = needs_in(of_job);
  for (GresNeed& need : needs) {
    // How many the job has depends on the sockets that it got.
    if (need.is_gpu() && need.scope == GresScope::kNode && of_job.gpus_per_socket != 0 &&
        !of_job.names_gpus_per_node) {
      need.kind.count = INT32_MAX;
      need.scope = GresScope::kNodeAtMost;
    }
    // Some of the nodes may not have the job's total, and the step has not asked for it.
    if (need.scope == GresScope::kStep && leaves_out_nodes(job, request))
      need.scope = GresScope::kNodeAtMost;
  }
  return needs;
}

}  // namespace

std::vector<GresNeed> gres_needs(const Job& job, const CreateStep& request) {
  const Resources& asked = request.resources;
  Needs needs = request.gres         ? needs_in(*request.gres)
                : asked.gres.empty() ? inherited_needs(job, request)
                                     : needs_in(asked);
  if (asked.tasks_per_gpu != 0) {
    const auto gpus = std::ranges::find_if(needs, &GresNeed::is_gpu);
    if (gpus == needs.end()) {
      needs.push_back({{"gpu", "", asked.tasks_per_gpu}, GresScope::kTaskGroup});
    } else if (gpus->scope == GresScope::kTaskGroup) {
      gpus->kind.count = asked.tasks_per_gpu;
    }
  }
  std::stable_partition(needs.begin(), needs.end(),
                        [](const GresNeed& need) { return !need.kind.type.empty(); });
  return needs;
}

}  // namespace bulkhead::control::inline sched
