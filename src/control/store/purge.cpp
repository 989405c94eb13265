#include "control/store/purge.h"

#include <fcntl.h>
#include <unistd.h>
#include <set>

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
  std::set<JobId> orders;
  for (const Job& job : seen) orders.insert(order_of(job));
  std::set<JobId> live;
  for (const JobId id : orders) {
    BH_TRY(database_.queue("SELECT 1 FROM jobs WHERE attempt BETWEEN ? AND ? AND +end_time = 0",
                           {row_key({id, 0}), row_key({id, INT32_MAX})}, [&live, id](const Row&) {
                             live.insert(id);
                             return false;
                           }));
  }
  BH_TRY(database_.flush());
  std::erase_if(seen, [&](const Job& job) { return live.contains(order_of(job)); });
  return seen;
}

Result<> Purge::copy_blob_to_archive(const std::string& digest) {
  BH_LET(const int64_t is_there,
         archive_->number("SELECT 1 FROM blobs WHERE digest = ?", {digest}));
  if (is_there != 0) return {};
  Result<std::string> bytes = get_blob(database_, digest);
  // The rest of the job is worth keeping, and the archive says the same of it as the store did.
  if (!bytes && bytes.error().system_code == kStoreLoss) return {};
  if (!bytes) return Failure(bytes.error());
  return put_blob(*archive_, {digest, std::move(*bytes)});
}

Result<> Purge::copy_to_archive(const std::vector<Job>& jobs) {
  std::set<std::string> digests;
  for (const Job& job : jobs) {
    const int64_t key = row_key(attempt_of(job));
    BH_LET(const int64_t is_another,
           archive_->number("SELECT 1 FROM jobs WHERE attempt = ? AND (uid != ? OR end_time != ?)",
                            {key, job.spec->uid, job.end_time}));
    if (is_another != 0) return fail("the archive holds another cluster's job {}", job.id);
    BH_TRY(put_job(*archive_, job));
    BH_TRY(database_.queue("SELECT * FROM steps WHERE attempt = ?", {key},
                           [this](const Row& row) -> Result<bool> {
                             BH_TRY(put_step(*archive_, step_in(row)));
                             return true;
                           }));
    BH_TRY(database_.queue("SELECT record FROM timelines WHERE attempt = ?", {key},
                           [this, key](const Row& row) -> Result<bool> {
                             BH_TRY(put_timeline(*archive_, key, row.bytes(0)));
                             return true;
                           }));
    for (std::string& digest : digests_of(job)) digests.insert(std::move(digest));
  }
  BH_TRY(database_.flush());
  for (const std::string& digest : digests) BH_TRY(copy_blob_to_archive(digest));
  return {};
}

Result<> Purge::remove_some_jobs() {
  std::vector<Job> jobs;
  BH_TRY(database_.read([&]() -> Result<> {
    BH_LET(jobs, next_jobs());
    if (jobs.empty() || !archive_) return {};
    return archive_->write([&] { return copy_to_archive(jobs); });
  }));
  if (jobs.empty()) return {};
  BH_TRY(change_store(database_, epoch_, [&] { return drop_jobs(database_, jobs); }));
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
