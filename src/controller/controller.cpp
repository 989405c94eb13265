#include "controller/controller.h"

#include "base/format.h"
#include "base/overloaded.h"
#include "controller/handlers.h"
#include "controller/job_table.h"
#include "controller/lifecycle.h"
#include "controller/waiters.h"

namespace bulkhead {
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
    if (!spec.starts_drained || record.drained) continue;
    record = {spec.name, record.incarnation, true, spec.reason, state.admin, state.now};
  }
}

void restore_jobs(State& state, Snapshot& snapshot) {
  std::vector<std::pair<JobId, std::string>> on_removed_nodes;
  snapshot.for_each_live_job([&](Job stored) {
    const Job& job = index_job(state, std::move(stored));
    if (!job.run) return;
    state.inventory.take(job.spec->resources.licenses);
    for (const NodeShare& share : job.run->shares) {
      if (share.released) continue;
      state.inventory.take(share);
      if (!state.inventory.find_node(share.node)) on_removed_nodes.emplace_back(job.id, share.node);
    }
  });
  for (Step& step : snapshot.running_steps) {
    state.running_steps[step.attempt.job][step.id] = std::move(step);
  }
  // An array's throttle can be judged only now that all of its tasks are in.
  for (const auto& [id, array] : state.arrays) reconsider_array(state, id);
  for (const auto& [id, node] : on_removed_nodes) {
    lose_share(state, state.jobs.at(id), node, format("Node {} left the configuration.", node));
  }
}

void take_report(State& state, const Reported& event) {
  const auto node = state.inventory.find_node(event.node);
  if (!node) return;
  if (std::holds_alternative<AgentLeft>(event.report)) forget_waiters_of(state, event.connection);
  std::visit(Overloaded{
                 [&](const Register& report) { handle(state, *node, event.connection, report); },
                 [&](const auto& report) {
                   if (state.nodes[*node].connection == event.connection)
                     handle(state, *node, report);
                 },
             },
             event.report);
}

void release_due_jobs(State& state) {
  while (!state.begin_times.empty() && state.begin_times.begin()->first <= state.now) {
    const JobId id = state.begin_times.extract(state.begin_times.begin()).value().second;
    reconsider(state, state.jobs.at(id));
  }
}

// In a loop, not by recursion: a chain of dependents can be as long as the queue.
void cancel_doomed_jobs(State& state) {
  while (!state.doomed.empty()) {
    Job* job = state.find_job(state.doomed.back());
    state.doomed.pop_back();
    if (job == nullptr || wait_reason(state, *job) != "DependencyNeverSatisfied") continue;
    end_job(state, *job,
            {.state = JobState::kCancelled,
             .cause = "dependency",
             .explanation = "A dependency can never be met: " + job->dependencies->to_string()});
  }
}

// Saves srun and salloc a round trip when their job starts in the batch that brought it.
void report_immediate_starts(State& state) {
  for (Effect& effect : state.batch.effects) {
    auto* reply = std::get_if<SendReply>(&effect);
    auto* submitted = reply != nullptr ? std::get_if<Submitted>(&reply->reply) : nullptr;
    const Job* job = submitted != nullptr ? state.find_job(submitted->job) : nullptr;
    if (job != nullptr && job->run && job->spec->kind != JobKind::kBatch) submitted->started = *job;
  }
}

}  // namespace

Controller::Controller(const ClusterConfig& config, UserId admin, Snapshot snapshot, UnixTime now)
    : state_(std::make_unique<State>(config, admin)) {
  state_->now = now;
  state_->next_job_id = std::max(config.first_job_id, snapshot.highest_job_id + 1);
  restore_nodes(*state_, std::move(snapshot.nodes));
  restore_jobs(*state_, snapshot);
}

Controller::~Controller() = default;

void Controller::apply(Event event, UnixTime now) {
  State& state = *state_;
  state.now = now;
  std::visit(Overloaded{
                 [&](Asked& asked) {
                   // An attempt that was requeued is not the end of its job.
                   std::erase_if(asked.facts.ended,
                                 [&](const EndedJob& job) { return state.jobs.contains(job.id); });
                   const auto decision = std::visit(
                       [&](auto& request) -> Decision<> {
                         if constexpr (requires { handle(state, asked, request); }) {
                           return handle(state, asked, request);
                         } else {
                           return refuse("Requested operation not supported on this system");
                         }
                       },
                       asked.request);
                   if (!decision) state.reply(asked.caller.id, decision.error());
                 },
                 [&](const CallerLeft& left) { forget_waiter(state, left.id); },
                 [&](const Reported& reported) { take_report(state, reported); },
                 [&](TimePassed) { release_due_jobs(state); },
             },
             event);
}

Batch Controller::close_batch(UnixTime now, bool may_start_jobs) {
  State& state = *state_;
  state.now = now;
  cancel_doomed_jobs(state);
  // A start can free a job that depends on it, which takes another pass.
  while (may_start_jobs && std::exchange(state.queue_needs_pass, false)) {
    state.queue.schedule(state.inventory,
                         [&](Placement placement) { start_job(state, std::move(placement)); });
  }
  report_immediate_starts(state);
  for (const JobId id : std::exchange(state.changed_jobs, {})) {
    state.batch.changes.jobs.push_back(state.jobs.at(id));
  }
  return std::exchange(state.batch, {});
}

std::optional<UnixTime> Controller::next_wakeup() const {
  if (state_->begin_times.empty()) return std::nullopt;
  return state_->begin_times.begin()->first;
}

bool Controller::has_more_to_schedule() const { return false; }

size_t Controller::live_jobs() const { return state_->jobs.size(); }

size_t Controller::busy_jobs() const { return state_->running_steps.size(); }

const Changes& Controller::open_changes() const { return state_->batch.changes; }

}  // namespace bulkhead
