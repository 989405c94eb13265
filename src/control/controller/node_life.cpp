#include "control/controller/node_life.h"

#include <algorithm>
#include <vector>

#include "base/format.h"
#include "control/controller/handlers.h"
#include "control/controller/lifecycle.h"
#include "control/controller/nodes.h"

namespace bulkhead::control::inline controller {
namespace {

// A reason that someone else gave stays, and so does the drain that goes with it.
void mark_down(State& state, NodeIndex index, DownCause cause) {
  NodeRecord& record = state.nodes[index].record;
  if (record.down && record.down_cause != DownCause::kSilence) return;
  record.down = true;
  record.down_cause = cause;
  if (record.drain_kind == DrainKind::kLasting) return state.batch.changes.nodes.push_back(record);
  set_drain(state, index, DrainKind::kAbsence,
            cause == DownCause::kSilence ? kNotResponding : kUnexpectedReboot, state.admin);
}

void bring_back(State& state, NodeIndex index) {
  NodeRecord& record = state.nodes[index].record;
  record.down = false;
  if (std::exchange(record.drained_while_down, false) ||
      (record.down_cause != DownCause::kAdministrator && record.drain_kind != DrainKind::kAbsence))
    return state.batch.changes.nodes.push_back(record);
  set_drain(state, index, DrainKind::kNone, "", state.admin);
}

void give_up_on(State& state, const std::string& host) {
  if (const auto index = state.inventory.find_node(host)) {
    mark_down(state, *index, DownCause::kSilence);
    const std::string explanation = format("Node {} did not respond for {} seconds.", host,
                                           state.config.node_life.silence_seconds);
    for (const JobId id : jobs_on(state, *index))
      lose_share(state, state.jobs.at(id), host, node_lost(explanation));
  }
  const auto submitted = state.submitted_from.find(host);
  if (submitted == state.submitted_from.end()) return;
  for (const JobId id : JobIds(submitted->second)) handle(state, SubmitterGone{id});
}

std::string hardware_fault(const NodeSpec& spec, const Hardware& found, const NodeLife& life) {
  if (life.trusts_configuration || !found.fault.empty()) return found.fault;
  if (found.cpus < spec.cpus)
    return format("Low CPUs (reported:{} < configured:{})", found.cpus, spec.cpus);
  if (found.memory_mb >= spec.memory_mb) return "";
  return format("Low RealMemory (reported:{} < 100.00% of configured:{})", found.memory_mb,
                spec.memory_mb);
}

std::string_view boot_of(std::string_view incarnation) {
  return incarnation.substr(0, incarnation.find('/'));
}

}  // namespace

void start_silence(State& state, const std::string& host) {
  const uint32_t limit = state.config.node_life.silence_seconds;
  if (limit == 0) return;
  // The clock counts whole seconds, and the host gets all of its time.
  const UnixTime due = state.silent_hosts[host] = state.now + limit + 1;
  state.next_silence_check = std::min(state.next_silence_check, due);
}

void give_up_on_silent_hosts(State& state) {
  if (state.now < state.next_silence_check) return;
  state.next_silence_check = kEndOfTime;
  std::erase_if(state.silent_hosts, [&](const auto& entry) {
    const auto& [host, due] = entry;
    if (due <= state.now) give_up_on(state, host);
    if (due > state.now) state.next_silence_check = std::min(state.next_silence_check, due);
    return due <= state.now;
  });
}

void judge_arrival(State& state, NodeIndex index, const Register& report) {
  const NodeRecord& record = state.nodes[index].record;
  const NodeLife& life = state.config.node_life;
  // The nodes of "bulkhead up" come and go with a machine that nobody administers.
  if (!report.hardware) {
    if (record.down && record.down_cause != DownCause::kAdministrator) bring_back(state, index);
    return;
  }
  const bool has_rebooted =
      !record.incarnation.empty() && boot_of(record.incarnation) != boot_of(report.incarnation);
  if (has_rebooted && life.return_policy != ReturnPolicy::kAlways)
    mark_down(state, index, DownCause::kReboot);
  const bool may_return = life.return_policy == ReturnPolicy::kAlways ||
                          (life.return_policy == ReturnPolicy::kIfItWasSilent &&
                           record.down_cause == DownCause::kSilence);
  if (record.down && may_return) bring_back(state, index);
}

void judge_hardware(State& state, NodeIndex index, const Hardware& found) {
  std::string& fault = state.nodes[index].hardware_fault;
  fault = hardware_fault(state.config.nodes[index], found, state.config.node_life);
  if (!fault.empty()) drain_for_fault(state, index, fault);
}

void note_outage(NodeRecord& record, UnixTime now) {
  constexpr size_t kMostOutagesOfNode = 500;
  std::vector<Outage>& outages = record.outages;
  const bool was_out = !outages.empty() && outages.back().end == 0;
  if (was_out == record.drained) return;
  if (was_out) {
    outages.back().end = std::max(now, outages.back().start);
    return;
  }
  if (outages.size() >= kMostOutagesOfNode) outages.erase(outages.begin());
  outages.push_back({outages.empty() ? now : std::max(now, outages.back().end)});
}

void note_outages(State& state) {
  for (NodeRecord& changed : state.batch.changes.nodes) {
    const auto index = state.inventory.find_node(changed.name);
    if (!index) continue;
    NodeRecord& record = state.nodes[*index].record;
    note_outage(record, state.now);
    changed.outages = record.outages;
  }
}

}  // namespace bulkhead::control::inline controller
