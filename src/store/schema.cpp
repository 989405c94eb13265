#include "store/schema.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "base/fd.h"
#include "store/rows.h"

namespace bulkhead {
namespace {

// Entry N takes a store from version N to N + 1. A released entry never changes.
// Records are messages of src/wire; the other columns repeat what queries need from them.
constexpr std::array<const char*, kStoreFormat> kMigrations = {R"sql(
  CREATE TABLE leader (epoch INTEGER NOT NULL);
  INSERT INTO leader VALUES (0);

  CREATE TABLE jobs (
    attempt INTEGER PRIMARY KEY,  -- job id * 2^31 + attempt number
    array_id INTEGER NOT NULL,    -- 0: none
    task INTEGER NOT NULL,
    uid INTEGER NOT NULL,
    state INTEGER NOT NULL,
    start_time INTEGER NOT NULL,
    end_time INTEGER NOT NULL,    -- 0: live
    record BLOB NOT NULL);
  CREATE INDEX jobs_by_array ON jobs (array_id) WHERE array_id > 0;
  CREATE INDEX jobs_by_end ON jobs (end_time);

  CREATE TABLE steps (
    attempt INTEGER NOT NULL,
    step INTEGER NOT NULL,        -- -1: the batch script
    end_time INTEGER NOT NULL,
    record BLOB NOT NULL,
    PRIMARY KEY (attempt, step)) WITHOUT ROWID;

  CREATE TABLE nodes (name BLOB PRIMARY KEY, record BLOB NOT NULL) WITHOUT ROWID;
  CREATE TABLE blobs (digest BLOB PRIMARY KEY, bytes BLOB NOT NULL);
  CREATE TABLE submissions (
    key BLOB NOT NULL,
    uid INTEGER NOT NULL,
    job INTEGER NOT NULL,
    PRIMARY KEY (key, uid)) WITHOUT ROWID;
)sql",
                                                               R"sql(
  ALTER TABLE leader ADD COLUMN highest_purged INTEGER NOT NULL DEFAULT 0;

  ALTER TABLE jobs ADD COLUMN submit_time INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE jobs ADD COLUMN span INTEGER NOT NULL DEFAULT 0;
  DROP INDEX jobs_by_end;
  CREATE INDEX jobs_by_time ON jobs (span, end_time);
  CREATE INDEX jobs_by_user ON jobs (uid, span, end_time, submit_time);
  CREATE INDEX submissions_by_job ON submissions (job);

  -- Apart from the blobs, so that counting does not rewrite them.
  CREATE TABLE blob_uses (digest BLOB PRIMARY KEY, jobs INTEGER NOT NULL) WITHOUT ROWID;
  CREATE TABLE accounts (key BLOB NOT NULL UNIQUE, record BLOB NOT NULL);
  CREATE TABLE reservations (name BLOB NOT NULL UNIQUE, record BLOB NOT NULL);
)sql",
                                                               R"sql(
  -- Apart from the jobs, so that a listing does not read them. timelines.cpp has the record.
  CREATE TABLE timelines (attempt INTEGER PRIMARY KEY, record BLOB NOT NULL);
)sql"};

// What version 2 keeps beside the records has to be read out of them.
Result<> index_jobs_of_version_1(Database& database) {
  for (int64_t after = 0;;) {
    std::vector<Job> jobs;
    BH_TRY(database.run("SELECT record FROM jobs WHERE attempt > ? ORDER BY attempt LIMIT 1000",
                        {after}, collect_into(jobs)));
    if (jobs.empty()) return {};
    for (const Job& job : jobs) {
      after = row_key(attempt_of(job));
      BH_TRY(database.run("UPDATE jobs SET submit_time = ?, span = ? WHERE attempt = ?",
                          {job.submit_time, span_of(job), after}));
      BH_TRY(count_blob_uses(database, job));
    }
  }
}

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

Result<> migrate(Database& database) {
  const std::string& path = database.name();
  BH_LET(const int64_t found, format_of(database));
  const int64_t current = kMigrations.size();
  if (found == current) return {};
  if (found < 0 || found > current) {
    return fail("{} has format {}, and this release reads up to {}: use a newer Bulkhead", path,
                found, current);
  }
  if (database.is_postgres()) return migrate_postgres(database, found);
  if (found > 0) {
    const std::string copy = format("{}.v{}", path, found);
    unlink(copy.c_str());
    // An archive or a backup may lie where others can look, and SQLite would let them read this.
    BH_TRY(open_file(copy, O_WRONLY | O_CREAT | O_EXCL, 0600));
    BH_TRY(database.run("VACUUM INTO CAST(? AS TEXT)", {copy}));
  }
  return database.write([&]() -> Result<> {
    for (int64_t version = found; version < current; ++version) {
      BH_TRY(database.run_script(kMigrations[version]));
      if (version == 1) BH_TRY(index_jobs_of_version_1(database));
    }
    return database.run_script(format("PRAGMA user_version = {}", current));
  });
}

}  // namespace bulkhead
