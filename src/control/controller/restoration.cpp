#include "control/controller/restoration.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "control/controller/controller_scripts.h"
#include "control/controller/job_table.h"
#include "control/controller/judgement.h"
#include "control/controller/lifecycle.h"
#include "control/controller/node_life.h"
#include "control/controller/nodes.h"
#include "model/periods.h"

namespace bulkhead::control::inline controller {
namespace {

void restore_nodes(State& state, std::vector<NodeRecord> records) {
  for (const NodeSpec& spec : state.config.nodes) state.nodes.push_back({{.name = spec.name}});
  for (NodeRecord& record : records) {
    const auto index = state.inventory.find_node(record.name);
    if (index) state.nodes[*index].record = std::move(record);
  }
  for (size_t i = 0; i < state.nodes.size(); ++i) {
    const NodeSpec& spec = state.config.nodes[i];
    NodeRecord& record = state.nodes[i].record;
    if (spec.starts_drained && !record.drained) {
      std::vector<Outage> outages = std::move(record.outages);
      record = {spec.name, record.incarnation, true, spec.reason, state.admin, state.now};
      record.drain_kind = DrainKind::kLasting;
      record.outages = std::move(outages);
    }
    if (record.resume_time != 0)
      state.next_node_resume = std::min(state.next_node_resume, record.resume_time);
    note_outage(record, record.reason_time != 0 ? record.reason_time : state.now);
    if (auto episode = episode_of(spec, record))
      state.nodes[i].episode.emplace() = std::move(*episode);
  }
}

// Gives the started jobs what they hold.
void restore_holdings(State& state, const std::vector<JobId>& started) {
  std::vector<std::pair<JobId, std::string>> on_removed_nodes;
  for (const JobId id : started) {
    const Job& job = state.jobs.at(id);
    take_resources(state, job);
    repeat_controller_script(state, job);
    for (const auto* shares : {&job.run->returned, &shares_of(job)}) {
      for (const NodeShare& share : *shares) {
        if (!share.released && !state.inventory.find_node(share.node))
          on_removed_nodes.emplace_back(job.id, share.node);
      }
    }
  }
  for (const auto& [id, node] : on_removed_nodes) {
    lose_share(state, state.jobs.at(id), node,
               node_lost(format("Node {} left the configuration.", node)));
  }
}

// Returns those that have started.
std::vector<JobId> restore_jobs(State& state, Snapshot& snapshot) {
  std::vector<JobId> started;
  snapshot.for_each_live_job([&](Job stored) {
    const Job& job = restore_job(state, std::move(stored));
    if (job.run) started.push_back(job.id);
  });
  for (Step& step : snapshot.running_steps) {
    state.running_steps[step.attempt.job][step.id] = std::move(step);
  }
  // An array's throttle can be judged only now that all of its tasks are in.
  for (const auto& [id, array] : state.arrays) reconsider_array(state, id);
  return started;
}

std::vector<JobId> take_over_jobs(State& state, State& previous) {
  std::vector<JobId> started;
  for (const auto& [id, holding] : previous.inventory.holdings()) started.push_back(id);
  state.take_jobs_of(previous);
  return started;
}

}  // namespace

std::unique_ptr<State> restore_state(const ClusterConfig& config, UserId admin, Snapshot snapshot,
                                     UnixTime now, State* previous) {
  auto restored = std::make_unique<State>(config, admin, snapshot.accounts, now);
  State& state = *restored;
  state.next_job_id = std::max(config.first_job_id, snapshot.highest_job_id + 1);
  restore_nodes(state, std::move(snapshot.nodes));
  for (Reservation& reservation : snapshot.reservations) state.bookings.put(std::move(reservation));
  state.bookings.float_to(now);
  restore_holdings(state, previous != nullptr ? take_over_jobs(state, *previous)
                                              : restore_jobs(state, snapshot));
  for (const NodeSpec& node : config.nodes) {
    if (!node.is_future) start_silence(state, node.name);
  }
  for (const auto& [host, jobs] : state.submitted_from) start_silence(state, host);
  return restored;
}

}  // namespace bulkhead::control::inline controller
