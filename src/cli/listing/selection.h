// From the options that choose jobs to a JobFilter.
#pragma once

#include <string_view>
#include <vector>

#include "cli/listing/command_line.h"
#include "model/job_filter.h"

namespace bulkhead {

// "12,13_4,14_[1-3,7],15.0,16.batch". Spaces separate too.
Result<std::vector<JobSelector>> parse_job_selectors(std::string_view text);

// Names or codes in any case, or "all". Those of Slurm's states that no job here can have are
// accepted and left out, so an empty result matches nothing, unlike an empty JobFilter::states.
Result<std::vector<JobState>> parse_job_states(const std::vector<std::string>& names);

// Reads whichever of --user, --me, --name, --partition, --account, --qos and --nodelist are given.
Result<JobFilter> read_job_attributes(const CommandLine& line);

// Whether the selectors ask for this step of the job, or with no `step` for the job's own line.
bool selects_part(const std::vector<JobSelector>& selectors, const Job& job,
                  std::optional<StepId> step);

}  // namespace bulkhead
