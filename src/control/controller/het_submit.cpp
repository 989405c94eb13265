// The submission of a heterogeneous job.
#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "base/format.h"
#include "control/controller/handlers.h"
#include "control/controller/request_checks.h"
#include "control/controller/submit.h"
#include "model/het_job.h"

namespace bulkhead::control::inline controller {
namespace {

Decision<> link_components(const State& state, std::vector<Submit>& components) {
  if (components.size() < 2 || components.size() > kMostComponents)
    return refuse(format("A heterogeneous job has 2 to {} components", kMostComponents));
  Submit& first = components.front();
  const HetJob het{state.next_job_id, static_cast<uint16_t>(components.size()),
                   first.spec.kind == JobKind::kBatch};
  for (Submit& component : components) {
    if (!component.array.empty()) return refuse("Invalid job array specification");
    component.spec.het = het;
    if (&component == &first) continue;
    const bool is_of_srun = first.spec.kind == JobKind::kSingleStep;
    component.key = first.key;
    component.spec.kind = is_of_srun ? JobKind::kSingleStep : JobKind::kAllocation;
    component.outlives_submitter = !is_of_srun;  // it ends with its leader
    component.spec.mail = {};
  }
  return {};
}

// Each counts against the limits on submitted jobs while the later ones are judged.
Decision<std::vector<Admitted>> admit_components(State& state, Asked& asked,
                                                 std::vector<Submit>& components,
                                                 const EndedTargets& ended) {
  std::vector<Admitted> all;
  Decision<Admitted> next;
  for (Submit& component : components) {
    const auto id = static_cast<JobId>(state.next_job_id + all.size());
    next = admit_submission(state, asked, component, id, ended);
    if (!next) break;
    state.accounts.count_live(component.spec, 1);
    all.push_back(std::move(*next));
  }
  for (size_t i = 0; i < all.size(); ++i) state.accounts.count_live(components[i].spec, -1);
  if (next) return all;
  // As in Slurm, srun and salloc hear nothing about the components after the refused one.
  Facts& facts = asked.facts;
  if (!components.front().spec.het.is_batch && all.size() < facts.messages_by_component.size())
    facts.messages.resize(facts.messages_by_component[all.size()]);
  return tl::unexpected(std::move(next.error()));
}

Decision<> reply_with_joint_estimate(State& state, Asked& asked,
                                     const std::vector<Submit>& components) {
  Forecast* forecast = state.forecast_for(asked);
  if (forecast == nullptr) return {};
  std::vector<std::shared_ptr<const JobSpec>> specs;
  for (const Submit& each : components) specs.push_back(std::make_shared<const JobSpec>(each.spec));
  Submitted reply{.job = state.next_job_id,
                  .cluster = state.config.name,
                  .messages = std::move(asked.facts.messages)};
  for (const Estimate& part : forecast->estimate(specs)) {
    if (!reply.estimate) reply.estimate = {std::max(part.start_time, state.now), part.partition};
    std::string& nodes = reply.estimate->node_list;
    nodes.append(nodes.empty() ? "" : ",").append(part.node_list);
    reply.estimate->cpus += part.cpus;
  }
  return state.answer(asked, std::move(reply));
}

}  // namespace

Decision<> handle(State& state, Asked& asked, SubmitHetJob& request) {
  if (const auto earlier = asked.facts.earlier_submission)
    return state.answer(asked, Submitted{*earlier, state.config.name});
  std::vector<Submit>& components = request.components;
  BH_TRY(link_components(state, components));
  const EndedTargets ended(asked.facts.ended);
  BH_LET(std::vector<Admitted> all, admit_components(state, asked, components, ended));
  std::vector<const JobSpec*> specs;
  std::string advice;
  for (size_t i = 0; i < all.size(); ++i) {
    specs.push_back(&components[i].spec);
    if (advice.empty()) advice = all[i].advice;
  }
  BH_TRY(check_room_together(state, specs));
  if (components.front().test_only) {
    if (!advice.empty()) return refuse(kInvalidTimeLimit, advice);
    return reply_with_joint_estimate(state, asked, components);
  }
  const JobId leader = state.next_job_id;
  for (size_t i = 0; i < all.size(); ++i)
    enter_submission(state, std::move(all[i]), std::move(components[i].spec), ended);
  return acknowledge_submission(state, asked, components.front().key, leader, std::move(advice));
}

}  // namespace bulkhead::control::inline controller
