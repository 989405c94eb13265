#include "model/job_filter.h"

#include <algorithm>

#include "base/text.h"
#include "model/het_job.h"
#include "model/lists.h"

namespace bulkhead::inline model {
namespace {

bool admits_listed(const std::vector<std::string>& wanted, const std::string& listed) {
  return wanted.empty() || std::ranges::any_of(wanted, [&](const std::string& name) {
           return (',' + listed + ',').find(',' + name + ',') != std::string::npos;
         });
}

bool admits_nodes(const std::vector<std::string>& wanted, const Job& job) {
  if (wanted.empty()) return true;
  const auto is_wanted = [&](const NodeShare& share) { return admits(wanted, share.node); };
  return job.run && (std::ranges::any_of(shares_of(job), is_wanted) ||
                     (job.end_time != 0 && std::ranges::any_of(job.run->returned, is_wanted)));
}

}  // namespace

std::string to_string(const JobSelector& selector) {
  std::string text = std::to_string(selector.id);
  if (selector.tasks) {
    const std::string tasks = selector.tasks->to_string();
    text.append("_").append(selector.tasks->size() == 1 ? tasks : '[' + tasks + ']');
  }
  if (selector.component) text.append("+").append(std::to_string(*selector.component));
  if (selector.step) text.append(".").append(step_name(*selector.step));
  return text;
}

bool selects(const JobSelector& selector, const Job& job) {
  if (is_het(job) && leader_of(job) == selector.id)
    return !selector.tasks && selector.component.value_or(het_offset(job)) == het_offset(job);
  if (selector.component.value_or(0) != 0) return false;
  const bool in_array = job.array && job.array->id == selector.id;
  if (!selector.tasks) return in_array || job.id == selector.id;
  return in_array && share_a_task(job.array->tasks, *selector.tasks);
}

void narrow_to_selected_tasks(const JobFilter& filter, Job& job) {
  if (!job.array || array_task(job)) return;
  std::vector<uint32_t> selected;
  for (const JobSelector& selector : filter.jobs) {
    if (selector.id != job.id && selector.id != job.array->id) continue;
    if (!selector.tasks) return;
    const std::vector<uint32_t> tasks = job.array->tasks.intersection(*selector.tasks).values();
    selected.insert(selected.end(), tasks.begin(), tasks.end());
  }
  if (!selected.empty()) job.array->tasks = IndexSet::of(std::move(selected));
}

bool is_visible(const Visibility& visibility, const JobSpec& spec) {
  return spec.uid == visibility.uid ||
         (!visibility.accounts.empty() && admits(visibility.accounts, spec.account));
}

// Accounts are kept in lower case, but users and the last release's records have any.
bool admits_account(const JobFilter& filter, const std::string& account) {
  return filter.accounts.empty() || std::ranges::any_of(filter.accounts, [&](const auto& wanted) {
           return equals_ignoring_case(wanted, account);
         });
}

bool has_attributes(const JobFilter& filter, const Job& job) {
  const JobSpec& spec = *job.spec;
  return admits(filter.users, spec.uid) &&
         (admits(filter.states, job.state) || holds(filter.states, listed_state_of(job))) &&
         admits(filter.names, spec.name) && admits_account(filter, spec.account) &&
         admits(filter.qos, spec.qos) && admits_listed(filter.partitions, partition_of(job)) &&
         admits_nodes(filter.nodes, job) && admits(filter.groups, spec.gid) &&
         admits_listed(filter.reservations, reservation_of(job)) &&
         admits(filter.wckeys, spec.wckey) &&
         (!filter.visibility || is_visible(*filter.visibility, spec));
}

}  // namespace bulkhead::inline model
