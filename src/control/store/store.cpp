#include "control/store/store.h"

#include <openssl/sha.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/clock.h"
#include "base/text.h"
#include "control/store/copy.h"
#include "control/store/lease.h"
#include "control/store/records.h"
#include "control/store/rows.h"
#include "control/store/salvage.h"
#include "control/store/schema.h"
#include "control/store/timelines.h"
#include "control/store/trail_rows.h"
#include "control/store/witness.h"
#include "wire/codec.h"

namespace bulkhead::control::inline store {
namespace {

// No errno, and it does not leave this file: with_advice() makes it kStoreLoss.
constexpr int kDamagedRecordCode = -1;

Failure damaged_record(const Database& database, const std::string& subject) {
  return Failure(Error{format("{}: the record of {} is damaged", database.name(), subject),
                       kDamagedRecordCode});
}

// A record can be given up, but no command can mend what SQLite itself finds. The witness gives its
// own advice.
Error with_advice(Error error) {
  if (error.system_code == kDamagedRecordCode) {
    return {format("{}. Either {}, or run 'bulkhead accept-loss' to go on without that record",
                   error.message, kRestoreAdvice),
            kStoreLoss};
  }
  if (error.system_code == kStoreLoss)
    error.message += format(". If you cannot bring the store back whole, {}", kRestoreAdvice);
  return error;
}

Result<Stamp> read_stamp_in_our_format(Database& database) {
  BH_LET(const int64_t found, format_of(database));
  if (found != 0) BH_TRY(check_format(database));
  return read_stamp(database);
}

// The rows have a name and a record.
template <class Record>
Result<> load_named(Database& database, const char* kind, const char* sql,
                    std::vector<Record>& records) {
  return database.run(sql, {}, [&](const Row& row) -> Result<bool> {
    std::optional<Record> record = decode<Record>(row.bytes(1));
    if (!record) return damaged_record(database, format("{} '{}'", kind, printable(row.bytes(0))));
    records.push_back(std::move(*record));
    return true;
  });
}

Result<> load_all_but_jobs(Database& database, Snapshot& snapshot) {
  BH_TRY(database.run(kSelectRunningSteps, {}, [&](const Row& row) -> Result<bool> {
    std::optional<Step> step = sound_step_in(row);
    if (!step) {
      const Step known = step_in(row);
      return damaged_record(database,
                            format("step {} of job {}", step_name(known.id), known.attempt.job));
    }
    snapshot.running_steps.push_back(std::move(*step));
    return true;
  }));
  BH_TRY(load_named(database, "node", "SELECT name, record FROM nodes", snapshot.nodes));
  BH_TRY(load_named(database, "accounting entry", "SELECT key, record FROM accounts ORDER BY rowid",
                    snapshot.accounts));
  BH_TRY(load_named(database, "accounting entry", "SELECT key, record FROM other_clusters",
                    snapshot.accounts));
  return load_named(database, "reservation", "SELECT name, record FROM reservations ORDER BY rowid",
                    snapshot.reservations);
}

// An earlier release would take another cluster's association for one of its own.
Result<> put_account_entry(Database& database, const AccountChange& change) {
  const auto* association = std::get_if<Association>(&change.entry.body);
  const bool is_own = association == nullptr || association->cluster.empty();
  const std::string key = index_key(key_of(change.entry));
  if (change.removed) {
    return database.queue(
        is_own ? "DELETE FROM accounts WHERE key = ?" : "DELETE FROM other_clusters WHERE key = ?",
        {key});
  }
  return database.queue(
      is_own ? "INSERT INTO accounts VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET record = ?2"
             : "INSERT INTO other_clusters VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET record "
               "= ?2",
      {key, encode(change.entry)});
}

}  // namespace

Result<Store> Store::open(const StoreAddress& address, std::shared_ptr<Lease> lease,
                          Patience patience, std::shared_ptr<Witness> witness) {
  if (!lease) {
    BH_LET(lease, Lease::take(address));
  }
  // SQLite would make a new file, and delete the old one's log.
  if (witness && address.is_file() && !has_begun(address).value_or(false))
    BH_TRY(witness->check({}));
  auto file = address.is_file() ? std::make_unique<StoreFile>() : nullptr;
  Result<Database> opened =
      file ? file->open(address, patience) : Database::open(address, true, std::move(patience));
  if (!opened) return Failure(with_advice(opened.error()));
  Store store(std::move(lease), std::move(file), std::move(*opened));
  BH_LET(store.stamp_, read_stamp_in_our_format(store.database_).map_error(with_advice));
  if (witness) BH_TRY(witness->check(store.stamp_));
  store.witness_ = std::move(witness);
  BH_TRY(store.begin_term().map_error(with_advice));
  return store;
}

Result<> Store::begin_term() {
  if (file_) {
    BH_TRY(file_->take_over(database_));
    BH_TRY(ensure_tables(database_));
    if (file_->has_caught_up()) stamp_.commits_in_file = stamp_.commits;
  } else {
    epoch_ = lease_->epoch();
  }
  if (stamp_.origin == 0) stamp_.origin = draw_origin();
  // Another controller may have accepted a loss, and known less of it.
  for (const Stamp& noted : witness_ ? witness_->notes() : std::vector<Stamp>())
    stamp_.highest_job = std::max(stamp_.highest_job, noted.highest_job);
  BH_TRY(change_store(database_, epoch_, [&]() -> Result<> {
    BH_LET(const Stamp stored, read_stamp(database_));
    if (stored.highest_job < stamp_.highest_job)
      BH_TRY(keep_id_taken(database_, stamp_.highest_job));
    BH_TRY(put_stamp(database_, stamp_));
    BH_TRY(ensure_side_tables(database_));
    if (!file_) return {};
    // Never below the time, so that a new store outranks one that it replaces.
    BH_TRY(database_.run("UPDATE leader SET epoch = max(epoch + 1, ?)", {unix_now()}));
    BH_LET(epoch_, database_.number("SELECT epoch FROM leader"));
    return {};
  }));
  if (witness_) witness_->note(stamp_);
  return {};
}

Result<bool> Store::is_blank() { return control::is_blank(database_); }

Result<uint64_t> Store::fill_from(const std::string& file) {
  BH_LET(const uint64_t jobs, fill_store(database_, epoch_, file));
  BH_LET(epoch_, database_.number("SELECT epoch FROM leader"));
  BH_LET(stamp_, read_stamp(database_));
  return jobs;
}

Result<AcceptedLoss> Store::accept_loss(Witness& witness) {
  AcceptedLoss loss;
  Stamp next = stamp_;
  if (next.origin == 0) next.origin = draw_origin();
  next.accepted_at = std::max(unix_now(), next.accepted_at + 1);
  for (const Stamp& noted : witness.notes()) {
    loss.has_witness = true;
    loss.lacks_commits |= !stamp_.follows(noted);
    next.accepted_at = std::max(next.accepted_at, noted.accepted_at + 1);
    next.highest_job = std::max(next.highest_job, noted.highest_job);
  }
  BH_TRY(change_store(database_, epoch_, [&]() -> Result<> {
           BH_LET(loss.damaged, give_up_damaged_records(database_, unix_now()));
           if (loss.lacks_commits) {
             BH_LET(loss.held_jobs, hold_live_jobs(database_, stamp_.written_at));
           }
           BH_TRY(keep_id_taken(database_, next.highest_job));
           return put_stamp(database_, next);
         }).map_error(with_advice));
  witness.note(stamp_ = next);
  loss.highest_job = next.highest_job;
  return loss;
}

Result<> Store::load(const std::function<void(Snapshot)>& restore) {
  BH_LET(const Stamp found, read_stamp(database_).map_error(with_advice));
  if (witness_) BH_TRY(witness_->check(found));
  // A commit that seemed to fail may have landed.
  stamp_.highest_job = std::max(stamp_.highest_job, found.highest_job);
  Snapshot snapshot{.highest_job_id = found.highest_job,
                    .has_unfinished_request = found.has_unfinished_request};
  BH_TRY(load_all_but_jobs(database_, snapshot).map_error(with_advice));
  Result<> streamed;
  snapshot.for_each_live_job = [&](const std::function<void(Job)>& take) {
    const auto on_row = [&](const Row& row) -> Result<bool> {
      std::optional<Job> job = sound_job_in(row);
      if (!job) return damaged_record(database_, format("job {}", job_in(row).id));
      take(std::move(*job));
      return true;
    };
    const char* sql = "SELECT * FROM jobs WHERE span = 0 AND end_time = 0 ORDER BY attempt";
    if (streamed) streamed = database_.run(sql, {}, on_row);
  };
  restore(std::move(snapshot));
  return streamed.map_error(with_advice);
}

Result<> Store::commit(const Changes& changes) {
  if (file_ && !file_->is_in_place()) return Failure(file_->rescue(database_));
  stamp_.has_unfinished_request = changes.leaves_request_unfinished;
  BH_TRY(change_store(database_, epoch_, [&]() -> Result<> {
    BH_TRY(write(changes));
    BH_TRY(count_commit(database_, stamp_));
    return file_ ? file_->make_room_for_commit(database_) : Result<>();
  }));
  ++stamp_.commits;
  if (file_ && file_->has_caught_up()) stamp_.commits_in_file = stamp_.commits;
  for (const Job& job : changes.jobs) stamp_.highest_job = std::max(stamp_.highest_job, job.id);
  if (witness_) witness_->note(stamp_);
  return {};
}

Result<> Store::pass_over_job_ids(JobId highest) {
  BH_TRY(change_store(database_, epoch_, [&] { return keep_id_taken(database_, highest); }));
  stamp_.highest_job = std::max(stamp_.highest_job, highest);
  return {};
}

Result<> Store::fill_reserve() {
  if (!file_) return {};
  return change_store(database_, epoch_, [&] { return file_->fill_reserve(database_); });
}

Result<> Store::write(const Changes& changes) {
  for (const Blob& blob : changes.blobs) BH_TRY(put_blob(database_, blob));
  for (const SubmissionKey& key : changes.keys) {
    BH_TRY(database_.queue(
        "INSERT INTO submissions VALUES (?1, ?2, ?3) ON CONFLICT (key, uid) DO UPDATE SET job = ?3",
        {index_key(key.key), key.uid, key.job}));
  }
  BH_TRY(drop_jobs(database_, changes.withdrawn));
  BH_TRY(put_jobs(database_, changes.jobs, stamp_.highest_job));
  for (const Step& step : changes.steps) BH_TRY(put_step(database_, step));
  BH_TRY(add_timelines(database_, changes.timelines));
  BH_TRY(add_to_trail(database_, changes.trail));
  for (const AccountChange& change : changes.accounts) BH_TRY(put_account_entry(database_, change));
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

}  // namespace bulkhead::control::inline store
