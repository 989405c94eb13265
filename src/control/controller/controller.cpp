#include "control/controller/controller.h"

#include <algorithm>

#include "base/format.h"
#include "base/overloaded.h"
#include "base/text.h"
#include "control/controller/alarms.h"
#include "control/controller/controller_scripts.h"
#include "control/controller/dependencies.h"
#include "control/controller/gpu_layout.h"
#include "control/controller/handlers.h"
#include "control/controller/het_jobs.h"
#include "control/controller/job_table.h"
#include "control/controller/lifecycle.h"
#include "control/controller/node_life.h"
#include "control/controller/nodes.h"
#include "control/controller/reservations.h"
#include "control/controller/restoration.h"
#include "control/controller/rights.h"
#include "control/controller/suspension.h"
#include "control/controller/trail.h"
#include "control/controller/waiters.h"
#include "model/periods.h"

namespace bulkhead::control::inline controller {
namespace {

class StateDispatcher : public Dispatcher {
 public:
  explicit StateDispatcher(State& state) : state_(state) {}

  uint32_t waiting_tasks(JobId id) const override {
    const Job& job = state_.jobs.at(id);
    if (!job.array || job.array->throttle == 0) return tasks_in(job);
    const auto started = static_cast<int64_t>(state_.arrays.at(job.array->id).started.size());
    return std::clamp<int64_t>(job.array->throttle - started, 1, tasks_in(job));
  }
  bool holds_back(const JobSpec& shape) const override { return is_held_back(state_, shape); }
  void start(Placement placement) override {
    std::vector<Placement> others = std::move(placement.companions);
    Job& job = allocate_job(state_, std::move(placement));
    if (others.empty()) return launch_job(state_, job);
    for (Job* component : allocate_companions(state_, job, std::move(others)))
      launch_job(state_, *component);
  }
  void preempt(Victim victim, JobId in_favour_of) override {
    preempt_job(state_, victim, in_favour_of);
  }

 private:
  State& state_;
};

void take_request(State& state, Asked& asked) {
  const ClientId client = asked.caller.id;
  // An attempt that was requeued is not the end of its job.
  std::erase_if(asked.facts.ended,
                [&](const EndedJob& job) { return state.jobs.contains(job.id); });
  expect_change(state, asked);
  constexpr const char* kForServer = "Only the controller's server can do that";
  const auto decision =
      std::visit(Overloaded{[](UpkeepRequest&) -> Decision<> { return refuse(kForServer); },
                            [](Observation&) -> Decision<> { return refuse(kForServer); },
                            [&](auto& request) { return handle(state, asked, request); }},
                 asked.request);
  if (decision) return;
  Refusal refusal = decision.error();
  // What job_submit.lua had to say comes first.
  std::vector<std::string>& lines = asked.facts.messages;
  if (!refusal.detail.empty()) lines.push_back(std::move(refusal.detail));
  refusal.detail = join(lines, "\n");
  state.reply(client, std::move(refusal));
}

// Before anything is decided at a new time, so that no late timer lets a job start that should not.
void advance_to(State& state, UnixTime now) {
  const UnixTime before = std::exchange(state.now, now);
  state.bookings.float_to(now);
  if (const auto change = state.bookings.next_change(before); change && *change <= now) {
    note_recurring_reservations(state);
    expire_reservations(state);
    state.scheduler.request_pass();
  }
  if (const auto period = state.accounts.next_period(); period && *period <= now)
    state.scheduler.request_pass();
  state.accounts.advance(now);
  ring_alarms(state);
  give_up_on_silent_hosts(state);
  resume_nodes_when_due(state);
}

void answer_from_forecast(State& state) {
  if (state.awaiting_forecast.empty()) return;
  state.fresh_forecast = state.scheduler.last_forecast();
  if (state.fresh_forecast == nullptr) {
    state.scheduler.forecast(state.now);
    return;
  }
  for (Asked& asked : std::exchange(state.awaiting_forecast, {})) take_request(state, asked);
  state.fresh_forecast = nullptr;
}

// What only a person can remove.
RefusalCode obstacle_to(const State& state, const Job& waiting) {
  if (waiting.hold != Hold::kNone) return kJobIsHeld;
  const auto partitions = state.inventory.find_partitions(waiting.spec->partition);
  const bool are_down = std::ranges::all_of(partitions, [](const PartitionStock* partition) {
    return partition->spec->state == PartitionState::kDown;
  });
  return are_down && !partitions.empty() ? kPartitionDown : kInOtherWords;
}

// Saves srun and salloc a round trip when their job starts in the batch that brought it.
void report_immediate_starts(State& state) {
  for (Effect& effect : state.batch.effects) {
    auto* reply = std::get_if<SendReply>(&effect);
    auto* submitted = reply != nullptr ? std::get_if<Submitted>(&reply->reply) : nullptr;
    const Job* job = submitted != nullptr ? state.find_job(submitted->job) : nullptr;
    if (job == nullptr || job->spec->kind == JobKind::kBatch) continue;
    if (job->run && !job->run->awaits_launch) submitted->started = *job;
    if (!job->run) submitted->obstacle = obstacle_to(state, *job);
    if (job->spec->kind == JobKind::kAllocation && state.config.uses_interactive_step)
      submitted->interactive_step_options = state.config.interactive_step_options;
  }
}

}  // namespace

Controller::Controller(const ClusterConfig& config, UserId admin, Snapshot snapshot, UnixTime now)
    : state_(restore_state(config, admin, std::move(snapshot), now, nullptr)) {}

void Controller::reconfigure(const ClusterConfig& config, UserId admin, Snapshot snapshot) {
  state_ = restore_state(config, admin, std::move(snapshot), state_->now, state_.get());
}

Controller::~Controller() = default;

void Controller::apply(Event event, UnixTime now) {
  State& state = *state_;
  advance_to(state, now);
  std::visit(Overloaded{
                 [&](Asked& asked) { take_request(state, asked); },
                 [&](const CallerLeft& left) { forget_waiter(state, left.id); },
                 [&](const Reported& reported) { take_report(state, reported); },
                 [&](const ScriptEnded& ended) { take_script_result(state, ended); },
                 [](TimePassed) {},
             },
             event);
}

void Controller::record(const Asked& asked, Transaction transaction, UnixTime now) {
  advance_to(*state_, now);
  record_transaction(*state_, asked, std::move(transaction));
}

void Controller::shift_clock(int64_t seconds) { shift_times(*state_, seconds); }

Batch Controller::close_batch(UnixTime now, bool may_start_jobs) {
  State& state = *state_;
  advance_to(state, now);
  work_on_sweeps(state);
  work_on_consequences(state);
  look_after_reservations(state);
  may_start_jobs_ = may_start_jobs;
  if (state.scheduler.has_work(may_start_jobs)) {
    if (may_start_jobs) resume_yielding_jobs(state);
    StateDispatcher dispatcher(state);
    const bool was_behind = control::has_backlog(state);
    state.scheduler.run_slice(dispatcher, now, may_start_jobs);
    if (!was_behind) work_on_consequences(state);
    look_after_reservations(state);
  }
  answer_from_forecast(state);
  report_immediate_starts(state);
  note_outages(state);
  note_periods(state);
  Changes& changes = state.batch.changes;
  changes.leaves_request_unfinished = !state.backlog.sweeps.empty();
  for (const JobId id : std::exchange(state.changed_jobs, {})) {
    changes.jobs.push_back(state.specs.whole(state.jobs.at(id)));
  }
  for (const auto& [job, id] : std::exchange(state.changed_steps, {}))
    changes.steps.push_back(state.running_steps.at(job).at(id));
  std::ranges::move(state.accounts.take_changes(), std::back_inserter(changes.accounts));
  return std::exchange(state.batch, {});
}

std::optional<UnixTime> Controller::next_wakeup() const {
  const State& state = *state_;
  const UnixTime next =
      std::min({state.alarms.empty() ? kEndOfTime : state.alarms.begin()->first,
                state.bookings.next_change(state.now).value_or(kEndOfTime),
                state.accounts.next_period().value_or(kEndOfTime), state.next_silence_check,
                state.next_node_resume, state.reservation_care.next_purge});
  return next != kEndOfTime ? std::optional(next) : std::nullopt;
}

bool Controller::has_more_to_schedule() const {
  return has_backlog() || state_->scheduler.has_work(may_start_jobs_);
}

bool Controller::has_backlog() const { return control::has_backlog(*state_); }

void Controller::finish_requests() {
  while (!state_->backlog.sweeps.empty()) work_on_sweeps(*state_);
}

Result<> Controller::recover_backlog(
    const std::function<Result<std::vector<EndedJob>>(JobId)>& find_ended) {
  return recover_news(*state_, find_ended);
}

bool Controller::is_wholly_live(const JobSelector& selector) const {
  if (!state_->arrays.contains(selector.id)) return state_->jobs.contains(selector.id);
  uint32_t live = 0;
  uint32_t named = 1;
  for (const JobId id : state_->select(selector)) {
    const ArrayPart& part = *state_->jobs.at(id).array;
    live += selector.tasks ? part.tasks.intersection(*selector.tasks).size() : part.tasks.size();
    named = part.count;
  }
  return live == (selector.tasks ? selector.tasks->size() : named);
}

bool Controller::is_administrator(UserId uid, const std::string& user_name) const {
  return state_->accounts.authority_of({user_name, state_->is_admin(uid)}) ==
         Authority::kAdministrator;
}

Sight Controller::sight_of(const Asked& asked) const {
  const JobRights rights(*state_, asked);
  return {rights.is_operator(), rights.is_operator() || !state_->config.private_data.nodes,
          rights.visibility()};
}

const Job* Controller::find_live_job(JobId id) const { return state_->find_job(id); }

void Controller::for_each_live_job(const std::function<void(const Job&)>& visit) const {
  for (const auto& [id, job] : state_->jobs) visit(job);
}

void Controller::for_each_node(const std::function<void(const NodeRecord&)>& visit) const {
  for (const NodeStatus& node : state_->nodes) visit(node.record);
}

Result<> Controller::check_may_change_to(const ClusterConfig& next) const {
  return check_held_gpus_stay(state_->inventory, next);
}

const std::vector<Partition>& Controller::partitions() const { return state_->config.partitions; }

std::string Controller::default_account(const std::string& user) const {
  JobSpec spec{.user = user};
  return state_->accounts.identify(spec, {user}, Partition()) ? spec.account : "";
}

size_t Controller::live_jobs() const { return state_->jobs.size(); }

size_t Controller::busy_jobs() const { return state_->running_steps.size(); }

bool Controller::has_queued_jobs() const { return state_->scheduler.queue().size() != 0; }

bool Controller::misses_nodes() const {
  for (size_t i = 0; i < state_->nodes.size(); ++i) {
    const NodeStatus& node = state_->nodes[i];
    if (node.connection == 0 && !node.record.down && !node.record.drained &&
        !state_->config.nodes[i].is_future)
      return true;
  }
  return false;
}

const Changes& Controller::open_changes() const { return state_->batch.changes; }

}  // namespace bulkhead::control::inline controller
