#include "api/views/selection.h"

#include <algorithm>

#include "base/hostlist.h"
#include "base/text.h"
#include "base/users.h"
#include "model/het_job.h"
#include "model/lists.h"

namespace bulkhead::api::inline views {
namespace {

constexpr std::string_view kForeignStates =
    "BOOT_FAIL BF RESV_DEL_HOLD RD REQUEUE_FED RF REQUEUE_HOLD RH "
    "REVOKED RV SIGNALING SI STAGE_OUT SO STOPPED ST";

// "3", or "3+1" for a part of a heterogeneous step, which has an id of its own.
std::optional<StepId> parse_step_number(std::string_view text) {
  const size_t plus = text.find('+');
  const auto first = parse_number<StepId>(text.substr(0, plus));
  if (plus == std::string_view::npos || !first) return first;
  const auto offset = parse_number<uint8_t>(text.substr(plus + 1));
  return offset && *first < INT32_MAX ? std::optional(*first + *offset) : std::nullopt;
}

std::optional<JobSelector> parse_selector(std::string_view text) {
  JobSelector selector;
  if (const size_t dot = text.find('.'); dot != std::string_view::npos) {
    const std::string_view step = text.substr(dot + 1);
    selector.step = step == "batch"         ? kBatchStep
                    : step == "interactive" ? kInteractiveStep
                                            : parse_step_number(step);
    if (!selector.step) return std::nullopt;
    text = text.substr(0, dot);
  }
  if (const size_t plus = text.find('+'); plus != std::string_view::npos) {
    selector.id = parse_number<JobId>(text.substr(0, plus)).value_or(0);
    selector.component = parse_number<uint32_t>(text.substr(plus + 1));
    return selector.id != 0 && selector.component ? std::optional(selector) : std::nullopt;
  }
  const size_t mark = text.find('_');
  selector.id = parse_number<JobId>(text.substr(0, mark)).value_or(0);
  if (selector.id == 0) return std::nullopt;
  if (mark == std::string_view::npos || text.substr(mark) == "_*") return selector;
  std::string_view tasks = text.substr(mark + 1);
  if (tasks.starts_with('[') && tasks.ends_with(']')) {
    // An id copied from squeue may carry the array's throttle.
    tasks = tasks.substr(1, std::min(tasks.find('%'), tasks.size() - 1) - 1);
  }
  selector.tasks = IndexSet::parse(tasks);
  if (!selector.tasks) return std::nullopt;
  return selector;
}

// Up to the first separator outside brackets.
std::string_view first_item(std::string_view text) {
  bool in_brackets = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '[' || text[i] == ']') in_brackets = text[i] == '[';
    if (!in_brackets && (text[i] == ',' || text[i] == ' ' || text[i] == '\n'))
      return text.substr(0, i);
  }
  return text;
}

Result<GroupId> parse_group(const std::string& text) {
  if (const auto gid = find_group(text)) return *gid;
  if (const auto gid = parse_number<GroupId>(text)) return *gid;
  return fail("Invalid group: {}", text);
}

}  // namespace

Result<UserId> parse_user(const std::string& text) {
  if (const auto user = find_user(text)) return user->uid;
  if (const auto uid = parse_number<UserId>(text)) return *uid;
  return fail("Invalid user: {}", text);
}

Result<std::vector<JobSelector>> parse_job_selectors(std::string_view text) {
  std::vector<JobSelector> selectors;
  while (!text.empty()) {
    const std::string_view item = first_item(text);
    text.remove_prefix(std::min(item.size() + 1, text.size()));
    if (item.empty()) continue;
    auto selector = parse_selector(item);
    if (!selector) return fail("Invalid job id: {}", item);
    selectors.push_back(std::move(*selector));
  }
  return selectors;
}

Result<JobSelector> parse_one_job(std::string_view text) {
  BH_LET(const std::vector<JobSelector> jobs, parse_job_selectors(text));
  if (jobs.size() != 1 || jobs.front().step) return fail("expected one job id, not \"{}\"", text);
  return jobs.front();
}

Result<std::vector<JobState>> parse_job_states(const std::vector<std::string>& names) {
  const std::vector<std::string_view> foreign = split_words(kForeignStates);
  std::vector<JobState> states;
  for (const std::string& written : names) {
    const std::string name = to_upper(written);
    const size_t before = states.size();
    for (const JobState state : all_listed_states()) {
      if ((name == "ALL" && holds(all_job_states(), state)) || name == state_name(state) ||
          name == state_code(state))
        states.push_back(state);
    }
    if (states.size() == before && !holds(foreign, name))
      return fail("Invalid job state specified: {}", written);
  }
  return states;
}

std::vector<std::string> comma_items(std::string_view list) {
  std::vector<std::string> items;
  for (const std::string_view item : split(list, ',')) {
    if (!item.empty()) items.emplace_back(item);
  }
  return items;
}

Result<JobFilter> read_job_attributes(const JobCriteria& criteria) {
  JobFilter filter{.names = comma_items(criteria.name.value_or("")),
                   .partitions = comma_items(criteria.partition.value_or("")),
                   .accounts = comma_items(criteria.account.value_or("")),
                   .qos = comma_items(criteria.qos.value_or("")),
                   .reservations = comma_items(criteria.reservation.value_or("")),
                   .wckeys = comma_items(criteria.wckey.value_or(""))};
  for (const std::string& group : comma_items(criteria.group.value_or(""))) {
    BH_LET(filter.groups.emplace_back(), parse_group(group));
  }
  for (const std::string& user : comma_items(criteria.user.value_or(""))) {
    BH_LET(filter.users.emplace_back(), parse_user(user));
  }
  if (criteria.only_user) filter.users = {*criteria.only_user};
  if (const std::string nodes = criteria.nodelist.value_or(""); !nodes.empty()) {
    BH_LET(filter.nodes, expand_hostlist(nodes));
    if (nodes == "localhost") filter.nodes.push_back(short_host_name());
  }
  return filter;
}

bool names_tasks(const JobFilter& filter) {
  return std::ranges::any_of(filter.jobs,
                             [](const JobSelector& job) { return job.tasks.has_value(); });
}

JobSelector selector_of(const Job& job) {
  if (is_het(job)) return {.id = leader_of(job), .component = het_offset(job)};
  if (!job.array || job.array->tasks.empty()) return {job.id};
  return {job.array->id, job.array->tasks};
}

bool selects_part(const std::vector<JobSelector>& selectors, const Job& job,
                  std::optional<StepId> step) {
  return selectors.empty() || std::ranges::any_of(selectors, [&](const JobSelector& selector) {
           return (!selector.step || selector.step == step) && selects(selector, job);
         });
}

void sort_if_many(std::vector<JobSelector>& jobs) {
  constexpr size_t kManyJobs = 200;
  if (jobs.size() < kManyJobs) return;
  std::ranges::stable_sort(jobs, {}, [](const JobSelector& job) {
    return std::pair(job.id, job.tasks && !job.tasks->empty() ? job.tasks->front() : 0);
  });
}

}  // namespace bulkhead::api::inline views
