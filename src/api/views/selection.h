// From the words that choose jobs to a JobFilter.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "model/job_filter.h"

namespace bulkhead::api::inline views {

// "12,13_4,14_[1-3,7],15.0,16.batch". Spaces separate too.
Result<std::vector<JobSelector>> parse_job_selectors(std::string_view text);

// One id, with tasks or without, but no step.
Result<JobSelector> parse_one_job(std::string_view text);

// Names or codes in any case, or "all". Those of Slurm's states that no job here can have are
// accepted and left out, so an empty result matches nothing, unlike an empty JobFilter::states.
Result<std::vector<JobState>> parse_job_states(const std::vector<std::string>& names);

// A name or a number.
Result<UserId> parse_user(const std::string& text);

// What the jobs must have, as it was written. Each is a list with commas.
struct JobCriteria {
  std::optional<std::string> account, group, name, nodelist, partition, qos, reservation, state,
      user, wckey;
  std::optional<UserId> only_user;  // overrides `user`
};
using JobCriterion = std::optional<std::string> JobCriteria::*;

// By the names of the commands' options.
inline constexpr std::pair<std::string_view, JobCriterion> kJobCriteria[] = {
    {"account", &JobCriteria::account},
    {"group", &JobCriteria::group},
    {"name", &JobCriteria::name},
    {"nodelist", &JobCriteria::nodelist},
    {"partition", &JobCriteria::partition},
    {"qos", &JobCriteria::qos},
    {"reservation", &JobCriteria::reservation},
    {"state", &JobCriteria::state},
    {"user", &JobCriteria::user},
    {"wckey", &JobCriteria::wckey},
};

// Those that are not empty. Spaces stay, as a name may have them.
std::vector<std::string> comma_items(std::string_view list);

// All but the states, whose default and meaning differ between the queue and the history.
Result<JobFilter> read_job_attributes(const JobCriteria& criteria);

// Whether some job id has tasks, as 12_3 has.
bool names_tasks(const JobFilter& filter);

// Selects this record and no other of its array.
JobSelector selector_of(const Job& job);

// Whether the selectors ask for this step of the job, or with no `step` for the job's own line.
bool selects_part(const std::vector<JobSelector>& selectors, const Job& job,
                  std::optional<StepId> step);

// The controller commits a long list in slices. In order of id and task, each slice rewrites few
// of an array's records and few of the store's pages. A short list stays as it was typed.
void sort_if_many(std::vector<JobSelector>& jobs);

}  // namespace bulkhead::api::inline views
