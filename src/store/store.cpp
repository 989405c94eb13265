#include "store/store.h"

#include <openssl/sha.h>

#include "base/clock.h"
#include "store/copy.h"
#include "store/lease.h"
#include "store/rows.h"
#include "store/schema.h"
#include "store/timelines.h"

namespace bulkhead {

Result<Store> Store::open(const StoreAddress& address, std::shared_ptr<Lease> lease,
                          Patience patience) {
  if (!lease) {
    BH_LET(lease, Lease::take(address));
  }
  BH_LET(Database opened, Database::open(address, true, std::move(patience)));
  Store store(std::move(lease), std::move(opened));
  if (!address.is_file()) {
    store.epoch_ = store.lease_->epoch();
    return store;
  }
  Database& database = store.database_;
  BH_TRY(
      database.run_script("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                          "PRAGMA cache_size = -2000; PRAGMA journal_size_limit = 16000000"));
  BH_TRY(migrate(database));
  // Never below the time, so that a new store outranks one that it replaces.
  BH_TRY(database.run("UPDATE leader SET epoch = max(epoch + 1, ?)", {unix_now()}));
  BH_LET(store.epoch_, database.number("SELECT epoch FROM leader"));
  return store;
}

Result<bool> Store::is_blank() { return bulkhead::is_blank(database_); }

Result<uint64_t> Store::fill_from(const std::string& file) {
  BH_LET(const uint64_t jobs, fill_store(database_, epoch_, file));
  BH_LET(epoch_, database_.number("SELECT epoch FROM leader"));
  return jobs;
}

Result<> Store::load(const std::function<void(Snapshot)>& restore) {
  Snapshot snapshot;
  BH_LET(const int64_t last, database_.number("SELECT max(attempt) FROM jobs"));
  BH_LET(const JobId purged, database_.number("SELECT highest_purged FROM leader"));
  snapshot.highest_job_id = std::max(attempt_at(last).job, purged);
  BH_TRY(database_.run(
      "SELECT steps.record FROM jobs CROSS JOIN steps WHERE steps.attempt = jobs.attempt"
      " AND span = 0 AND jobs.end_time = 0 AND steps.end_time = 0",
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
  return change_store(database_, epoch_, [&] { return write(changes); });
}

Result<> Store::pass_over_job_ids(JobId highest) {
  return change_store(database_, epoch_, [&] { return keep_id_taken(database_, highest); });
}

Result<> Store::write(const Changes& changes) {
  for (const Blob& blob : changes.blobs) BH_TRY(put_blob(database_, blob));
  for (const SubmissionKey& key : changes.keys) {
    BH_TRY(database_.queue(
        "INSERT INTO submissions VALUES (?1, ?2, ?3) ON CONFLICT (key, uid) DO UPDATE SET job = ?3",
        {index_key(key.key), key.uid, key.job}));
  }
  for (const Job& job : changes.withdrawn) BH_TRY(drop_job(database_, job));
  for (const Job& job : changes.jobs) BH_TRY(put_job(database_, job));
  for (const Step& step : changes.steps) BH_TRY(put_step(database_, step));
  BH_TRY(add_timelines(database_, changes.timelines));
  for (const auto& [entry, removed] : changes.accounts) {
    const std::string key = index_key(key_of(entry));
    BH_TRY(removed ? database_.queue("DELETE FROM accounts WHERE key = ?", {key})
                   : database_.queue("INSERT INTO accounts VALUES (?1, ?2) ON CONFLICT (key) DO "
                                     "UPDATE SET record = ?2",
                                     {key, encode(entry)}));
  }
  for (const auto& [reservation, removed] : changes.reservations) {
    const std::string key = index_key(reservation.name);
    BH_TRY(removed ? database_.queue("DELETE FROM reservations WHERE name = ?", {key})
                   : database_.queue("INSERT INTO reservations VALUES (?1, ?2) ON CONFLICT (name)"
                                     " DO UPDATE SET record = ?2",
                                     {key, encode(reservation)}));
  }
  for (const NodeRecord& node : changes.nodes) {
    BH_TRY(database_.queue(
        "INSERT INTO nodes VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET record = ?2",
        {index_key(node.name), encode(node)}));
  }
  return {};
}

// SHA256() would start OpenSSL's providers: 2 MB of memory, and a look-up in every call.
Blob make_blob(std::string bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256_CTX context;
  SHA256_Init(&context);
  SHA256_Update(&context, bytes.data(), bytes.size());
  SHA256_Final(reinterpret_cast<unsigned char*>(digest.data()), &context);
  return {std::move(digest), std::move(bytes)};
}

}  // namespace bulkhead
