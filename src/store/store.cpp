#include "store/store.h"

#include <openssl/sha.h>

#include "base/clock.h"
#include "store/rows.h"
#include "store/schema.h"

namespace bulkhead {

Result<Store> Store::open(const std::string& path) {
  BH_LET(Database database, Database::open(path, true));
  BH_TRY(
      database.run_script("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                          "PRAGMA cache_size = -2000; PRAGMA journal_size_limit = 16000000"));
  BH_TRY(migrate(database, path));
  // Never below the time, so that a new store outranks one that it replaces.
  BH_TRY(database.run("UPDATE leader SET epoch = max(epoch + 1, ?)", {unix_now()}));
  Store store(std::move(database));
  BH_LET(store.epoch_, store.database_.number("SELECT epoch FROM leader"));
  return store;
}

Result<> Store::load(const std::function<void(Snapshot)>& restore) {
  Snapshot snapshot;
  BH_LET(const int64_t last, database_.number("SELECT max(attempt) FROM jobs"));
  BH_LET(const JobId purged, database_.number("SELECT highest_purged FROM leader"));
  snapshot.highest_job_id = std::max(attempt_at(last).job, purged);
  BH_TRY(
      database_.run("SELECT steps.record FROM jobs CROSS JOIN steps USING (attempt)"
                    " WHERE span = 0 AND jobs.end_time = 0 AND steps.end_time = 0",
                    {}, collect_into(snapshot.running_steps)));
  BH_TRY(database_.run("SELECT record FROM nodes", {}, collect_into(snapshot.nodes)));
  BH_TRY(database_.run("SELECT record FROM accounts ORDER BY rowid", {},
                       collect_into(snapshot.accounts)));
  BH_TRY(database_.run("SELECT record FROM reservations ORDER BY rowid", {},
                       collect_into(snapshot.reservations)));
  Result<> streamed;
  snapshot.for_each_live_job = [&](const std::function<void(Job)>& take) {
    if (!streamed) return;
    streamed =
        database_.run("SELECT record FROM jobs WHERE span = 0 AND end_time = 0 ORDER BY attempt",
                      {}, [&](const Row& row) -> Result<bool> {
                        BH_LET(Job job, read_record<Job>(row, 0));
                        take(std::move(job));
                        return true;
                      });
  };
  restore(std::move(snapshot));
  return streamed;
}

Result<> Store::commit(const Changes& changes) {
  return database_.transaction("BEGIN IMMEDIATE", [&]() -> Result<> {
    BH_LET(const int64_t epoch, database_.number("SELECT epoch FROM leader"));
    if (epoch != epoch_) return system_failure(ESTALE, "another controller has taken the store");
    return write(changes);
  });
}

Result<> Store::write(const Changes& changes) {
  for (const Blob& blob : changes.blobs) BH_TRY(put_blob(database_, blob));
  for (const SubmissionKey& key : changes.keys) {
    BH_TRY(database_.run("INSERT OR REPLACE INTO submissions VALUES (?, ?, ?)",
                         {key.key, key.uid, key.job}));
  }
  for (const Job& job : changes.jobs) BH_TRY(put_job(database_, job));
  for (const Step& step : changes.steps) BH_TRY(put_step(database_, step));
  for (const auto& [entry, removed] : changes.accounts) {
    BH_TRY(removed ? database_.run("DELETE FROM accounts WHERE key = ?", {key_of(entry)})
                   : database_.run("INSERT INTO accounts VALUES (?1, ?2) ON CONFLICT (key) DO "
                                   "UPDATE SET record = ?2",
                                   {key_of(entry), encode(entry)}));
  }
  for (const auto& [reservation, removed] : changes.reservations) {
    BH_TRY(removed ? database_.run("DELETE FROM reservations WHERE name = ?", {reservation.name})
                   : database_.run("INSERT INTO reservations VALUES (?1, ?2) ON CONFLICT (name) DO "
                                   "UPDATE SET record = ?2",
                                   {reservation.name, encode(reservation)}));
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
