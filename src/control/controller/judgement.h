// From what the nodes report to the record of a job or a step. An order to end a job is only a
// wish: the nodes say what had happened by the time that it came.
#pragma once

#include <string>

#include "model/node_protocol.h"

namespace bulkhead {

Findings& findings_of(Job& started);

// False if the step does not wait for that node's report.
bool take_step_report(Job& job, Step& step, const std::string& node, const StepEnded& report);
// Gives it its times, once all of its nodes have reported.
void conclude_step(Job& job, Step& step, UnixTime now);
// For a step that some node never reported, when its job has ended.
void abandon_step(const Job& ended, Step& step);
bool awaits_node(const Step& step, const std::string& node);

// The outcome of the script, which comes ahead of the exit record if an Epilog follows.
void take_script_end(Job& job, const Outcome& outcome, UnixTime end_time,
                     std::optional<Duration> duration);
// After the record's steps. `has_open_steps`: some with tasks on that node remain unreported.
void take_exit_record(Job& job, const std::string& node, const AttemptEnded& report,
                      bool has_open_steps);
// For a node that cannot report. What ran there counts as cut short, unless it says otherwise
// later.
void presume_lost(Job& job, const std::string& node, const Outcome& loss, bool has_open_steps);
bool is_unheard(const Job& job, const std::string& node);
// srun and salloc cannot be requeued and held, so they fail.
void fit_prolog_failure(const Job& job, Outcome& outcome);
// Some of the job's work was stopped or refused, so that no exit status shows it to be done.
void note_cut(Job& job, Outcome cause);

// Once no node's report is awaited.
Outcome judge_job(const Job& job);
// Sets the times of its start and end, and that of its suspensions.
void date_job(Job& job, UnixTime now);

}  // namespace bulkhead
