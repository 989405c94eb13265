#include "control/store/schema.h"

#include <mutex>

namespace bulkhead::control::inline store {
namespace {

// Records are messages of src/wire; the other columns repeat what queries need from them.
constexpr const char* kSqliteTables = R"sql(
  CREATE TABLE leader (epoch INTEGER NOT NULL, highest_purged INTEGER NOT NULL DEFAULT 0);
  INSERT INTO leader VALUES (0, 0);

  CREATE TABLE jobs (
    attempt INTEGER PRIMARY KEY,  -- job id * 2^31 + attempt number
    array_id INTEGER NOT NULL,    -- 0: none
    task INTEGER NOT NULL,
    uid INTEGER NOT NULL,
    state INTEGER NOT NULL,
    start_time INTEGER NOT NULL,
    end_time INTEGER NOT NULL,    -- 0: live
    record BLOB NOT NULL,
    submit_time INTEGER NOT NULL DEFAULT 0,
    span INTEGER NOT NULL DEFAULT 0);
  CREATE INDEX jobs_by_array ON jobs (array_id) WHERE array_id > 0;
  CREATE INDEX jobs_by_time ON jobs (span, end_time);
  CREATE INDEX jobs_by_user ON jobs (uid, span, end_time, submit_time);

  CREATE TABLE steps (
    attempt INTEGER NOT NULL,
    step INTEGER NOT NULL,        -- -1: the batch script
    end_time INTEGER NOT NULL,
    record BLOB NOT NULL,
    PRIMARY KEY (attempt, step)) WITHOUT ROWID;
  -- Apart from the jobs, so that a listing does not read them. timelines.cpp has the record.
  CREATE TABLE timelines (attempt INTEGER PRIMARY KEY, record BLOB NOT NULL);

  CREATE TABLE nodes (name BLOB PRIMARY KEY, record BLOB NOT NULL) WITHOUT ROWID;
  CREATE TABLE blobs (digest BLOB PRIMARY KEY, bytes BLOB NOT NULL);
  -- Apart from the blobs, so that counting does not rewrite them.
  CREATE TABLE blob_uses (digest BLOB PRIMARY KEY, jobs INTEGER NOT NULL) WITHOUT ROWID;
  CREATE TABLE submissions (
    key BLOB NOT NULL,
    uid INTEGER NOT NULL,
    job INTEGER NOT NULL,
    PRIMARY KEY (key, uid)) WITHOUT ROWID;
  CREATE INDEX submissions_by_job ON submissions (job);
  CREATE TABLE accounts (key BLOB NOT NULL UNIQUE, record BLOB NOT NULL);
  CREATE TABLE reservations (name BLOB NOT NULL UNIQUE, record BLOB NOT NULL);
)sql";

}  // namespace

int64_t span_of(const Job& job) {
  if (job.end_time == 0) return 0;
  int64_t span = 1;
  while (span < kLastSpan && job.end_time - job.submit_time > longest_of_span(span)) ++span;
  return span;
}

Result<int64_t> format_of(Database& database) {
  if (!database.is_postgres()) return database.number("PRAGMA user_version");
  BH_LET(const int64_t is_there,
         database.number("SELECT 1 WHERE to_regclass('bulkhead_format') IS NOT NULL"));
  return is_there != 0 ? database.number("SELECT version FROM bulkhead_format") : 0;
}

Result<> change_store(Database& database, int64_t epoch, const std::function<Result<>()>& body) {
  // SQLite before 3.51.3 can lose a commit if one connection writes while another checkpoints,
  // which it does at the end of a commit, without its own lock.
  static std::mutex turn;
  std::unique_lock lock(turn, std::defer_lock);
  if (!database.is_postgres()) lock.lock();
  return database.write([&]() -> Result<> {
    if (database.is_postgres()) {
      BH_TRY(database.queue("SELECT hold_epoch(?)", {epoch}));
    } else if (epoch != 0) {
      BH_LET(const int64_t present, database.number("SELECT epoch FROM leader"));
      if (present != epoch) return deposed();
    }
    return body();
  });
}

Result<> check_format(Database& database) {
  BH_LET(const int64_t found, format_of(database));
  if (found == kStoreFormat) return {};
  if (found > kStoreFormat) {
    return fail("{} has format {}, and this release reads up to {}: use a newer Bulkhead",
                database.name(), found, kStoreFormat);
  }
  return fail("{} has format {}, which no release of Bulkhead has written; this one reads {}",
              database.name(), found, kStoreFormat);
}

Result<> ensure_tables(Database& database) {
  BH_LET(const int64_t found, format_of(database));
  if (found != 0) return check_format(database);
  if (database.is_postgres()) return create_postgres_tables(database);
  return database.write([&] {
    return database.run_script(format("{}PRAGMA user_version = {}", kSqliteTables, kStoreFormat));
  });
}

}  // namespace bulkhead::control::inline store
