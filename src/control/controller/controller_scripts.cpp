#include "control/controller/controller_scripts.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/format.h"
#include "control/controller/het_jobs.h"
#include "control/controller/judgement.h"
#include "control/controller/lifecycle.h"
#include "control/controller/run_times.h"

namespace bulkhead::control::inline controller {
namespace {

// The epilog sees the job as it will be recorded.
void ask_for_script(State& state, const Job& job) {
  Job seen = job;
  const bool is_epilog = job.run->awaits_epilog;
  if (is_epilog) {
    judge_job(seen);
    date_job(seen, state.now);
  }
  state.batch.effects.emplace_back(
      RunScript{std::make_shared<const Job>(std::move(seen)),
                is_epilog ? ControllerScript::kEpilog : ControllerScript::kProlog});
}

Outcome after_failed_prolog(const Job& job, const std::string& failure) {
  const bool returns = job.spec->kind == JobKind::kBatch && job.spec->requeue.value_or(false);
  return {.state = returns ? JobState::kRequeued : JobState::kCancelled,
          .cause = Cause::kControllerProlog,
          .explanation = format("PrologSlurmctld failed: {}.", failure)};
}

}  // namespace

bool start_controller_prolog(State& state, Job& job) {
  if (state.config.upkeep.controller_prologs.empty()) return false;
  job.run->awaits_prolog = true;
  state.changed_jobs.insert(job.id);
  ask_for_script(state, job);
  return true;
}

bool start_controller_epilog(State& state, Job& job) {
  if (state.config.upkeep.controller_epilogs.empty()) return false;
  job.run->awaits_epilog = true;
  // The epilog's time is not the job's, even if no node has said when that ended.
  if (Findings& found = findings_of(job); found.end_time == 0) found.end_time = state.now;
  state.changed_jobs.insert(job.id);
  ask_for_script(state, job);
  return true;
}

void call_off_controller_prolog(State& state, Job& job) {
  if (!std::exchange(job.run->awaits_prolog, false)) return;
  state.batch.effects.emplace_back(
      RunScript{std::make_shared<const Job>(job), ControllerScript::kProlog, true});
}

void launch_if_ready(State& state, const Job& job) {
  if (!job.run->awaits_launch) return;
  const std::vector<Job*> all = components_of(state, job);
  const auto is_ready = [](const Job* each) {
    return each->state == JobState::kRunning && !each->run->awaits_prolog;
  };
  if (!std::ranges::all_of(all, is_ready)) return;
  for (Job* each : all) send_launch(state, *each);
}

void repeat_controller_script(State& state, const Job& job) {
  if (job.run->awaits_prolog || job.run->awaits_epilog) ask_for_script(state, job);
}

void take_script_result(State& state, const ScriptEnded& ended) {
  Job* job = state.find_job(ended.attempt.job);
  if (job == nullptr || attempt_of(*job) != ended.attempt || !job->run) return;
  const bool is_epilog = ended.script == ControllerScript::kEpilog;
  if (!std::exchange(is_epilog ? job->run->awaits_epilog : job->run->awaits_prolog, false)) return;
  state.changed_jobs.insert(job->id);
  if (is_epilog) return conclude_job(state, *job);
  if (ended.failure.empty()) return launch_if_ready(state, *job);
  // The components of a heterogeneous job start together, or not at all.
  Job& leader = *components_of(state, *job).front();
  end_job(state, leader, after_failed_prolog(leader, ended.failure));
}

}  // namespace bulkhead::control::inline controller
