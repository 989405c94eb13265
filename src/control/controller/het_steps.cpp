// The steps of one srun, in the components of a job or on different nodes of an ordinary one.
#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "base/format.h"
#include "base/hostlist.h"
#include "control/controller/handlers.h"
#include "control/controller/step_placement.h"
#include "control/controller/steps.h"
#include "control/controller/waiters.h"
#include "model/het_job.h"

namespace bulkhead::control::inline controller {
namespace {

struct StepPart {
  Job* job = nullptr;
  CreateStep request;
};

// Slurm's srun finds these faults by itself, so its words are the details.
Decision<> check_groups(const Job& job, const CreateHetStep& request) {
  const uint32_t highest = request.groups.back();
  if (is_companion(job)) return refuse(kInvalidJobId, "Job not heterogeneous job leader");
  if (is_het(job) && highest >= job.spec->het.components) {
    return refuse(
        kInvalidJobId,
        format("Attempt to run a job step with het group value of {}, but the job allocation has "
               "maximum value of {}",
               highest, job.spec->het.components - 1));
  }
  if (!is_het(job) && highest >= request.parts.size()) {
    return refuse(kInvalidJobId,
                  format("Requested het-group offset exceeds highest hetjob index ({} > {})",
                         highest, request.parts.size() - 1));
  }
  return {};
}

Decision<std::vector<StepPart>> find_parts(State& state, const Asked& asked,
                                           const CreateHetStep& request) {
  const std::vector<uint32_t>& groups = request.groups;
  if (groups.empty() || groups.size() > kMostComponents || groups.size() != request.parts.size() ||
      std::ranges::adjacent_find(groups, std::greater_equal()) != groups.end()) {
    return refuse("The request for a step is malformed");
  }
  BH_LET(const Job* named, job_for_step(state, asked, request.parts.front()));
  BH_TRY(check_groups(*named, request));
  std::vector<StepPart> parts;
  for (size_t i = 0; i < groups.size(); ++i) {
    StepPart& part = parts.emplace_back(StepPart{.request = request.parts[i]});
    part.request.job = named->id + (is_het(*named) ? groups[i] : 0);
    part.request.from_node.clear();  // a component that has ended does not come back
    part.request.is_interactive &= groups.size() == 1;
    BH_LET(part.job, job_for_step(state, asked, part.request));
  }
  return parts;
}

// In one job, a part keeps off the nodes of the earlier ones, and takes one unless it says more.
Decision<CreateStep> beside(const StepPart& part, const std::vector<std::string>& taken) {
  CreateStep request = part.request;
  Resources& asked = request.resources;
  if (asked.min_nodes == 0 && asked.tasks == 0 && asked.required_nodes.empty())
    asked.min_nodes = asked.max_nodes = 1;
  for (const std::string& node : asked.required_nodes) {
    if (!holds(taken, node)) continue;
    return refuse(kNoSuchNodes, format("Requested nodelist {} overlaps with excluded {}.",
                                       fold_hostlist(asked.required_nodes), fold_hostlist(taken)));
  }
  const size_t nodes = shares_of(*part.job).size();
  if (!taken.empty() && taken.size() + std::max(1U, asked.min_nodes) > nodes) {
    return refuse(kInvalidNodeCount,
                  format("Allocation failure of {} nodes: job size of {}, already allocated {} "
                         "nodes to previous components.",
                         std::max(1U, asked.min_nodes), nodes, taken.size()));
  }
  asked.excluded_nodes.insert(asked.excluded_nodes.end(), taken.begin(), taken.end());
  std::ranges::sort(asked.excluded_nodes);
  return request;
}

using PlacePart = std::function<Decision<std::optional<Step>>(const Job&, const CreateStep&)>;

// It stops before a part that has to wait.
Decision<std::vector<Step>> place_parts(State& state, const std::vector<StepPart>& parts,
                                        const PlacePart& place) {
  const bool share_job = parts.size() > 1 && !is_het(*parts.front().job);
  const StepId id = next_step_id(state, *parts.front().job, parts.front().request);
  std::vector<Step> steps;
  std::vector<std::string> taken;
  uint32_t tasks = 0;
  for (const StepPart& part : parts) {
    BH_LET(const CreateStep request, share_job ? beside(part, taken) : part.request);
    BH_LET(std::optional<Step> step, place(*part.job, request));
    if (!step) break;
    if (share_job) step->het_offset = steps.size();
    step->id = id + step->het_offset.value_or(0);
    step->first_task = std::exchange(tasks, tasks + total_tasks(step->shares));
    for (const NodeShare& share : step->shares) taken.push_back(share.node);
    steps.push_back(std::move(*step));
  }
  return steps;
}

Decision<> check_abilities(const State& state, const std::vector<Step>& steps) {
  for (const Step& step : steps) {
    for (const NodeShare& share : step.shares) {
      const auto node = state.inventory.find_node(share.node);
      if (!node || (state.inventory.nodes()[*node].abilities & kJoinsSteps) != 0) continue;
      return refuse(kOperationUnsupported,
                    format("the agent of {} is too old for a heterogeneous step", share.node));
    }
  }
  return {};
}

}  // namespace

Decision<> handle(State& state, Asked& asked, CreateHetStep& request) {
  BH_LET(const std::vector<StepPart> parts, find_parts(state, asked, request));
  HetStepGranted reply;
  for (const StepPart& part : parts) {
    if (const Step* step = find_granted(state, part.request))
      reply.parts.push_back(describe_grant(state, *step));
  }
  if (reply.parts.size() == parts.size()) return state.answer(asked, std::move(reply));
  if (!reply.parts.empty()) return refuse(kJobIsOver, "", RefusalKind::kAlreadyEnded);

  auto steps = place_parts(state, parts, [&](const Job& job, const CreateStep& part) {
    return find_room_for_step(state, job, part);
  });
  if (!steps && parts.size() == 1) return tl::unexpected(steps.error());
  if (!steps || steps->size() < parts.size()) {
    // Other steps may have pushed an earlier part onto the nodes that a later one needs.
    BH_TRY(place_parts(state, parts, [&](const Job& job, const CreateStep& part) {
      return place_step(state, job, part, {});
    }));
    const JobId busy = parts[steps ? steps->size() : 0].job->id;
    if (!request.parts.front().wait) return refuse(kNodesBusy, "", RefusalKind::kBusy);
    add_waiter(state, busy, {asked.caller, std::move(request)});
    return {};
  }
  BH_TRY(check_abilities(state, *steps));
  for (size_t i = 0; i < parts.size(); ++i) {
    const Step& step = grant_step(state, *parts[i].job, parts[i].request, std::move((*steps)[i]));
    reply.parts.push_back(describe_grant(state, step));
  }
  return state.answer(asked, std::move(reply));
}

}  // namespace bulkhead::control::inline controller
