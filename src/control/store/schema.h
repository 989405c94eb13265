#pragma once

#include "control/store/database.h"

#include <span>
#include <utility>
#include <vector>
#include "model/job.h"

namespace bulkhead::control::inline store {

// Creates the tables if there are none, and refuses any other format than ours.
Result<> ensure_tables(Database& database);
// Side tables are no part of the format: an earlier release passes over them, so it can still lead.
// They hold the audit trail and other clusters' associations. Within the caller's transaction.
Result<> ensure_side_tables(Database& database);
Result<bool> has_side_tables(Database& database);

inline constexpr int64_t kStoreFormat = 3;
// 0 if there are no tables yet.
Result<int64_t> format_of(Database& database);
Result<> check_format(Database& database);

// A transaction that takes turns with all others that change the store. It fails with ESTALE unless
// the leader's epoch is `epoch`; 0 stands for any.
Result<> change_store(Database& database, int64_t epoch, const std::function<Result<>()>& body);
inline Failure deposed() {
  return Failure(Error{"another controller has taken the store", ESTALE});
}

// An attempt as one ordered number, the key of its rows.
inline int64_t row_key(AttemptId attempt) { return int64_t{attempt.job} << 31 | attempt.number; }
inline AttemptId attempt_at(int64_t key) {
  return {static_cast<JobId>(key >> 31), static_cast<uint32_t>(key & INT32_MAX)};
}

// Splits keys, which are in order, where the job id grows by more than `gap`, so that one statement
// can read each part. Gives the place of each part's first key, and that after its last.
std::vector<std::pair<size_t, size_t>> runs_in(std::span<const int64_t> keys, JobId gap);

// The column `span` groups ended jobs by how long they existed, and is 0 for live ones. Within a
// group, those that existed at some moment ended not long after it, so an index on the end finds
// them.
inline constexpr int64_t kLastSpan = 12;
inline int64_t longest_of_span(int64_t span) { return int64_t{256} << (2 * span); }
int64_t span_of(const Job& job);

inline constexpr const char* kSelectRunningSteps =
    "SELECT steps.* FROM jobs CROSS JOIN steps WHERE steps.attempt = jobs.attempt"
    " AND span = 0 AND jobs.end_time = 0 AND steps.end_time = 0";

// In the column `task`: no array, or several of its tasks.
inline constexpr int64_t kNoSingleTask = -1;

}  // namespace bulkhead::control::inline store
