#include "control/store/time_search.h"

#include <algorithm>
#include <set>

#include "control/store/schema.h"

namespace bulkhead::control::inline store {
namespace {

// Each batch scans the whole span of time, so a long listing doubles its batches.
constexpr size_t kFirstKeys = 25'000;
constexpr size_t kMostKeys = 1'600'000;

void keep_lowest(std::vector<int64_t>& keys, size_t most) {
  if (keys.size() <= most) return;
  std::nth_element(keys.begin(), keys.begin() + most, keys.end());
  keys.resize(most);
}

// The first half of the last test saves a look-up where the index lacks the submission.
Result<> search_span(Database& database, const TimeQuery& query, int64_t span, int64_t after,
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

Result<> TimeSearch::search(Database& database, const TimeQuery& query, int64_t after) {
  after_ = INT64_MAX;
  keys_ = std::vector<int64_t>();
  const Database::RowHandler keep = [this](const Row& row) {
    if (keys_.size() == most_ + most_ / 4) keep_lowest(keys_, most_);
    keys_.push_back(row.number(0));
    return true;
  };
  for (int64_t span = query.with_live ? 0 : 1; span <= kLastSpan; ++span)
    BH_TRY(search_span(database, query, span, after, keep));
  BH_TRY(database.flush());
  keep_lowest(keys_, most_);
  std::sort(keys_.begin(), keys_.end());
  query_ = query;
  after_ = after;
  return {};
}

Result<std::vector<int64_t>> TimeSearch::next(Database& database, const TimeQuery& query,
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
