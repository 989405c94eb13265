// Reads the rows of jobs and steps. For a damaged record there is a stand-in, which has what the
// other columns know and says what has happened, so that the rest of a listing still works.
#pragma once

#include <optional>

#include "control/store/database.h"
#include "model/changes.h"
#include "model/job_filter.h"

namespace bulkhead::control::inline store {

inline constexpr int kJobColumns = 10;

// The row begins with all columns of its table. Nothing if the record is damaged.
std::optional<Job> sound_job_in(const Row& row);
std::optional<Step> sound_step_in(const Row& row);
// The record or its stand-in.
Job job_in(const Row& row);
Step step_in(const Row& row);
// False if the record cannot have one of the filter's accounts or nodes. It is not decoded.
bool may_pass(const JobFilter& filter, const Row& row);

// Without decoding the record, for a task of an array.
EndedJob ended_job_in(const Row& row);

Outcome damaged_outcome(JobState state);

// The column array_id, by which the components of a heterogeneous job are found too.
inline JobId family_of(const Job& job) { return job.array ? job.array->id : job.spec->het.leader; }

}  // namespace bulkhead::control::inline store
