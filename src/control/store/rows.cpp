#include "control/store/rows.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <span>

#include "control/store/records.h"
#include "control/store/schema.h"
#include "control/store/store.h"
#include "wire/codec.h"

namespace bulkhead::control::inline store {
namespace {

constexpr const char* kInsertJob = "INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";

// The columns, and then the digests.
std::array<SqlValue, kJobColumns + 2> values_of(const Job& job, std::string_view record) {
  const auto task = array_task(job);
  return {row_key(attempt_of(job)),
          family_of(job),
          task ? int64_t{*task} : kNoSingleTask,
          job.spec->uid,
          static_cast<int64_t>(job.state),
          job.run ? job.run->start_time : 0,
          job.end_time,
          record,
          job.submit_time,
          span_of(job),
          job.spec->script_digest,
          job.spec->environment_digest};
}

Result<> count_blob_uses(Database& database, std::string_view digest, int64_t jobs) {
  return database.queue(
      "INSERT INTO blob_uses VALUES (?1, ?2) ON CONFLICT (digest) DO UPDATE SET jobs = "
      "blob_uses.jobs + ?2",
      {digest, jobs});
}

}  // namespace

std::vector<std::string> digests_of(const Job& job) {
  if (job.spec->script_digest.empty()) return {};
  return {job.spec->script_digest, job.spec->environment_digest};
}

std::string index_key(std::string name) {
  constexpr size_t kLongest = 2000;
  if (name.size() <= kLongest) return name;
  return make_blob(name).digest;
}

Result<> put_job(Database& database, const Job& job) {
  const std::string record = encode(job);
  const auto values = values_of(job, record);
  if (database.is_postgres()) {
    // The same as below, without a wait for the first answer. xmax is 0 in a row that is new.
    return database.queue_row(
        "WITH put AS (INSERT INTO jobs VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)"
        " ON CONFLICT (attempt) DO UPDATE SET task = ?3, state = ?5, start_time = ?6,"
        " end_time = ?7, record = ?8, submit_time = ?9, span = ?10 RETURNING xmax = 0 AS is_new)"
        " INSERT INTO blob_uses SELECT digest, count(*) FROM put, (VALUES (?11), (?12))"
        " AS used (digest) WHERE is_new AND ?11 <> '' GROUP BY digest"
        " ON CONFLICT (digest) DO UPDATE SET jobs = blob_uses.jobs + excluded.jobs",
        values);
  }
  const auto columns = std::span(values).first(kJobColumns);
  // To set a column rewrites its indexes, even if it keeps its value. A job's array and owner never
  // change, and the times seldom do before its end.
  if (job.end_time == 0) {
    BH_TRY(database.queue_row(
        "UPDATE jobs SET task = ?3, state = ?5, start_time = ?6, record = ?8"
        " WHERE attempt = ?1 AND +end_time = ?7 AND +submit_time = ?9 AND +span = ?10",
        columns));
    if (database.changed_rows() > 0) return {};
  }
  BH_TRY(
      database.queue_row("UPDATE jobs SET task = ?3, state = ?5, start_time = ?6, end_time = ?7,"
                         " record = ?8, submit_time = ?9, span = ?10 WHERE attempt = ?1",
                         columns));
  if (database.changed_rows() > 0) return {};
  BH_TRY(database.queue_row(kInsertJob, columns));
  for (const std::string& digest : digests_of(job)) BH_TRY(count_blob_uses(database, digest, 1));
  return {};
}

// The new ones need no look for an earlier row, and those that share a blob are counted together.
Result<> put_jobs(Database& database, std::span<const Job> jobs, JobId highest) {
  std::map<std::string, int64_t> uses;
  for (const Job& job : jobs) {
    if (job.id <= highest) {
      BH_TRY(put_job(database, job));
      continue;
    }
    highest = job.id;
    const std::string record = encode(job);
    const auto values = values_of(job, record);
    BH_TRY(database.queue_row(kInsertJob, std::span(values).first(kJobColumns)));
    for (std::string& digest : digests_of(job)) ++uses[std::move(digest)];
  }
  for (const auto& [digest, count] : uses) BH_TRY(count_blob_uses(database, digest, count));
  return {};
}

Result<> put_step(Database& database, const Step& step) {
  return database.queue(
      "INSERT INTO steps VALUES (?1, ?2, ?3, ?4)"
      " ON CONFLICT (attempt, step) DO UPDATE SET end_time = ?3, record = ?4",
      {row_key(step.attempt), step.id == kBatchStep ? -1 : int64_t{step.id}, step.end_time,
       encode(step)});
}

Result<> put_blob(Database& database, const Blob& blob) {
  // A damaged one would fail every later job with the same script.
  return database.queue(
      "INSERT INTO blobs VALUES (?1, ?2) ON CONFLICT (digest) DO UPDATE SET bytes = ?2 WHERE "
      "blobs.bytes <> ?2",
      {blob.digest, blob.bytes});
}

Result<std::string> get_blob(Database& database, const std::string& digest) {
  std::optional<std::string> bytes;
  BH_TRY(database.run("SELECT bytes FROM blobs WHERE digest = ?", {digest}, [&](const Row& row) {
    bytes = row.bytes(0);
    return false;
  }));
  Blob found = make_blob(std::move(bytes).value_or(""));
  if (found.digest != digest)
    return Failure(Error{"the job's script or environment is damaged in the store", kStoreLoss});
  return std::move(found.bytes);
}

// Another purge may have been here since the jobs were read.
Result<> drop_jobs(Database& database, std::span<const Job> jobs) {
  if (jobs.empty()) return {};
  std::set<std::string> digests;
  for (const Job& job : jobs) {
    const int64_t key = row_key(attempt_of(job));
    for (const std::string& digest : digests_of(job)) {
      digests.insert(digest);
      BH_TRY(
          database.queue("UPDATE blob_uses SET jobs = jobs - 1"
                         " WHERE digest = ? AND EXISTS (SELECT 1 FROM jobs WHERE attempt = ?)",
                         {digest, key}));
    }
    BH_TRY(database.queue("DELETE FROM jobs WHERE attempt = ?", {key}));
    BH_TRY(database.queue("DELETE FROM steps WHERE attempt = ?", {key}));
    BH_TRY(database.queue("DELETE FROM timelines WHERE attempt = ?", {key}));
    BH_TRY(
        database.queue("DELETE FROM submissions WHERE job = ?"
                       " AND NOT EXISTS (SELECT 1 FROM jobs WHERE attempt BETWEEN ? AND ?)",
                       {job.id, row_key({job.id, 0}), row_key({job.id, INT32_MAX})}));
  }
  for (const std::string& digest : digests) {
    BH_TRY(
        database.queue("DELETE FROM blobs WHERE digest = ?1"
                       " AND EXISTS (SELECT 1 FROM blob_uses WHERE digest = ?1 AND jobs = 0)",
                       {digest}));
    BH_TRY(database.queue("DELETE FROM blob_uses WHERE digest = ? AND jobs = 0", {digest}));
  }
  return keep_id_taken(database, std::ranges::max_element(jobs, {}, &Job::id)->id);
}

Result<> keep_id_taken(Database& database, JobId id) {
  return database.queue("UPDATE leader SET highest_purged = ?1 WHERE highest_purged < ?1", {id});
}

}  // namespace bulkhead::control::inline store
