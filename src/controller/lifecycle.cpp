#include "controller/lifecycle.h"

#include <algorithm>

#include "base/hostlist.h"
#include "controller/alarms.h"
#include "controller/dependencies.h"
#include "controller/handlers.h"
#include "controller/job_table.h"
#include "controller/mail.h"
#include "controller/nodes.h"
#include "controller/requeue.h"
#include "controller/steps.h"
#include "controller/tolls.h"
#include "controller/waiters.h"
#include "model/use_merge.h"
#include "sched/priority.h"

namespace bulkhead {
namespace {

void count_ending(Diagnostics& counts, const Job& job) {
  uint64_t& count = job.state == JobState::kCompleted   ? counts.jobs_completed
                    : job.state == JobState::kCancelled ? counts.jobs_cancelled
                                                        : counts.jobs_failed;
  count += tasks_in(job);
}

void close_run(State& state, Job& job) {
  Run& run = *job.run;
  job.end_time = std::max({job.end_time, run.start_time, run.suspend_time});
  if (run.suspend_time != 0)
    run.suspended_seconds += job.end_time - std::exchange(run.suspend_time, 0);
  // As in Slurm, the script's own status gives the state. The cause is still worth knowing.
  if (run.step_memory_kill && job.state <= JobState::kFailed) {
    job.outcome->explanation = run.step_memory_kill->explanation;
    if (job.state == JobState::kFailed) job.outcome->cause = run.step_memory_kill->cause;
  }
  const bool ran_its_course = job.state != JobState::kNodeFail &&
                              job.state != JobState::kPreempted && job.state != JobState::kRequeued;
  if (state.config.backfill.predicts() && ran_its_course)
    state.predictor.learn(*job.spec, elapsed_seconds(job, state.now));
}

void finish(State& state, JobId id, UnixTime end_time) {
  close_steps(state, state.jobs.at(id));
  if (const Job& live = state.jobs.at(id); live.run) {
    state.accounts.note_stop(id, end_time);
    state.inventory.leave(id);
    state.yielding.erase(id);
  }
  Job job = remove_job(state, id);
  job.state = job.outcome->state;
  job.end_time = end_time;
  if (job.run) close_run(state, job);
  toll_ending(state.counts, job);

  if (auto next = next_attempt(state, job)) {
    send_mail(state, job, kMailRequeue);
    add_job(state, std::move(*next));
  } else {
    if (job.state == JobState::kRequeued) job.state = job.outcome->state = JobState::kCancelled;
    count_ending(state.counts, job);
    tell_dependents_of_end(state, job);
    mail_end(state, job);
  }
  if (job.array) reconsider_array(state, job.array->id);
  answer_waiters(state, id);
  if (job.array) answer_waiters(state, job.array->id);
  state.scheduler.request_pass();
  state.batch.changes.jobs.push_back(std::move(job));
}

void merge_report(Run& run, const AttemptEnded& report, bool is_first_node) {
  merge_usage(run.usage, report.usage);
  run.leftovers.insert(run.leftovers.end(), report.leftovers.begin(), report.leftovers.end());
  run.warnings.insert(run.warnings.end(), report.warnings.begin(), report.warnings.end());
  if (!is_first_node) return;
  run.memory_limit_bytes = report.memory_limit_bytes;
  run.guarantees = report.guarantees;
}

// It is committed together with the share's release, so the store gets each node's exactly once.
void keep_timeline(Changes& changes, const Job& job, const UseTimeline& timeline) {
  std::vector<TimelinePart>& parts = changes.timelines;
  // A wide job's nodes end together, and the batch should not hold a timeline for each.
  const auto is_of_job = [&](const TimelinePart& part) { return part.attempt == attempt_of(job); };
  const auto earlier = job.run->shares.size() > 1
                           ? std::find_if(parts.rbegin(), parts.rend(), is_of_job)
                           : parts.rend();
  if (earlier != parts.rend()) return add_node(earlier->timeline, timeline);
  parts.push_back({attempt_of(job), timeline});
}

void end_share(State& state, Job& job, NodeShare& share, const AttemptEnded& report) {
  share.released = true;
  if (const auto node = state.inventory.find_node(share.node)) {
    state.inventory.release(job.id, *node);
    state.nodes[*node].last_busy_time = state.now;
  }
  state.scheduler.request_pass();
  state.changed_jobs.insert(job.id);
  Run& run = *job.run;
  merge_report(run, report, &share == &run.shares.front());
  toll_leftovers(state.counts, share.node, report.leftovers);

  if (report.timeline) keep_timeline(state.batch.changes, job, *report.timeline);
  for (const StepEnded& step : report.steps) record_step_end(state, job, share.node, step);
  // Only the node knows what the job had used by the time that it was cancelled.
  if (job.outcome && job.outcome->explanation.empty())
    job.outcome->explanation = report.outcome.explanation;
  end_job(state, job, report.outcome);
  if (all_released(run.shares)) {
    finish(state, job.id, report.end_time);
  }
}

Tres tres_of(const State& state, const Job& job, const Partition& partition) {
  return with_billing(allocated_tres(job.spec->resources, job.run->shares), partition,
                      state.config);
}

}  // namespace

void start_job(State& state, Placement placement) {
  Job& job = split_first_task(state, state.jobs.at(placement.job));
  const Partition& partition = *state.inventory.find_partition(placement.partition)->spec;
  const uint32_t priority = priority_of(state.site, job, state.now);
  edit_job(state, job, [&](Job& started) {
    started.state = JobState::kRunning;
    started.dependencies.reset();
    Run& run = started.run.emplace();
    run.start_time = state.now;
    run.node_list = fold_hostlist(node_names(placement.shares));
    run.partition = std::move(placement.partition);
    run.shares = std::move(placement.shares);
    run.priority = priority;
    run.backfilled = placement.backfilled;
    run.billing = tres_of(state, started, partition).at("billing");
    if (partition.host_ipc) own_spec(started).host_ipc = true;
    if (placement.time_limit_minutes != started.spec->time_limit_minutes) {
      own_spec(started).time_limit_minutes = placement.time_limit_minutes;
    }
  });
  take_resources(state, job);
  ++state.counts.jobs_started;
  state.counts.jobs_backfilled += placement.backfilled ? 1 : 0;
  const auto launched = std::make_shared<const Job>(job);
  for (const NodeShare& share : job.run->shares) {
    state.batch.effects.emplace_back(SendLaunch{state.connection_of(share.node), launched});
  }
  if (job.spec->kind == JobKind::kBatch) open_batch_step(state, job);
  if (job.array) reconsider_array(state, job.array->id);
  mail_start(state, job);
  tell_dependents_of_start(state, job);
  answer_waiters(state, job.id);
}

void take_resources(State& state, const Job& job) {
  Tenure& tenure = state.inventory.enter(job);
  if (state.config.backfill.predicts())
    tenure.predicted_seconds = state.predictor.predict(*job.spec);
  if (job.run->preempt_time != 0) {
    tenure.leaves_at = job.run->preempt_time + preempt_terms(state.site, job).grace_seconds;
  }
  tell_accounts(state, job);
  if (tenure.cpu_use == CpuUse::kYields) state.yielding.insert(job.id);
  set_alarm(state, job);
}

void tell_accounts(State& state, const Job& job) {
  const PartitionStock* stock = state.inventory.find_partition(job.run->partition);
  static const Partition removed;
  const Partition& partition = stock != nullptr ? *stock->spec : removed;
  state.accounts.note_start(job, partition, tres_of(state, job, partition), state.now);
}

void watch_submitter(State& state, const Job& job) {
  if (!job.submitter) return;
  if (const ConnectionId to = state.connection_of(job.submitter->node)) {
    state.batch.effects.emplace_back(SendWatch{to, {job.id, job.submitter->pid, job.submit_time}});
  }
}

Outcome preempted() {
  return {.state = JobState::kPreempted,
          .cause = kCausePreempted,
          .explanation = "The job had to give way to one of a higher partition or QOS."};
}

void end_job(State& state, Job& job, Outcome outcome) {
  if (!is_final(outcome.state) || outcome.state > JobState::kDeadline) {
    outcome.state = JobState::kFailed;
  }
  if (job.outcome) {
    const JobState decided = job.outcome->state;
    const bool may_return = decided == JobState::kRequeued || decided == JobState::kNodeFail ||
                            decided == JobState::kPreempted;
    if (!may_return || !outcome.cancelled_by) return;
  } else if (job.run && job.run->preempt_time != 0 && outcome.state == JobState::kFailed) {
    // It was told to leave in its grace time, and did.
    outcome = preempted();
  } else if (outcome.cause == kCauseProlog && job.spec->kind != JobKind::kBatch) {
    outcome.state = JobState::kFailed;
  }
  job.outcome.emplace() = std::move(outcome);
  if (!job.run) return finish(state, job.id, state.now);
  job.state = JobState::kCompleting;
  state.changed_jobs.insert(job.id);
  state.order_all(job, EndAttempt{*job.outcome});
  answer_waiters(state, job.id);
}

void lose_share(State& state, Job& job, const std::string& node, std::string explanation) {
  NodeShare* share = live_share(state, attempt_of(job), node);
  if (share == nullptr) return;
  const Outcome outcome{
      .state = JobState::kNodeFail, .cause = kCauseNodeLost, .explanation = std::move(explanation)};
  end_share(state, job, *share, {.end_time = state.now, .outcome = outcome});
}

NodeShare* live_share(State& state, AttemptId attempt, const std::string& node) {
  Job* job = state.find_job(attempt.job);
  if (job == nullptr || job->attempt != attempt.number || !job->run) return nullptr;
  for (NodeShare& share : job->run->shares) {
    if (share.node == node && !share.released) return &share;
  }
  return nullptr;
}

void handle(State& state, NodeIndex node, const AttemptEnded& report) {
  const std::string& name = state.config.nodes[node].name;
  if (NodeShare* share = live_share(state, report.attempt, name)) {
    if (!report.drain_reason.empty()) drain_for_fault(state, node, report.drain_reason);
    end_share(state, state.jobs.at(report.attempt.job), *share, report);
  }
  forget_stale_attempt(state, node, report.attempt);
  state.order(name, {report.attempt, Acknowledge{}});
}

}  // namespace bulkhead
