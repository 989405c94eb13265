#include "store/schema.h"

#include <unistd.h>

#include <array>

namespace bulkhead {
namespace {

// Entry N takes a store from version N to N + 1. A released entry never changes.
// Records are messages of bulkhead.proto; the other columns repeat what queries need from them.
constexpr std::array<const char*, 1> kMigrations = {R"sql(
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
)sql"};

}  // namespace

Result<> migrate(Database& database, const std::string& path) {
  BH_LET(const int64_t found, database.number("PRAGMA user_version"));
  const int64_t current = kMigrations.size();
  if (found == current) return {};
  if (found < 0 || found > current) {
    return fail("{} has format {}, and this release reads up to {}: use a newer Bulkhead", path,
                found, current);
  }
  if (found > 0) {
    const std::string copy = format("{}.v{}", path, found);
    unlink(copy.c_str());
    BH_TRY(database.run("VACUUM INTO CAST(? AS TEXT)", {copy}));
  }
  return database.transaction("BEGIN IMMEDIATE", [&]() -> Result<> {
    for (int64_t version = found; version < current; ++version) {
      BH_TRY(database.run_script(kMigrations[version]));
    }
    return database.run_script(format("PRAGMA user_version = {}", current));
  });
}

}  // namespace bulkhead
