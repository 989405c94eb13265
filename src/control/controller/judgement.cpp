#include "control/controller/judgement.h"

#include <algorithm>
#include <utility>

#include "base/memory_advice.h"
#include "control/controller/run_times.h"
#include "control/sched/bookings.h"

namespace bulkhead::control::inline controller {
namespace {

constexpr int kStatusAfterTerm = 128 + 15;

bool is_worse(const Outcome& a, const Outcome& b) {
  return std::pair(severity_of(a.state), shell_status(a)) >
         std::pair(severity_of(b.state), shell_status(b));
}

bool runs_script(const Job& job, const std::string& node) {
  return job.spec->kind == JobKind::kBatch && batch_share_of(job).node == node;
}

// A keeper that was started before an upgrade does not say, but its step has the order's cause.
std::optional<Outcome> cut_of(const Job& job, const StepEnded& report) {
  if (report.duration || report.cut_by) return report.cut_by;
  if (job.run->preempt_time != 0 && shell_status(report.outcome) == kStatusAfterTerm)
    return preempted();
  const bool obeyed =
      job.outcome && is_imposed(*job.outcome) && report.outcome.cause == job.outcome->cause;
  return obeyed ? std::optional(*job.outcome) : std::nullopt;
}

// Only a node knows what the job had used by the time that it was stopped.
void take_explanation(Outcome& outcome, const Outcome& reported) {
  if (outcome.explanation.empty() && outcome.state == reported.state)
    outcome.explanation = reported.explanation;
}

// srun and salloc cannot be requeued and held, so they fail.
void fit_prolog_failure(const Job& job, Outcome& outcome) {
  if (outcome.cause == Cause::kProlog && job.spec->kind != JobKind::kBatch)
    outcome.state = JobState::kFailed;
}

// Tasks are killed when their srun is out of reach for too long, and nobody is named for that.
bool lost_its_srun(const Step& step) {
  return step.id != kBatchStep && step.outcome && step.outcome->state == JobState::kCancelled &&
         !step.outcome->cancelled_by;
}

Outcome weigh_findings(const Job& job) {
  const Outcome& ordered = *job.outcome;
  if (!job.run || !job.run->findings) return ordered;
  const Findings& found = *job.run->findings;
  const bool is_in_doubt = std::ranges::any_of(found.unheard, &UnheardNode::had_work);
  const bool script_was_stopped =
      job.spec->kind == JobKind::kBatch && found.own_end && is_imposed(*found.own_end);
  Outcome outcome = script_was_stopped ? *found.own_end
                    : found.cut_by     ? *found.cut_by
                    : is_in_doubt      ? ordered
                                       : found.own_end.value_or(ordered);
  // The order has the first cause, and the most to say of it.
  if (outcome.state == ordered.state &&
      (is_imposed(outcome) || found.cut_by || outcome.explanation.empty())) {
    const Outcome reported = std::exchange(outcome, ordered);
    take_explanation(outcome, reported);
  }
  restate_peak(outcome.explanation, job.run->usage.summed_rss_bytes, job.run->usage.max_rss_bytes);
  if (found.cancelled_by && may_run_again(outcome.state)) {
    return {.state = JobState::kCancelled,
            .cause = Cause::kCancelled,
            .explanation = outcome.state == JobState::kNodeFail ? outcome.explanation : "",
            .cancelled_by = found.cancelled_by};
  }
  // As in Slurm, the script's own status gives the state. The cause is still worth knowing.
  const std::optional<Outcome>& kill = job.run->step_memory_kill;
  if (kill && is_plain_exit(outcome)) {
    outcome.explanation = kill->explanation;
    if (outcome.state == JobState::kFailed) outcome.cause = kill->cause;
  }
  return outcome;
}

}  // namespace

Findings& findings_of(Job& started) {
  Boxed<Findings>& findings = started.run->findings;
  return findings ? *findings : findings.emplace();
}

void note_failed_node(Job& started, const std::string& node) {
  if (started.run->failed_node.empty()) started.run->failed_node = node;
}

bool awaits_node(const Step& step, const std::string& node) {
  return std::ranges::any_of(
      step.shares, [&](const NodeShare& each) { return each.node == node && !each.released; });
}

bool take_step_report(Job& job, Step& step, NodeShare* share, const StepEnded& report) {
  if (share == nullptr || std::exchange(share->released, true)) return false;
  merge_usage(step.usage, report.usage);
  // A script that was told of its preemption may save its work, and exit with 0.
  if (step.id != kBatchStep || (report.cut_by && is_preemption(*report.cut_by))) {
    if (auto cause = cut_of(job, report)) note_cut(job, std::move(*cause));
  }
  if (!step.findings) step.findings.emplace().own_end = step.outcome;
  Findings& found = *step.findings;
  if (!found.own_end || is_worse(report.outcome, *found.own_end)) found.own_end = report.outcome;
  step.outcome = found.own_end;
  if (!found.duration ||
      (report.duration && report.duration->lasted_ms > found.duration->lasted_ms)) {
    found.duration = report.duration;
    found.end_time = report.end_time;
  }
  return true;
}

std::optional<Outcome> end_with_step(const Job& job, StepId concluded) {
  if (job.spec->kind != JobKind::kSingleStep || concluded != 0) return std::nullopt;
  const Findings& found = *job.run->findings;
  return found.cut_by ? found.cut_by : found.own_end;
}

void conclude_step(Job& job, Step& step, UnixTime now) {
  step.end_time = fit_times(step.start_time, *step.findings, now);
  step.findings.reset();
  restate_peak(step.outcome->explanation, step.usage.summed_rss_bytes, step.usage.max_rss_bytes);
  if (step.id == kBatchStep) return;
  const Outcome& outcome = *step.outcome;
  std::optional<Outcome>& kill = job.run->step_memory_kill;
  if (outcome.state == JobState::kOutOfMemory && (!kill || kill->cause != Cause::kJobLimit))
    kill = outcome;
  job.run->highest_step_exit = std::max(job.run->highest_step_exit, outcome.exit_code);
  if (job.spec->kind == JobKind::kBatch) return;
  Findings& found = findings_of(job);
  found.used_until = std::max(found.used_until, step.end_time);
  if (job.spec->kind != JobKind::kSingleStep || step.id != 0) return;
  found.own_end = outcome;
  found.given_up_time = step.end_time;
}

void abandon_step(const Job& ended, Step& step) {
  // What the other nodes said is needed again if the last is heard of.
  if (!step.findings) step.findings.emplace().own_end = step.outcome;
  const Outcome& outcome = *ended.outcome;
  const bool shares_it = outcome.state == JobState::kNodeFail ||
                         outcome.cause == Cause::kLaunchFailure ||
                         (step.id == kBatchStep && !is_imposed(outcome));
  step.outcome = shares_it ? outcome : Outcome{.state = JobState::kCancelled};
  if (step.id == kBatchStep) step.start_time = ended.run->start_time;
  step.end_time = std::max(ended.end_time, step.start_time);
}

void note_cut(Job& job, Outcome cause) {
  fit_prolog_failure(job, cause);
  std::optional<Outcome>& cut = findings_of(job).cut_by;
  // Of several causes, the one that the job was ended for.
  const bool was_ordered = job.outcome && job.outcome->state == cause.state;
  if (!cut || (was_ordered && cut->state != cause.state)) {
    cut = std::move(cause);
  } else {
    take_explanation(*cut, cause);
  }
}

bool note_refused_step(Job& job) {
  if (!is_imposed(*job.outcome) || findings_of(job).own_end) return false;
  note_cut(job, *job.outcome);
  return true;
}

void note_lost_tasks(Job& job, const Outcome& loss) {
  // A stray srun may outlive its script. A node that was told to end has closed its line, too.
  if (!findings_of(job).own_end)
    note_cut(job, job.outcome && is_imposed(*job.outcome) ? *job.outcome : loss);
}

bool take_end_order(Job& job, Outcome order) {
  if (!is_final(order.state) || order.state == JobState::kUnknown) order.state = JobState::kFailed;
  fit_prolog_failure(job, order);
  const bool cancels = job.run && order.cancelled_by && !findings_of(job).cancelled_by;
  if (cancels) findings_of(job).cancelled_by = order.cancelled_by;
  if (job.run && job.outcome) return cancels;
  if (job.run && job.spec->kind != JobKind::kBatch && !is_imposed(order))
    findings_of(job).own_end = order;
  job.outcome.emplace() = std::move(order);
  return true;
}

void take_script_end(Job& job, const Outcome& outcome, UnixTime end_time,
                     std::optional<Duration> duration) {
  Findings& found = findings_of(job);
  if (found.own_end) return;
  found.end_time = end_time;
  found.duration = duration;
  found.own_end = outcome;
}

void take_node_use(Job& job, const AttemptEnded& report) {
  Run& run = *job.run;
  merge_usage(run.usage, report.usage);
  run.leftovers.insert(run.leftovers.end(), report.leftovers.begin(), report.leftovers.end());
  run.warnings.insert(run.warnings.end(), report.warnings.begin(), report.warnings.end());
}

void take_exit_record(Job& job, const std::string& node, const AttemptEnded& report,
                      bool has_open_steps) {
  Run& run = *job.run;
  take_node_use(job, report);
  Findings& found = findings_of(job);
  std::erase_if(found.unheard, [&](const UnheardNode& each) { return each.node == node; });
  const bool is_first = batch_share_of(job).node == node;
  if (is_first) {
    run.memory_limit_bytes = report.memory_limit_bytes;
    run.guarantees = report.guarantees;
    found.never_began = report.never_began;
  }
  if (runs_script(job, node)) {
    take_script_end(job, report.outcome, report.end_time, report.duration);
  } else if (is_first) {
    found.end_time = report.end_time;
    found.duration = report.duration;
  }
  if (report.outcome.state == JobState::kNodeFail) note_failed_node(job, node);
  if (report.had_logins) found.used_until = kEndOfTime;
  if (is_imposed(report.outcome) && (has_open_steps || report.had_logins))
    note_cut(job, report.outcome);
  if (found.cut_by) take_explanation(*found.cut_by, report.outcome);
  if (job.outcome) take_explanation(*job.outcome, report.outcome);
}

void presume_lost(Job& job, const std::string& node, const Outcome& loss, bool has_open_steps) {
  Findings& found = findings_of(job);
  const bool had_work = has_open_steps || (runs_script(job, node) && !found.own_end);
  found.unheard.push_back({node, had_work});
  note_failed_node(job, node);
  if (had_work && job.outcome && !is_imposed(*job.outcome)) *job.outcome = loss;
}

bool is_unheard(const Job& job, const std::string& node) {
  return job.run && job.run->findings &&
         std::ranges::count(job.run->findings->unheard, node, &UnheardNode::node) > 0;
}

void judge_job(Job& job) {
  *job.outcome = weigh_findings(job);
  job.state = job.outcome->state;
}

bool revise_job(Job& job, const std::vector<Step>& steps) {
  Outcome outcome = weigh_findings(job);
  const bool ended_by_itself = !is_imposed(outcome) && std::ranges::none_of(steps, lost_its_srun);
  if (!is_imposed(*job.outcome) || outcome.state == job.state ||
      (!ended_by_itself && outcome.state != JobState::kTimeout))
    return false;
  job.state = outcome.state;
  outcome.amendment = job.outcome->amendment;
  *job.outcome = std::move(outcome);
  return true;
}

void settle_job(Job& job, const std::optional<Rerun>& rerun) {
  if (rerun && rerun->is_for_exit_code) job.state = JobState::kRequeued;
  if (!rerun && job.state == JobState::kRequeued) job.state = JobState::kCancelled;
  job.outcome->state = job.state;
}

}  // namespace bulkhead::control::inline controller
