#include "store/rows.h"

#include "store/schema.h"

namespace bulkhead {

std::vector<std::string> digests_of(const Job& job) {
  if (job.spec->script_digest.empty()) return {};
  return {job.spec->script_digest, job.spec->environment_digest};
}

Result<> put_job(Database& database, const Job& job) {
  const auto task = array_task(job);
  const std::string record = encode(job);
  const std::initializer_list<SqlValue> values = {row_key(attempt_of(job)),
                                                  job.array ? job.array->id : 0,
                                                  task ? int64_t{*task} : kNoSingleTask,
                                                  job.spec->uid,
                                                  static_cast<int64_t>(job.state),
                                                  job.run ? job.run->start_time : 0,
                                                  job.end_time,
                                                  record,
                                                  job.submit_time,
                                                  span_of(job)};
  // A job's array and owner never change, and to name them would rewrite an index.
  BH_TRY(
      database.run("UPDATE jobs SET task = ?3, state = ?5, start_time = ?6, end_time = ?7,"
                   " record = ?8, submit_time = ?9, span = ?10 WHERE attempt = ?1",
                   values));
  if (database.changed_rows() > 0) return {};
  BH_TRY(database.run("INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values));
  return count_blob_uses(database, job);
}

Result<> put_step(Database& database, const Step& step) {
  return database.run("INSERT OR REPLACE INTO steps VALUES (?, ?, ?, ?)",
                      {row_key(step.attempt), step.id == kBatchStep ? -1 : int64_t{step.id},
                       step.end_time, encode(step)});
}

Result<> put_blob(Database& database, const Blob& blob) {
  return database.run("INSERT OR IGNORE INTO blobs VALUES (?, ?)", {blob.digest, blob.bytes});
}

Result<std::string> get_blob(Database& database, const std::string& digest) {
  std::optional<std::string> bytes;
  BH_TRY(database.run("SELECT bytes FROM blobs WHERE digest = ?", {digest}, [&](const Row& row) {
    bytes = row.bytes(0);
    return false;
  }));
  if (!bytes) return fail("the store has lost a script or an environment");
  return std::move(*bytes);
}

Result<> count_blob_uses(Database& database, const Job& job) {
  for (const std::string& digest : digests_of(job)) {
    BH_TRY(database.run(
        "INSERT INTO blob_uses VALUES (?, 1) ON CONFLICT (digest) DO UPDATE SET jobs = jobs + 1",
        {digest}));
  }
  return {};
}

Result<> drop_job(Database& database, const Job& job) {
  const int64_t key = row_key(attempt_of(job));
  BH_TRY(database.run("DELETE FROM jobs WHERE attempt = ?", {key}));
  if (database.changed_rows() == 0) return {};
  BH_TRY(database.run("DELETE FROM steps WHERE attempt = ?", {key}));
  BH_TRY(
      database.run("DELETE FROM submissions WHERE job = ?"
                   " AND NOT EXISTS (SELECT 1 FROM jobs WHERE attempt BETWEEN ? AND ?)",
                   {job.id, row_key({job.id, 0}), row_key({job.id, INT32_MAX})}));
  BH_TRY(database.run("UPDATE leader SET highest_purged = max(highest_purged, ?)", {job.id}));
  for (const std::string& digest : digests_of(job)) {
    BH_TRY(database.run("UPDATE blob_uses SET jobs = jobs - 1 WHERE digest = ?", {digest}));
    BH_TRY(database.run("DELETE FROM blob_uses WHERE digest = ? AND jobs = 0", {digest}));
    if (database.changed_rows() == 0) continue;
    BH_TRY(database.run("DELETE FROM blobs WHERE digest = ?", {digest}));
  }
  return {};
}

}  // namespace bulkhead
