#include "control/store/attempt_search.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "control/store/schema.h"
#include "model/het_job.h"
#include "model/lists.h"

namespace bulkhead::control::inline store {
namespace {

// Each batch scans the whole span of time, so a long listing doubles its batches.
constexpr size_t kFirstKeys = 25'000;
constexpr size_t kMostKeys = 1'600'000;

void keep_lowest(std::vector<int64_t>& keys, size_t most) {
  sort_without_repeats(keys);
  if (keys.size() > most) keys.resize(most);
}

// The rows of an array or a heterogeneous job, and those with the id itself.
Result<> search_id(Database& database, std::span<const JobSelector> selectors, int64_t after,
                   int64_t most, const Database::RowHandler& on_row) {
  const JobId id = selectors.front().id;
  BH_TRY(database.queue("SELECT attempt FROM jobs WHERE attempt BETWEEN ? AND ?",
                        {std::max(row_key({id, 0}), after + 1), row_key({id, INT32_MAX})}, on_row));
  if (std::ranges::any_of(selectors, [](const JobSelector& it) { return !it.tasks; })) {
    return database.queue(
        "SELECT attempt FROM jobs WHERE array_id > 0 AND array_id = ? AND attempt > ?"
        " ORDER BY attempt LIMIT ?",
        {id, after, most}, on_row);
  }
  int64_t lowest = INT64_MAX;
  int64_t highest = 0;
  for (const JobSelector& selector : selectors) {
    if (selector.tasks->empty()) continue;
    lowest = std::min<int64_t>(lowest, selector.tasks->front());
    highest = std::max<int64_t>(highest, selector.tasks->back());
  }
  return database.queue(
      "SELECT attempt, task FROM jobs WHERE array_id > 0 AND array_id = ? AND +attempt > ?"
      " AND (task = ? OR task BETWEEN ? AND ?)",
      {id, after, kNoSingleTask, lowest, highest},
      [selectors, on_row](const Row& row) -> Result<bool> {
        const int64_t task = row.number(1);
        const auto wants = [&](const JobSelector& it) { return it.tasks->contains(task); };
        return task == kNoSingleTask || std::ranges::any_of(selectors, wants) ? on_row(row) : true;
      });
}

// The first half of the last test saves a look-up where the index lacks the submission.
Result<> search_span(Database& database, const AttemptQuery& query, int64_t span, int64_t after,
                     const Database::RowHandler& on_row) {
  const bool is_open = span == kLastSpan || query.until > INT64_MAX / 2;
  const int64_t first = span == 0 ? 0 : query.since;
  const int64_t last =
      is_open ? INT64_MAX : std::max<int64_t>(0, query.until) + longest_of_span(span);
  if (query.users.empty()) {
    return database.queue(
        "SELECT attempt FROM jobs INDEXED BY jobs_by_time"
        " WHERE span = ?1 AND end_time BETWEEN ?2 AND ?3 AND +attempt > ?4"
        " AND (+end_time BETWEEN 1 AND ?5 OR submit_time <= ?5)",
        {span, first, last, after, query.until}, on_row);
  }
  for (const UserId uid : std::set(query.users.begin(), query.users.end())) {
    BH_TRY(database.queue(
        "SELECT attempt FROM jobs INDEXED BY jobs_by_user"
        " WHERE uid = ?6 AND span = ?1 AND end_time BETWEEN ?2 AND ?3 AND +attempt > ?4"
        " AND (+end_time BETWEEN 1 AND ?5 OR submit_time <= ?5)",
        {span, first, last, after, query.until, uid}, on_row));
  }
  return {};
}

}  // namespace

// Tools name thousands of tasks one by one. Those of one array become one selector.
NamedJobs::NamedJobs(const std::vector<JobSelector>& selectors) {
  std::map<JobId, std::vector<uint32_t>> single_tasks;
  for (const JobSelector& it : selectors) {
    if (it.tasks && it.tasks->size() == 1 && !it.component) {
      single_tasks[it.id].push_back(it.tasks->front());
    } else {
      selectors_.push_back(it);
    }
  }
  for (auto& [id, tasks] : single_tasks) selectors_.push_back({id, IndexSet::of(std::move(tasks))});
  std::ranges::sort(selectors_, {}, &JobSelector::id);
}

std::span<const JobSelector> NamedJobs::with_id(JobId id) const {
  return {std::ranges::lower_bound(selectors_, id, {}, &JobSelector::id),
          std::ranges::upper_bound(selectors_, id, {}, &JobSelector::id)};
}

bool NamedJobs::admit(const Job& job) const {
  const auto names = [&](JobId id) {
    return std::ranges::any_of(with_id(id),
                               [&](const JobSelector& it) { return selects(it, job); });
  };
  return selectors_.empty() || names(job.id) || (job.array && names(job.array->id)) ||
         (is_het(job) && names(leader_of(job)));
}

bool NamedJobs::operator==(const NamedJobs& other) const {
  return std::ranges::equal(
      selectors_, other.selectors_, [](const JobSelector& a, const JobSelector& b) {
        return std::tie(a.id, a.tasks, a.component) == std::tie(b.id, b.tasks, b.component);
      });
}

Result<> AttemptSearch::search(Database& database, const AttemptQuery& query, int64_t after) {
  after_ = INT64_MAX;
  keys_ = std::vector<int64_t>();
  int64_t ceiling = INT64_MAX;
  const Database::RowHandler keep = [&](const Row& row) {
    if (const int64_t key = row.number(0); key < ceiling) keys_.push_back(key);
    if (keys_.size() < most_ + most_ / 4) return true;
    keep_lowest(keys_, most_);
    if (keys_.size() == most_) ceiling = keys_.back();
    return true;
  };
  const std::vector<JobSelector>& named = query.jobs.all();
  for (size_t at = 0; at < named.size();) {
    const std::span<const JobSelector> selectors = query.jobs.with_id(named[at].id);
    BH_TRY(search_id(database, selectors, after, static_cast<int64_t>(most_), keep));
    at += selectors.size();
  }
  for (int64_t span = query.with_live ? 0 : 1; named.empty() && span <= kLastSpan; ++span)
    BH_TRY(search_span(database, query, span, after, keep));
  BH_TRY(database.flush());
  keep_lowest(keys_, most_);
  query_ = query;
  after_ = after;
  return {};
}

Result<std::vector<int64_t>> AttemptSearch::next(Database& database, const AttemptQuery& query,
                                                 int64_t after, size_t count) {
  const auto left = [&] {
    return static_cast<size_t>(keys_.end() - std::upper_bound(keys_.begin(), keys_.end(), after));
  };
  const bool goes_on = after > 0 && after >= after_ && query == query_;
  if (!goes_on || (keys_.size() == most_ && left() < count)) {
    most_ = goes_on ? std::min(2 * most_, kMostKeys) : kFirstKeys;
    BH_TRY(search(database, query, after));
  }
  const auto first = keys_.end() - left();
  return std::vector(first, first + std::min(count, left()));
}

}  // namespace bulkhead::control::inline store
