#include "store/store.h"

#include <openssl/sha.h>

#include "base/clock.h"
#include "store/schema.h"

namespace bulkhead {

Result<Store> Store::open(const std::string& path) {
  BH_LET(Database database, Database::open(path, true));
  BH_TRY(database.run_script("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"));
  BH_TRY(migrate(database, path));
  // Never below the time, so that a new store outranks one that it replaces.
  BH_TRY(database.run("UPDATE leader SET epoch = max(epoch + 1, ?)", {unix_now()}));
  Store store(std::move(database));
  BH_LET(store.epoch_, store.database_.number("SELECT epoch FROM leader"));
  return store;
}

Result<Snapshot> Store::load() {
  Snapshot snapshot;
  BH_LET(const int64_t last, database_.number("SELECT max(attempt) FROM jobs"));
  snapshot.highest_job_id = attempt_at(last).job;
  std::vector<Job> live_jobs;
  BH_TRY(database_.run("SELECT record FROM jobs WHERE end_time = 0 ORDER BY attempt", {},
                       collect_into(live_jobs)));
  snapshot.for_each_live_job = [live_jobs](const auto& take) {
    for (const Job& job : live_jobs) take(job);
  };
  for (const Job& job : live_jobs) {
    if (!job.run) continue;
    BH_TRY(database_.run("SELECT record FROM steps WHERE attempt = ? AND end_time = 0",
                         {row_key(attempt_of(job))}, collect_into(snapshot.running_steps)));
  }
  BH_TRY(database_.run("SELECT record FROM nodes", {}, collect_into(snapshot.nodes)));
  return snapshot;
}

Result<> Store::commit(const Changes& changes) {
  return database_.transaction("BEGIN IMMEDIATE", [&]() -> Result<> {
    BH_LET(const int64_t epoch, database_.number("SELECT epoch FROM leader"));
    if (epoch != epoch_) return system_failure(ESTALE, "another controller has taken the store");
    return write(changes);
  });
}

Result<> Store::write(const Changes& changes) {
  for (const Blob& blob : changes.blobs) {
    BH_TRY(database_.run("INSERT OR IGNORE INTO blobs VALUES (?, ?)", {blob.digest, blob.bytes}));
  }
  for (const SubmissionKey& key : changes.keys) {
    BH_TRY(database_.run("INSERT OR REPLACE INTO submissions VALUES (?, ?, ?)",
                         {key.key, key.uid, key.job}));
  }
  for (const Job& job : changes.jobs) {
    const auto task = array_task(job);
    BH_TRY(database_.run(
        "INSERT OR REPLACE INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        {row_key(attempt_of(job)), job.array ? job.array->id : 0,
         task ? int64_t{*task} : kNoSingleTask, job.spec->uid, static_cast<int64_t>(job.state),
         job.run ? job.run->start_time : 0, job.end_time, encode(job)}));
  }
  for (const Step& step : changes.steps) {
    BH_TRY(database_.run("INSERT OR REPLACE INTO steps VALUES (?, ?, ?, ?)",
                         {row_key(step.attempt), step.id == kBatchStep ? -1 : int64_t{step.id},
                          step.end_time, encode(step)}));
  }
  for (const NodeRecord& node : changes.nodes) {
    BH_TRY(database_.run("INSERT OR REPLACE INTO nodes VALUES (?, ?)", {node.name, encode(node)}));
  }
  return {};
}

Blob make_blob(std::string bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return {std::move(digest), std::move(bytes)};
}

}  // namespace bulkhead
