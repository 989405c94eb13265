#pragma once

#include "model/job.h"
#include "store/database.h"
#include "wire/codec.h"

namespace bulkhead {

// Creates the tables, or brings older ones up to date after copying the file to PATH.vN.
Result<> migrate(Database& database);
Result<> migrate_postgres(Database& database, int64_t found);

inline constexpr int64_t kStoreFormat = 3;
// 0 if there are no tables yet.
Result<int64_t> format_of(Database& database);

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

// The column `span` groups ended jobs by how long they existed, and is 0 for live ones. Within a
// group, those that existed at some moment ended not long after it, so an index on the end finds
// them.
inline constexpr int64_t kLastSpan = 12;
inline int64_t longest_of_span(int64_t span) { return int64_t{256} << (2 * span); }
int64_t span_of(const Job& job);

// In the column `task`: no array, or several of its tasks.
inline constexpr int64_t kNoSingleTask = -1;

template <class T>
Result<T> read_record(const Row& row, int column) {
  auto record = decode<T>(row.bytes(column));
  if (!record) return fail("the store holds a damaged record");
  return std::move(*record);
}

// A handler that appends the record in each row's first column.
template <class T>
Database::RowHandler collect_into(std::vector<T>& records) {
  return [&records](const Row& row) -> Result<bool> {
    BH_LET(records.emplace_back(), read_record<T>(row, 0));
    return true;
  };
}

}  // namespace bulkhead
