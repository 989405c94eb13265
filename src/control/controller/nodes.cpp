#include "control/controller/nodes.h"

#include <algorithm>

#include "base/format.h"
#include "base/overloaded.h"
#include "control/controller/handlers.h"
#include "control/controller/judgement.h"
#include "control/controller/lifecycle.h"
#include "control/controller/node_life.h"
#include "control/controller/shrinking.h"
#include "control/controller/steps.h"
#include "control/controller/waiters.h"

namespace bulkhead::control::inline controller {
namespace {

Outcome lost_with_store() {
  return {.state = JobState::kNodeFail,
          .cause = Cause::kEndLost,
          .explanation =
              "The store went back to a time when the job still ran. It is counted until then."};
}

void update_availability(State& state, NodeIndex index) {
  const NodeStatus& node = state.nodes[index];
  state.inventory.set_available(
      index, node.connection != 0 && !node.leaving && !node.record.drained && node.stale.empty());
}

// Says again all that the node may have missed about one job.
void repeat_orders(State& state, const std::string& node, const Job& job, bool is_known) {
  const AttemptId attempt = attempt_of(job);
  if (job.outcome) return state.order(node, {attempt, EndAttempt{*job.outcome}});
  if (const NodeShare* share = live_share(state, attempt, node))
    state.order(node, {attempt, allocation_order(job, *share)});
  if (job.state == JobState::kSuspended || is_known) {
    state.order(node, {attempt, SuspendAttempt{job.state == JobState::kSuspended}});
  }
  repeat_grants(state, job, node);
}

// A launch fault's drain gives way to any other.
bool accepts_drain(const NodeRecord& record) {
  return !record.drained || record.drain_kind == DrainKind::kLaunchFault;
}

// Any other drain stays as it is, and outlasts the fault.
void follow_launch_fault(State& state, NodeIndex index, const std::string& fault) {
  NodeRecord& record = state.nodes[index].record;
  if (fault.empty() && record.drain_kind == DrainKind::kLaunchFault)
    set_drain(state, index, DrainKind::kNone, "", state.admin);
  if (fault.empty() || record.drained) return;
  set_drain(state, index, DrainKind::kLaunchFault, fault, state.admin);
}

// Every report repeats the loss. It drains the node once, so that a resume holds until it grows.
void follow_lost_memory(State& state, NodeIndex index, const NodeHealth& report) {
  NodeRecord& record = state.nodes[index].record;
  uint64_t& known = record.drained_for_lost_bytes;
  if (report.drain_reason.empty()) {
    if (std::exchange(known, 0) != 0) state.batch.changes.nodes.push_back(record);
    return;
  }
  const uint64_t lost = report.readings ? report.readings->lost_bytes.value_or(0) : 0;
  if (!accepts_drain(record) || lost < known + known / 4) return;
  known = lost;
  set_drain(state, index, DrainKind::kLasting, report.drain_reason, state.admin);
}

void lose_agent(State& state, const std::string& host, std::optional<NodeIndex> node) {
  start_silence(state, host);
  state.login_hosts.erase(host);
  if (!node) return;
  state.nodes[*node].connection = 0;
  update_availability(state, *node);
}

void take_registration(State& state, NodeIndex index, ConnectionId from, const Register& report) {
  NodeStatus& node = state.nodes[index];
  const std::string& name = node.record.name;
  const bool has_arrived = std::exchange(node.connection, from) != from;
  node.leaving = false;
  state.inventory.take_registration(index, report);
  if (has_arrived) judge_arrival(state, index, report);
  if (report.hardware) judge_hardware(state, index, *report.hardware);
  const bool remembers = node.record.incarnation == report.incarnation;
  const UnixTime known_until = std::exchange(node.record.known_until, 0);
  if (!remembers) {
    node.record.incarnation = report.incarnation;
    state.batch.changes.nodes.push_back(node.record);
  }

  const std::set<AttemptId> known(report.attempts.begin(), report.attempts.end());
  std::erase_if(node.stale,
                [&](AttemptId attempt) { return has_arrived || !known.contains(attempt); });
  for (const AttemptId attempt : known) {
    // A store that was restored does not know the latest ids.
    state.next_job_id = std::max(state.next_job_id, attempt.job + 1);
    if (live_share(state, attempt, name) != nullptr ||
        returned_share(state, attempt, name) != nullptr)
      continue;
    state.order(
        name, {attempt,
               EndAttempt{node_lost(format("Node {} was given up on while the job ran.", name))}});
    if (!has_arrived) continue;
    // No KillWait, since the next attempt may be writing the same files already.
    state.order(name, {attempt, SignalAttempt{kKillSignal, SignalScope::kEverything}});
    node.stale.push_back(attempt);
  }
  update_availability(state, index);
  for (const JobId id : jobs_on(state, index)) {
    Job& job = state.jobs.at(id);
    if (job.run->awaits_launch && !job.outcome) continue;
    if (returned_share(state, attempt_of(job), name) != nullptr) {
      order_return(state, job, name);
      continue;
    }
    const bool is_known = known.contains(attempt_of(job));
    // A node that does not remember may have run the attempt. One that does may still have its
    // launch on the way, so only the node can say that it has ended.
    if (!is_known && !remembers) {
      if (known_until != 0) findings_of(job).given_up_time = known_until;
      lose_share(state, job, name,
                 known_until != 0
                     ? lost_with_store()
                     : node_lost(format("Node {} restarted while the job ran.", name)));
      continue;
    }
    if (!is_known && !job.outcome)
      state.batch.effects.emplace_back(SendLaunch{from, std::make_shared<Job>(job)});
    repeat_orders(state, name, job, is_known);
  }
}

void handle(State& state, NodeIndex index, const NodeHealth& report) {
  NodeStatus& node = state.nodes[index];
  node.leaving = report.leaving;
  state.inventory.withhold(index, report.withheld);
  if (report.readings) node.readings.emplace() = *report.readings;
  follow_lost_memory(state, index, report);
  follow_launch_fault(state, index, report.launch_fault);
  update_availability(state, index);
}

}  // namespace

void set_drain(State& state, NodeIndex index, DrainKind kind, std::string_view reason, UserId by) {
  NodeRecord& record = state.nodes[index].record;
  const bool drained = record.drained = kind != DrainKind::kNone;
  record.down &= drained;
  record.drained_while_down &= record.down;
  record.fails &= drained;
  if (!drained) record.resume_time = 0;
  record.drain_kind = kind;
  record.reason = drained ? reason.substr(0, kLongestReason) : "";
  record.reason_uid = by;
  record.reason_time = drained ? state.now : 0;
  state.batch.changes.nodes.push_back(record);
  update_availability(state, index);
}

std::vector<JobId> jobs_on(const State& state, NodeIndex node) {
  std::vector<JobId> ids;
  for (const Tenant& tenant : state.inventory.nodes()[node].tenants)
    ids.push_back(tenant.holding->job->id);
  return ids;
}

void forget_stale_attempt(State& state, NodeIndex node, AttemptId attempt) {
  if (std::erase(state.nodes[node].stale, attempt) > 0) update_availability(state, node);
}

void drain_for_fault(State& state, NodeIndex node, std::string_view reason) {
  if (accepts_drain(state.nodes[node].record))
    set_drain(state, node, DrainKind::kLasting, reason, state.admin);
}

void take_report(State& state, const Reported& event) {
  const std::string& host = event.node;
  const auto node = state.inventory.find_node(host);
  if (const auto* registration = std::get_if<Register>(&event.report)) {
    state.silent_hosts.erase(host);
    if (node) take_registration(state, *node, event.connection, *registration);
    if (!node) state.login_hosts[host] = event.connection;
    if (const JobIds* submitted = find_in(state.submitted_from, host)) {
      for (const JobId id : *submitted) watch_submitter(state, state.jobs.at(id));
    }
    return;
  }
  if (std::holds_alternative<AgentLeft>(event.report)) forget_waiters_of(state, event.connection);
  if (state.connection_of(host) != event.connection) return;
  std::visit(Overloaded{
                 [](const Register&) {},
                 [&](const SubmitterGone& gone) { handle(state, gone); },
                 [&](const AttemptEnded& report) {
                   if (!node) return;
                   if (event.record) correct_record(state, *node, *event.record, report);
                   handle(state, *node, report);
                 },
                 [&](const AgentLeft&) { lose_agent(state, host, node); },
                 [&](const auto& report) {
                   if (node) handle(state, *node, report);
                 },
             },
             event.report);
}

}  // namespace bulkhead::control::inline controller
