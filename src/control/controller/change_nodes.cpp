// scontrol update NodeName=.
#include <algorithm>

#include "base/result.h"
#include "base/text.h"
#include "control/controller/handlers.h"
#include "control/controller/judgement.h"
#include "control/controller/lifecycle.h"
#include "control/controller/node_life.h"
#include "control/controller/nodes.h"
#include "control/controller/rights.h"
#include "control/controller/shrinking.h"

namespace bulkhead::control::inline controller {
namespace {

constexpr const char* kInvalidState = "Invalid node state specified";

// A node that answers ends its jobs itself. One that does not is told to when it returns.
void take_down(State& state, NodeIndex index) {
  NodeStatus& node = state.nodes[index];
  node.record.down = true;
  node.record.down_cause = DownCause::kAdministrator;
  const std::string explanation = format("An administrator took node {} down.", node.record.name);
  for (const JobId id : jobs_on(state, index)) {
    Job& job = state.jobs.at(id);
    if (node.connection == 0) {
      lose_share(state, job, node.record.name, node_lost(explanation));
    } else if (returned_share(state, attempt_of(job), node.record.name) == nullptr) {
      note_failed_node(job, node.record.name);
      end_job(state, job, node_lost(explanation));
    }
  }
}

Decision<> check_resumption(const NodeStatus& node) {
  if (!node.record.drained) return refuse(kInvalidState, "the node is neither drained nor down");
  if (!node.hardware_fault.empty()) return refuse(kInvalidState, node.hardware_fault);
  if (node.record.drain_kind == DrainKind::kLaunchFault)
    return refuse(kInvalidState, node.record.reason + "; the node returns by itself");
  return {};
}

void resume_node(State& state, NodeIndex index, UserId by) {
  set_drain(state, index, DrainKind::kNone, "", by);
  if (state.nodes[index].connection == 0) start_silence(state, state.nodes[index].record.name);
}

void drain_node(State& state, NodeIndex index, const ChangeNodes& request, UserId by) {
  NodeRecord& record = state.nodes[index].record;
  if (!request.down) {
    record.drained_while_down = record.down;
    record.fails = request.fails;
  } else if (!record.down) {
    record.drained_while_down = record.drain_kind == DrainKind::kLasting;
  }
  if (request.down) take_down(state, index);
  record.resume_time =
      request.resume_seconds.value_or(0) != 0 ? state.now + *request.resume_seconds : 0;
  if (record.resume_time != 0)
    state.next_node_resume = std::min(state.next_node_resume, record.resume_time);
  set_drain(state, index, DrainKind::kLasting, request.reason, by);
}

// The node's kinds stay, and one that is not named has a count of 0. GPUs are devices, which only
// the configuration can describe.
Decision<std::vector<Counted>> recounted_gres(const NodeSpec& node,
                                              const std::vector<Counted>& wanted) {
  std::vector<Counted> kinds = node.gres;
  for (Counted& kind : kinds) kind.count = kind.name == "gpu" ? kind.count : 0;
  for (const Counted& item : wanted) {
    const auto kind = std::ranges::find_if(kinds, [&](const Counted& each) {
      return each.name == item.name && (item.type.empty() || each.type == item.type);
    });
    if (kind == kinds.end())
      return refuse(kInvalidGres, format("the node is configured without '{}'", item.name));
    if (item.name == "gpu" && item.count != kind->count)
      return refuse(kInvalidGres, "the number of GPUs changes only with the configuration");
    if (item.count > INT64_MAX / 2) return refuse(kInvalidGres, "the count is too large");
    kind->count = item.count;
  }
  return kinds;
}

Decision<> change_node(State& state, NodeIndex index, const ChangeNodes& request, UserId by) {
  NodeRecord& record = state.nodes[index].record;
  NodeSpec& spec = state.config.nodes[index];
  const bool stays_as_it_is = request.only_undrains && (record.down || !record.drained);
  const bool resumes = !request.keeps_state && !request.drain && !stays_as_it_is;
  if (resumes) BH_TRY(check_resumption(state.nodes[index]));
  if (request.keeps_state && !request.reason.empty() && !record.drained)
    return refuse(kInvalidState, "the node is neither drained nor down");
  if (!request.gres.empty()) {
    BH_LET(spec.gres, recounted_gres(spec, request.gres));
    state.inventory.restock(index);
  }
  if (request.comment) record.comment = request.comment->substr(0, kLongestReason);
  spec.weight = request.weight.value_or(spec.weight);
  if (request.features) {
    const std::vector<std::string_view> features = split(*request.features, ',');
    spec.features.assign(features.begin(), features.end());
  }
  if (resumes) {
    resume_node(state, index, by);
  } else if (!request.keeps_state && request.drain) {
    drain_node(state, index, request, by);
  } else {
    if (request.only_undrains) record.drained_while_down = record.fails = false;
    if (request.keeps_state && !request.reason.empty()) {
      record.reason = request.reason.substr(0, kLongestReason);
      if (record.drain_kind == DrainKind::kAbsence) record.drain_kind = DrainKind::kLasting;
    }
    if (request.resume_seconds == 0U) record.resume_time = 0;
    state.batch.changes.nodes.push_back(record);
  }
  return {};
}

}  // namespace

void resume_nodes_when_due(State& state) {
  if (state.now < state.next_node_resume) return;
  state.next_node_resume = kEndOfTime;
  for (NodeIndex index = 0; index < state.nodes.size(); ++index) {
    NodeRecord& record = state.nodes[index].record;
    if (record.resume_time > state.now) {
      state.next_node_resume = std::min(state.next_node_resume, record.resume_time);
    } else if (std::exchange(record.resume_time, 0) != 0 && check_resumption(state.nodes[index])) {
      resume_node(state, index, state.admin);
    }
  }
}

Decision<> handle(State& state, Asked& asked, ChangeNodes& request) {
  if (!covers(authority_of(state, asked), Authority::kAdministrator)) return denied();
  if (request.drain && request.reason.empty())
    return refuse("You must specify a reason when DOWNING or DRAINING a node");
  Changed changed;
  for (const std::string& name : request.nodes) {
    const auto index = state.inventory.find_node(name);
    const Decision<> done =
        index ? change_node(state, *index, request, asked.caller.uid) : refuse(kInvalidNodeName);
    if (!done) changed.exceptions.push_back({name, done.error()});
  }
  if (request.weight || request.features || !request.gres.empty())
    state.inventory.index_partitions();
  return state.answer(asked, std::move(changed));
}

}  // namespace bulkhead::control::inline controller
