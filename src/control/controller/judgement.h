// The one place that decides the outcome of a job or a step. An order to end a job is only a
// wish: the nodes say what had happened by the time that it came.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/node_protocol.h"

namespace bulkhead::control::inline controller {

Findings& findings_of(Job& started);
// The first counts: the others fail because it did.
void note_failed_node(Job& started, const std::string& node);

// `share` is the step's on the reporting node, if it has one. False if it does not wait for that.
bool take_step_report(Job& job, Step& step, NodeShare* share, const StepEnded& report);
// Gives it its times, once all of its nodes have reported.
void conclude_step(Job& job, Step& step, UnixTime now);
// How an srun's own job is to end, if that step was all of its work.
std::optional<Outcome> end_with_step(const Job& job, StepId concluded);
// For a step that some node never reported, when its job has ended.
void abandon_step(const Job& ended, Step& step);
bool awaits_node(const Step& step, const std::string& node);

// The first order becomes the outcome that its nodes are told. False if the job stays as it was.
bool take_end_order(Job& job, Outcome order);
// The outcome of the script, which comes ahead of the exit record if an Epilog follows.
void take_script_end(Job& job, const Outcome& outcome, UnixTime end_time,
                     std::optional<Duration> duration);
// The part of an exit record that says nothing about how the job ended.
void take_node_use(Job& job, const AttemptEnded& report);
// After the record's steps. `has_open_steps`: some with tasks on that node remain unreported.
void take_exit_record(Job& job, const std::string& node, const AttemptEnded& report,
                      bool has_open_steps);
// For a node that cannot report. What ran there counts as cut short, unless it says otherwise
// later.
void presume_lost(Job& job, const std::string& node, const Outcome& loss, bool has_open_steps);
bool is_unheard(const Job& job, const std::string& node);
// Some of the job's work was stopped or refused, so that no exit status shows it to be done.
void note_cut(Job& job, Outcome cause);
// The script of a job that is ending may go on as if this step had run. True if that counts.
bool note_refused_step(Job& job);
void note_lost_tasks(Job& job, const Outcome& loss);

// Gives it its outcome and state, once no node's report is awaited.
void judge_job(Job& job);
// After a late exit record. True if that has shown the outcome to be wrong.
bool revise_job(Job& job, const std::vector<Step>& steps);

inline bool may_run_again(JobState state) {
  return state == JobState::kRequeued || state == JobState::kNodeFail ||
         state == JobState::kPreempted;
}

struct Rerun {
  Job job;
  bool is_for_exit_code = false;  // RequeueExit or RequeueExitHold
};

// The last word on a judged attempt, once it is known whether another follows.
void settle_job(Job& job, const std::optional<Rerun>& rerun);

}  // namespace bulkhead::control::inline controller
