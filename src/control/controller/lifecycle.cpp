#include "control/controller/lifecycle.h"

#include <algorithm>

#include "control/controller/alarms.h"
#include "control/controller/batch_host.h"
#include "control/controller/controller_scripts.h"
#include "control/controller/counts.h"
#include "control/controller/dependencies.h"
#include "control/controller/handlers.h"
#include "control/controller/het_jobs.h"
#include "control/controller/job_table.h"
#include "control/controller/judgement.h"
#include "control/controller/mail.h"
#include "control/controller/nodes.h"
#include "control/controller/requeue.h"
#include "control/controller/reservations.h"
#include "control/controller/run_times.h"
#include "control/controller/share_search.h"
#include "control/controller/shrinking.h"
#include "control/controller/steps.h"
#include "control/controller/waiters.h"
#include "control/sched/priority.h"
#include "control/sched/start_terms.h"

namespace bulkhead::control::inline controller {
namespace {

void close_run(State& state, Job& job) {
  date_and_charge(state, job);
  if (state.config.backfill.predicts() && !may_run_again(job.state))
    state.predictor.learn(*job.spec, elapsed_seconds(job, state.now));
  close_steps(state, job);
}

// It is committed together with the share's release, so the store gets each node's exactly once.
void keep_timeline(Changes& changes, const Job& job, const UseTimeline& timeline) {
  std::vector<TimelinePart>& parts = changes.timelines;
  // A wide job's nodes end together, and the batch should not hold a timeline for each.
  const auto is_of_job = [&](const TimelinePart& part) { return part.attempt == attempt_of(job); };
  const auto earlier = shares_of(job).size() > 1
                           ? std::find_if(parts.rbegin(), parts.rend(), is_of_job)
                           : parts.rend();
  if (earlier != parts.rend()) return add_node(earlier->timeline, timeline);
  parts.push_back({attempt_of(job), timeline});
}

// A job needs all of its nodes, so the first to end takes the others with it.
void end_with_share(State& state, Job& job, NodeShare& share, const Outcome& outcome) {
  share.released = true;  // that node needs no order
  end_job(state, job, outcome);
  end_share(state, job, share);
}

void take_use(State& state, Job& job, const std::string& node, const AttemptEnded& report) {
  count_leftovers(state.counts, node, report.leftovers);
  if (report.timeline) keep_timeline(state.batch.changes, job, *report.timeline);
  for (const StepEnded& step : report.steps) record_step_end(state, job, node, step);
  state.changed_jobs.insert(job.id);
}

// The QOS and the license that it took of several, and its partition's defaults. They are written
// to its spec, where the accounts and its steps look for them.
void take_choices(State& state, Job& job, const JobSpec& chosen) {
  if (job.spec->qos == chosen.qos && job.spec->resources == chosen.resources &&
      job.spec->time_limit_minutes == chosen.time_limit_minutes)
    return;
  state.accounts.count_live(*job.spec, -1);
  JobSpec& spec = own_spec(job);
  spec.qos = chosen.qos;
  spec.resources = chosen.resources;
  spec.time_limit_minutes = chosen.time_limit_minutes;
  state.accounts.count_live(spec, 1);
}

const Partition& partition_or_none(const State& state, const Job& started) {
  const PartitionStock* stock = state.inventory.find_partition(partition_of(started));
  static const Partition removed;
  return stock != nullptr ? *stock->spec : removed;
}

Tres tres_of(const State& state, const Job& job, const Partition& partition) {
  return with_billing(allocated_tres(job.spec->resources, shares_of(job)), partition, state.config);
}

}  // namespace

Job& allocate_job(State& state, Placement placement) {
  Job& job = split_first_task(state, state.jobs.at(placement.job));
  const uint32_t priority = state.priority_of(job);
  edit_job(state, job, [&](Job& started) {
    if (placement.chosen != nullptr) take_choices(state, started, *placement.chosen);
    started.state = JobState::kRunning;
    started.dependencies.reset();
    started.submit_time = std::min(started.submit_time, state.now);
    started.run.emplace() = {.start_time = state.now,
                             .allocation = std::move(placement.allocation),
                             .priority = priority,
                             .backfilled = placement.backfilled,
                             .awaits_launch = true};
    started.run->batch_host = choose_batch_host(state, started);
  });
  take_resources(state, job);
  ++state.counts.jobs_started;
  state.counts.jobs_backfilled += placement.backfilled ? 1 : 0;
  if (job.array) reconsider_array(state, job.array->id);
  return job;
}

void launch_job(State& state, Job& job) {
  if (!start_controller_prolog(state, job)) send_launch(state, job);
}

void send_launch(State& state, Job& job) {
  job.run->awaits_launch = false;
  job.run->keeper_abilities = kAllAbilities;
  for (const NodeShare& share : shares_of(job)) {
    if (const auto node = state.inventory.find_node(share.node))
      job.run->keeper_abilities &= state.inventory.nodes()[*node].abilities;
  }
  state.changed_jobs.insert(job.id);
  const auto launched = std::make_shared<const Job>(job);
  for (const NodeShare& share : shares_of(job))
    state.batch.effects.emplace_back(SendLaunch{state.connection_of(share.node), launched});
  if (job.spec->kind == JobKind::kBatch) open_batch_step(state, job);
  mail_start(state, job);
  tell_dependents_of_start(state, job);
  answer_waiters(state, job.id);
}

void revise_allocation(State& state, Job& job) {
  ++job.run->allocation.version;
  state.changed_jobs.insert(job.id);
  state.send_allocation(job);
  set_alarm(state, job);
  // Limits on running minutes count the time limit.
  tell_accounts(state, job);
}

void take_resources(State& state, const Job& job) {
  Holding& holding = state.inventory.enter(job);
  if (state.config.backfill.predicts())
    holding.predicted_seconds = state.predictor.predict(*job.spec);
  if (job.run->preempt_time != 0) {
    holding.leaves_at = job.run->preempt_time + preempt_terms(state.site, job).grace_seconds;
  }
  tell_accounts(state, job);
  if (holding.cpu_use == CpuUse::kYields) state.yielding.insert(job.id);
  set_alarm(state, job);
}

void tell_accounts(State& state, const Job& job) {
  const Partition& partition = partition_or_none(state, job);
  state.accounts.note_start(job, partition, tres_of(state, job, partition), state.now);
}

void date_and_charge(State& state, Job& ended) {
  const int64_t charged_seconds = elapsed_seconds(ended, state.now);
  date_job(ended, state.now);
  const int64_t owed = elapsed_seconds(ended, state.now) - charged_seconds;
  if (owed == 0) return;
  const Partition& partition = partition_or_none(state, ended);
  state.accounts.correct_charge(ended, partition, tres_of(state, ended, partition), owed);
}

void watch_submitter(State& state, const Job& job) {
  if (!job.submitter) return;
  if (const ConnectionId to = state.connection_of(job.submitter->node)) {
    state.batch.effects.emplace_back(
        SendWatch{to, {job.id, job.submitter->pid, job.submit_time, job.submitter->host_uptime}});
  }
}

void end_job(State& state, Job& job, Outcome outcome) {
  const bool was_ending = static_cast<bool>(job.outcome);
  if (!take_end_order(job, std::move(outcome))) return;
  if (!job.run) return finish_job(state, job.id);
  state.changed_jobs.insert(job.id);
  if (was_ending) return;
  job.state = JobState::kCompleting;
  state.inventory.note_ending(job);
  call_off_controller_prolog(state, job);
  state.order_all(job, EndAttempt{*job.outcome});
  if (is_het(job)) spread_end(state, job);
  answer_waiters(state, job.id);
}

void end_own_job(State& state, Job& job, const Outcome& outcome) {
  if (job.run && !job.outcome) note_cut(job, outcome);
  end_job(state, job, outcome);
}

void conclude_job(State& state, const Job& job) {
  if (!is_het(job)) return finish_job(state, job.id);
  pass_cut_to_leader(state, job);
  for (const JobId id : close_components(state, job)) finish_job(state, id);
}

void finish_job(State& state, JobId id) {
  if (const Job& live = state.jobs.at(id); live.run) {
    state.accounts.note_stop(id, state.now);
    state.inventory.leave(id);
    state.yielding.erase(id);
  }
  Job job = remove_job(state, id);
  const bool is_requeued =
      job.outcome->state == JobState::kRequeued || (job.run && job.run->requeue_follows);
  judge_job(job);
  if (job.run) {
    close_run(state, job);
  } else {
    job.end_time = state.now;
    job.submit_time = std::min(job.submit_time, state.now);
  }
  count_attempt(state.counts, job);
  if (!job.run && is_het(job)) spread_end(state, job);
  file_ended_attempt(state, std::move(job), is_requeued);
}

void file_ended_attempt(State& state, Job ended, bool is_requeued) {
  std::optional<Rerun> rerun = find_rerun(state, ended, is_requeued);
  settle_job(ended, rerun);
  if (rerun) {
    send_mail(state, ended, kMailRequeue);
    add_job(state, std::move(rerun->job));
    bring_back_companions(state, ended);
  } else {
    count_job(state.counts, ended);
    tell_dependents_of_end(state, ended);
    mail_end(state, ended);
  }
  note_use_of_reservations(state, ended);
  if (ended.array) reconsider_array(state, ended.array->id);
  answer_waiters(state, ended.id);
  if (ended.array) answer_waiters(state, ended.array->id);
  if (ended.run) state.scheduler.note_end();
  if (ended.run && findings_of(ended).unheard.empty()) ended.run->findings.reset();
  state.batch.changes.jobs.push_back(std::move(ended));
}

void end_share(State& state, Job& job, NodeShare& share) {
  share.released = true;
  if (const auto node = state.inventory.find_node(share.node)) {
    state.inventory.release(job.id, *node);
    state.nodes[*node].last_busy_time = state.now;
  }
  state.scheduler.note_end();
  state.changed_jobs.insert(job.id);
  const bool is_clear =
      job.outcome && all_released(shares_of(job)) && all_released(job.run->returned);
  if (is_clear && !start_controller_epilog(state, job)) conclude_job(state, job);
}

void lose_share(State& state, Job& job, const std::string& node, const Outcome& loss) {
  if (NodeShare* returned = returned_share(state, attempt_of(job), node))
    return end_returned_share(state, job, *returned);
  NodeShare* share = live_share(state, attempt_of(job), node);
  if (share == nullptr) return;
  presume_lost(job, node, loss, has_open_steps(state, job, node));
  end_with_share(state, job, *share, loss);
}

NodeShare* live_share(State& state, AttemptId attempt, const std::string& node) {
  Job* job = state.find_job(attempt.job);
  if (job == nullptr || job->attempt != attempt.number || !job->run) return nullptr;
  NodeShare* share = find_share(state.inventory, shares_of(*job), node);
  return share != nullptr && !share->released ? share : nullptr;
}

void handle(State& state, NodeIndex node, const AttemptEnded& report) {
  const std::string& name = state.config.nodes[node].name;
  Job* job = state.find_job(report.attempt.job);
  NodeShare* share = live_share(state, report.attempt, name);
  NodeShare* returned = returned_share(state, report.attempt, name);
  if (share != nullptr || returned != nullptr ||
      (job != nullptr && attempt_of(*job) == report.attempt && is_unheard(*job, name))) {
    if (!report.drain_reason.empty()) drain_for_fault(state, node, report.drain_reason);
    take_use(state, *job, name, report);
    if (returned != nullptr) take_node_use(*job, report);
    if (returned == nullptr)
      take_exit_record(*job, name, report, has_open_steps(state, *job, name));
  }
  if (share != nullptr) end_with_share(state, *job, *share, report.outcome);
  if (returned != nullptr) end_returned_share(state, *job, *returned);
  forget_stale_attempt(state, node, report.attempt);
  state.order(name, {report.attempt, Acknowledge{}});
}

}  // namespace bulkhead::control::inline controller
