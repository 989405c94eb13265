#include <algorithm>

#include "control/controller/dependencies.h"
#include "control/controller/handlers.h"
#include "control/controller/het_jobs.h"
#include "control/controller/job_table.h"
#include "control/controller/judgement.h"
#include "control/controller/lifecycle.h"
#include "control/controller/nodes.h"
#include "control/controller/share_search.h"

namespace bulkhead::control::inline controller {
namespace {

void correct_steps(State& state, JobView& stored, const std::string& node,
                   const AttemptEnded& report) {
  for (const StepEnded& ended : report.steps) {
    const auto step = std::ranges::find(stored.steps, ended.step, &Step::id);
    if (step == stored.steps.end()) continue;
    NodeShare* share = find_share(state.inventory, step->shares, node);
    if (!take_step_report(stored.job, *step, share, ended)) continue;
    if (all_released(step->shares)) {
      conclude_step(stored.job, *step, state.now);
    } else {
      abandon_step(stored.job, *step);
    }
    state.batch.changes.steps.push_back(*step);
  }
}

// Not if its owner asked for that.
bool awaits_rerun(const Job* live, const Job& ended) {
  return live != nullptr && !live->run && !is_companion(ended) &&
         live->attempt == ended.attempt + 1 &&
         (live->node_failures > ended.node_failures || ended.state == JobState::kPreempted);
}

}  // namespace

void correct_record(State& state, NodeIndex node, JobView stored, const AttemptEnded& report) {
  const std::string& name = state.config.nodes[node].name;
  Job& job = stored.job;
  if (!is_final(job.state) || !is_unheard(job, name)) return;
  if (!report.drain_reason.empty()) drain_for_fault(state, node, report.drain_reason);
  if (report.timeline) state.batch.changes.timelines.push_back({report.attempt, *report.timeline});
  correct_steps(state, stored, name, report);
  const auto is_open = [&](const Step& step) {
    return step.id != kBatchStep && awaits_node(step, name);
  };
  take_exit_record(job, name, report, std::ranges::any_of(stored.steps, is_open));
  if (batch_share_of(job).node == name) date_and_charge(state, job);

  const bool is_needless = awaits_rerun(state.find_job(job.id), job);
  if (revise_job(job, stored.steps)) {
    if (is_needless) {
      withdraw_companions(state, job);
      state.batch.changes.withdrawn.push_back(remove_job(state, job.id));
      return file_ended_attempt(state, std::move(job), false);
    }
    // Of any other job, a later attempt may be the one that counts.
    const bool is_last = job.spec->kind != JobKind::kBatch || !job.spec->requeue.value_or(false);
    if (job.state == JobState::kCompleted && is_last && !state.jobs.contains(job.id))
      tell_dependents_of_correction(state, job);
  } else {
    state.batch.changes.amended.push_back(state.batch.changes.jobs.size());
  }
  if (findings_of(job).unheard.empty()) job.run->findings.reset();
  state.batch.changes.jobs.push_back(std::move(job));
}

}  // namespace bulkhead::control::inline controller
