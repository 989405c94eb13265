#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/job.h"

namespace bulkhead::inline model {

// "12", "12_3", "12_[3-5]" or "12.0". An array's id without tasks means the whole array.
struct JobSelector {
  JobId id = 0;
  std::optional<IndexSet> tasks;
  std::optional<StepId> step;
  std::optional<uint32_t> component;  // "12+1"; without it, a leader's id means every component
};

// PrivateData: the jobs of one user, and of the accounts that the user coordinates.
struct Visibility {
  UserId uid = 0;
  std::vector<std::string> accounts;
};

// A job passes if it matches something in every list that is not empty.
struct JobFilter {
  std::vector<JobSelector> jobs;
  std::vector<UserId> users;
  std::vector<std::string> names;
  std::vector<std::string> partitions;
  std::vector<std::string> accounts;
  std::vector<std::string> qos;
  std::vector<std::string> nodes;
  std::vector<JobState> states;
  std::vector<GroupId> groups;
  std::vector<std::string> reservations;
  std::vector<std::string> wckeys;
  std::optional<Visibility> visibility;  // set by the controller
};

std::string to_string(const JobSelector& selector);
bool selects(const JobSelector& selector, const Job& job);
// Leaves in an array's record only the tasks that the filter's job ids select.
void narrow_to_selected_tasks(const JobFilter& filter, Job& job);
bool is_visible(const Visibility& visibility, const JobSpec& spec);
bool admits_account(const JobFilter& filter, const std::string& account);
// Applies every list but `jobs`, for which the callers have indexes.
bool has_attributes(const JobFilter& filter, const Job& job);

}  // namespace bulkhead::inline model
