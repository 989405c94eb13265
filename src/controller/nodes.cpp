#include <algorithm>

#include "base/format.h"
#include "controller/handlers.h"
#include "controller/lifecycle.h"
#include "controller/steps.h"

namespace bulkhead {
namespace {

constexpr size_t kLongestReason = 1024;

void update_availability(State& state, NodeIndex index) {
  const NodeStatus& node = state.nodes[index];
  state.inventory.set_available(index,
                                node.connection != 0 && !node.leaving && !node.record.drained);
  state.queue_needs_pass = true;
}

void set_drained(State& state, NodeIndex index, bool drained, std::string_view reason, UserId by) {
  NodeRecord& record = state.nodes[index].record;
  record.drained = drained;
  record.reason = drained ? reason.substr(0, kLongestReason) : "";
  record.reason_uid = by;
  record.reason_time = drained ? state.now : 0;
  state.batch.changes.nodes.push_back(record);
  update_availability(state, index);
}

// Says again all that the node may have missed about one job.
void repeat_orders(State& state, const std::string& node, const Job& job) {
  const AttemptId attempt = attempt_of(job);
  if (job.outcome) return state.order(node, {attempt, EndAttempt{*job.outcome}});
  state.order(node, {attempt, SetDeadline{deadline_of(job)}});
  for (const Step* step : running_steps_of(state, job.id)) {
    const auto is_due_here = [&](const NodeShare& share) {
      return share.node == node && !share.released;
    };
    if (step->id != kBatchStep &&
        std::any_of(step->shares.begin(), step->shares.end(), is_due_here)) {
      state.order(node, {attempt, GrantStep{*step}});
    }
  }
}

}  // namespace

void handle(State& state, NodeIndex index, ConnectionId from, const Register& report) {
  NodeStatus& node = state.nodes[index];
  const std::string& name = node.record.name;
  node.connection = from;
  node.leaving = false;
  update_availability(state, index);
  const bool remembers = node.record.incarnation == report.incarnation;
  if (!remembers) {
    node.record.incarnation = report.incarnation;
    state.batch.changes.nodes.push_back(node.record);
  }

  const std::set<AttemptId> known(report.attempts.begin(), report.attempts.end());
  for (const AttemptId attempt : known) {
    if (live_share(state, attempt, name) != nullptr) continue;
    state.order(name, {attempt, EndAttempt{{.state = JobState::kCancelled, .cause = "cancelled"}}});
  }
  std::vector<JobId> here;
  for (const auto& [id, job] : state.jobs) {
    if (job.submitter && job.submitter->node == name) watch_submitter(state, job);
    if (job.run && live_share(state, attempt_of(job), name) != nullptr) here.push_back(id);
  }
  for (const JobId id : here) {
    Job& job = state.jobs.at(id);
    const bool is_known = known.contains(attempt_of(job));
    // A node that remembers has never heard of the attempt. One that does not may have run it.
    if (!is_known && (!remembers || job.outcome)) {
      lose_share(state, job, name, format("Node {} restarted while the job ran.", name));
      continue;
    }
    if (!is_known) state.batch.effects.emplace_back(SendLaunch{from, job});
    repeat_orders(state, name, job);
  }
}

void handle(State& state, NodeIndex index, const NodeHealth& report) {
  NodeStatus& node = state.nodes[index];
  node.leaving = report.leaving;
  state.inventory.withhold(index, report.withheld);
  if (!report.drain_reason.empty() && !node.record.drained) {
    set_drained(state, index, true, report.drain_reason, state.admin);
  }
  update_availability(state, index);
}

void handle(State& state, NodeIndex index, const AgentLeft& /*report*/) {
  state.nodes[index].connection = 0;
  update_availability(state, index);
}

Decision<> handle(State& state, Asked& asked, ChangeNodes& request) {
  if (!state.is_admin(asked.caller.uid)) return denied();
  if (request.drain && request.reason.empty()) {
    return refuse("You must specify a reason when DOWNING or DRAINING a node");
  }
  Changed changed;
  for (const std::string& name : request.nodes) {
    if (const auto index = state.inventory.find_node(name)) {
      set_drained(state, *index, request.drain, request.reason, asked.caller.uid);
    } else {
      changed.exceptions.push_back({name, {.message = "Invalid node name specified"}});
    }
  }
  state.reply(asked.caller.id, std::move(changed));
  return {};
}

}  // namespace bulkhead
