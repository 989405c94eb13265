#include "control/store/purge.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/files.h"
#include "control/store/records.h"
#include "control/store/rows.h"
#include "control/store/schema.h"
#include "control/store/store_file.h"
#include "control/store/timelines.h"
#include "control/store/trail_rows.h"

namespace bulkhead::control::inline store {
namespace {

// In one transaction, which the controller's commits must wait for.
constexpr int64_t kJobsAtOnce = 200;

Result<Database> open_archive(const std::string& path) {
  // It holds users' scripts and environments, and SQLite would make it readable to all.
  if (!exists(path)) BH_TRY(open_file(path, O_WRONLY | O_CREAT, 0600));
  BH_LET(Database archive, Database::open(path, true));
  BH_LET(const int64_t is_foreign,
         archive.number("SELECT count(*) > 0 AND NOT max(name = 'leader') FROM sqlite_master"));
  if (is_foreign != 0) return fail("{} is a database, but not an archive of jobs", path);
  BH_TRY(ensure_tables(archive));
  return archive;
}

}  // namespace

Result<Purge> Purge::begin(const StoreAddress& store, UnixTime before, const std::string& archive,
                           int64_t epoch, const Patience& patience) {
  const std::string name = store.name();
  if (store.is_file() && access(name.c_str(), W_OK) != 0)
    return fail_errno("cannot change the store {}", name);
  if (is_same_file(name, archive)) return fail("{} is the store itself", archive);
  BH_LET(Database database, Database::open(store, true, patience));
  BH_TRY(check_format(database));
  if (store.is_file()) never_shrink(database);
  if (store.kind() == StoreKind::kSharedFile) BH_TRY(lock_log(name));
  // A removal that a crash undoes does no harm.
  BH_TRY(database.run_script(store.is_file()
                                 ? "PRAGMA synchronous = NORMAL; PRAGMA cache_size = -1000"
                                 : "SET synchronous_commit = off"));
  Purge purge(std::move(database), before);
  purge.epoch_ = epoch;
  if (!archive.empty()) {
    BH_LET(purge.archive_, open_archive(archive));
  }
  return purge;
}

// The ended tasks of an array that still waits or runs stay, since jobs may depend on them.
Result<std::vector<Job>> Purge::next_jobs() {
  std::vector<Job> seen;
  BH_TRY(
      database_.run("SELECT * FROM jobs INDEXED BY jobs_by_time"
                    " WHERE span = ?1 AND end_time >= ?2 AND end_time < ?3"
                    " AND (end_time > ?2 OR attempt > ?4) ORDER BY end_time, attempt LIMIT ?5",
                    {span_, end_time_, before_, key_, kJobsAtOnce}, collect(seen, job_in)));
  const bool is_span_done = seen.size() < kJobsAtOnce;
  if (is_span_done) ++span_;
  end_time_ = is_span_done ? 0 : seen.back().end_time;
  key_ = is_span_done ? 0 : row_key(attempt_of(seen.back()));
  std::vector<Job> jobs;
  for (Job& job : seen) {
    const JobId array = order_of(job);
    BH_LET(const int64_t is_live,
           database_.number("SELECT 1 FROM jobs WHERE attempt BETWEEN ? AND ? AND +end_time = 0",
                            {row_key({array, 0}), row_key({array, INT32_MAX})}));
    if (is_live == 0) jobs.push_back(std::move(job));
  }
  return jobs;
}

Result<> Purge::copy_to_archive(const Job& job) {
  const int64_t key = row_key(attempt_of(job));
  BH_LET(const int64_t is_another,
         archive_->number("SELECT 1 FROM jobs WHERE attempt = ? AND (uid != ? OR end_time != ?)",
                          {key, job.spec->uid, job.end_time}));
  if (is_another != 0) return fail("the archive holds another cluster's job {}", job.id);
  BH_TRY(put_job(*archive_, job));
  BH_TRY(database_.run("SELECT * FROM steps WHERE attempt = ?", {key},
                       [&](const Row& row) -> Result<bool> {
                         BH_TRY(put_step(*archive_, step_in(row)));
                         return true;
                       }));
  BH_TRY(database_.run("SELECT record FROM timelines WHERE attempt = ?", {key},
                       [&](const Row& row) -> Result<bool> {
                         BH_TRY(put_timeline(*archive_, key, row.bytes(0)));
                         return true;
                       }));
  for (const std::string& digest : digests_of(job)) {
    BH_LET(const int64_t is_there,
           archive_->number("SELECT 1 FROM blobs WHERE digest = ?", {digest}));
    if (is_there != 0) continue;
    Result<std::string> bytes = get_blob(database_, digest);
    // The rest of the job is worth keeping, and the archive says the same of it as the store did.
    if (!bytes && bytes.error().system_code == kStoreLoss) continue;
    if (!bytes) return Failure(bytes.error());
    BH_TRY(put_blob(*archive_, {digest, std::move(*bytes)}));
  }
  return {};
}

Result<> Purge::remove_some_jobs() {
  BH_LET(const std::vector<Job> jobs, next_jobs());
  if (jobs.empty()) return {};
  if (archive_) {
    BH_TRY(archive_->write([&]() -> Result<> {
      for (const Job& job : jobs) BH_TRY(copy_to_archive(job));
      return {};
    }));
  }
  BH_TRY(change_store(database_, epoch_, [&]() -> Result<> {
    for (const Job& job : jobs) BH_TRY(drop_job(database_, job));
    return {};
  }));
  removed_ += jobs.size();
  return {};
}

Result<bool> Purge::remove_some_of_trail() {
  BH_LET(const bool has_trail, has_side_tables(database_));
  if (!has_trail) return false;
  BH_LET(const std::vector<TrailRow> rows, find_old_trail(database_, before_, kJobsAtOnce));
  if (rows.empty()) return false;
  if (archive_) {
    BH_TRY(archive_->write([&]() -> Result<> {
      BH_TRY(ensure_side_tables(*archive_));
      for (const TrailRow& row : rows) BH_TRY(archive_trail_row(*archive_, row));
      return {};
    }));
  }
  BH_TRY(change_store(database_, epoch_, [&]() -> Result<> {
    for (const TrailRow& row : rows) BH_TRY(drop_trail_row(database_, row));
    return {};
  }));
  return true;
}

Result<bool> Purge::advance() {
  if (span_ > kLastSpan) return remove_some_of_trail();
  BH_TRY(remove_some_jobs());
  return true;
}

}  // namespace bulkhead::control::inline store
