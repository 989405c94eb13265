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

// The same, and the lease. One statement, so that it is all there or not at all. A released format
// never changes.
constexpr const char* kPostgresTables = R"sql(DO $all$ BEGIN
  CREATE TABLE bulkhead_format (version bigint NOT NULL);
  INSERT INTO bulkhead_format VALUES (3);
  CREATE TABLE leader (epoch bigint NOT NULL, highest_purged bigint NOT NULL);
  INSERT INTO leader VALUES (0, 0);

  CREATE TABLE jobs (
    attempt bigint PRIMARY KEY,
    array_id bigint NOT NULL,
    task bigint NOT NULL,
    uid bigint NOT NULL,
    state bigint NOT NULL,
    start_time bigint NOT NULL,
    end_time bigint NOT NULL,
    record bytea NOT NULL,
    submit_time bigint NOT NULL,
    span bigint NOT NULL);
  CREATE INDEX jobs_by_array ON jobs (array_id, attempt) WHERE array_id > 0;
  CREATE INDEX jobs_by_time ON jobs (span, end_time, attempt) INCLUDE (submit_time);
  CREATE INDEX jobs_by_user ON jobs (uid, span, end_time) INCLUDE (submit_time, attempt);

  CREATE TABLE steps (
    attempt bigint,
    step bigint,
    end_time bigint NOT NULL,
    record bytea NOT NULL,
    PRIMARY KEY (attempt, step));
  CREATE TABLE timelines (attempt bigint PRIMARY KEY, record bytea NOT NULL);
  CREATE TABLE nodes (name bytea PRIMARY KEY, record bytea NOT NULL);
  CREATE TABLE blobs (digest bytea PRIMARY KEY, bytes bytea NOT NULL);
  CREATE TABLE blob_uses (digest bytea PRIMARY KEY, jobs bigint NOT NULL);
  CREATE TABLE submissions (key bytea, uid bigint, job bigint NOT NULL, PRIMARY KEY (key, uid));
  CREATE INDEX submissions_by_job ON submissions (job);
  CREATE TABLE accounts (key bytea PRIMARY KEY, record bytea NOT NULL, rowid bigserial);
  CREATE TABLE reservations (name bytea PRIMARY KEY, record bytea NOT NULL, rowid bigserial);

  -- Apart from the leader's row, so that a renewal never waits for a commit.
  CREATE TABLE lease (holder bytea NOT NULL, epoch bigint NOT NULL, beat bigint NOT NULL);
  INSERT INTO lease VALUES ('', 0, 0);
  CREATE TABLE standbys (name bytea PRIMARY KEY, seen timestamptz NOT NULL);

  -- Begins every change. It fails on the server, because the COMMIT is already on its way.
  CREATE FUNCTION hold_epoch(expected bigint) RETURNS void LANGUAGE plpgsql AS $$
  DECLARE present bigint;
  BEGIN
    SELECT epoch INTO STRICT present FROM leader FOR UPDATE;
    IF expected NOT IN (0, present) THEN
      RAISE 'another controller has taken the store' USING ERRCODE = 'BH001';
    END IF;
  END $$;

  -- Returns the new epoch, or 0 if the lease has changed since it was seen. A frozen leader may be
  -- inside a transaction, so whoever holds the rows is thrown out first.
  CREATE FUNCTION take_lease(seen bigint, taker bytea, least_epoch bigint) RETURNS bigint
    LANGUAGE plpgsql SET lock_timeout = '1s' AS $$
  DECLARE taken bigint;
  BEGIN
    IF NOT EXISTS (SELECT FROM lease WHERE beat = seen) THEN RETURN 0; END IF;
    PERFORM pg_terminate_backend(pid) FROM (
      SELECT DISTINCT pid FROM pg_locks JOIN pg_stat_activity USING (pid)
      WHERE relation IN ('leader'::regclass, 'lease'::regclass) AND database = datid
        AND datname = current_database() AND usename = session_user
        AND mode <> 'AccessShareLock' AND pid <> pg_backend_pid()) AS holders;
    UPDATE lease SET holder = taker, beat = beat + 1 WHERE beat = seen;
    IF NOT FOUND THEN RETURN 0; END IF;
    UPDATE leader SET epoch = greatest(epoch + 1, least_epoch) RETURNING epoch INTO taken;
    UPDATE lease SET epoch = taken;
    RETURN taken;
  END $$;
END $all$)sql";

}  // namespace

std::vector<std::pair<size_t, size_t>> runs_in(std::span<const int64_t> keys, JobId gap) {
  std::vector<std::pair<size_t, size_t>> runs;
  for (size_t i = 0; i < keys.size(); ++i) {
    if (i == 0 || attempt_at(keys[i]).job - attempt_at(keys[i - 1]).job > gap)
      runs.emplace_back(i, i);
    ++runs.back().second;
  }
  return runs;
}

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
  if (!database.is_postgres()) {
    const std::string script = format("{}PRAGMA user_version = {}", kSqliteTables, kStoreFormat);
    return database.write([&] { return database.run_script(script); });
  }
  Result<> created = database.run_script(kPostgresTables);
  // Two controllers may start together.
  if (!created && format_of(database).value_or(0) == 0) return created;
  return check_format(database);
}

Result<bool> has_side_tables(Database& database) {
  BH_LET(
      const int64_t found,
      database.number(database.is_postgres() ? "SELECT 1 WHERE to_regclass('trail') IS NOT NULL"
                                             : "SELECT 1 FROM sqlite_master WHERE name = 'trail'"));
  return found != 0;
}

Result<> ensure_side_tables(Database& database) {
  BH_LET(const bool are_there, has_side_tables(database));
  if (are_there) return {};
  const char* bytes = database.is_postgres() ? "bytea" : "BLOB";
  BH_TRY(
      database.run_script(format("CREATE TABLE trail (id {} PRIMARY KEY, kind bigint NOT NULL,"
                                 " end_time bigint NOT NULL, record {} NOT NULL)",
                                 database.is_postgres() ? "bigint" : "INTEGER", bytes)));
  BH_TRY(database.run_script("CREATE INDEX trail_by_time ON trail (kind, end_time, id)"));
  return database.run_script(
      format("CREATE TABLE other_clusters (key {0} PRIMARY KEY, record {0} NOT NULL)", bytes));
}

}  // namespace bulkhead::control::inline store
