// The tables of schema.cpp, and the lease.
#include "control/store/schema.h"

namespace bulkhead::control::inline store {
namespace {

// One statement, so that it is all there or not at all. A released format never changes.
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

Result<> create_postgres_tables(Database& database) {
  Result<> created = database.run_script(kPostgresTables);
  // Two controllers may start together.
  if (!created && format_of(database).value_or(0) == 0) return created;
  return check_format(database);
}

}  // namespace bulkhead::control::inline store
