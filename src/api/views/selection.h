// From the options that choose jobs to a JobFilter.
#pragma once

#include <string_view>
#include <vector>

#include "front/cli/listing/command_line.h"
#include "model/job_filter.h"

namespace bulkhead {

// "12,13_4,14_[1-3,7],15.0,16.batch". Spaces separate too.
Result<std::vector<JobSelector>> parse_job_selectors(std::string_view text);

// One id, with tasks or without, but no step.
Result<JobSelector> parse_one_job(std::string_view text);

// Names or codes in any case, or "all". Those of Slurm's states that no job here can have are
// accepted and left out, so an empty result matches nothing, unlike an empty JobFilter::states.
Result<std::vector<JobState>> parse_job_states(const std::vector<std::string>& names);

// What --helpstate prints.
std::string job_state_help();

// A name or a number.
Result<UserId> parse_user(const std::string& text);

// Reads whichever are given of --user, --me, --group, --name, --partition, --account, --qos,
// --reservation, --wckey and --nodelist.
Result<JobFilter> read_job_attributes(const CommandLine& line);

// Whether some job id has tasks, as 12_3 has.
bool names_tasks(const JobFilter& filter);

// Selects this record and no other of its array.
JobSelector selector_of(const Job& job);

// Whether the selectors ask for this step of the job, or with no `step` for the job's own line.
bool selects_part(const std::vector<JobSelector>& selectors, const Job& job,
                  std::optional<StepId> step);

}  // namespace bulkhead
