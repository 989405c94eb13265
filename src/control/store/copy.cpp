#include "control/store/copy.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <vector>

#include "base/fd.h"
#include "base/files.h"
#include "base/progress.h"
#include "base/text.h"
#include "control/store/schema.h"
#include "control/store/stamp.h"
#include "control/store/store.h"
#include "control/store/store_file.h"

namespace bulkhead::control::inline store {
namespace {

struct Table {
  const char* select;
  const char* insert;
  std::string_view columns;  // n for a number, b for bytes
  bool is_side_table = false;
};

constexpr Table kTables[] = {
    {"SELECT * FROM jobs ORDER BY attempt",
     "INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", "nnnnnnnbnn"},
    {"SELECT * FROM steps ORDER BY attempt, step", "INSERT INTO steps VALUES (?, ?, ?, ?)", "nnnb"},
    {"SELECT * FROM timelines ORDER BY attempt", "INSERT INTO timelines VALUES (?, ?)", "nb"},
    {"SELECT * FROM nodes ORDER BY name", "INSERT INTO nodes VALUES (?, ?)", "bb"},
    {"SELECT * FROM blobs ORDER BY digest", "INSERT INTO blobs VALUES (?, ?)", "bb"},
    {"SELECT * FROM blob_uses ORDER BY digest", "INSERT INTO blob_uses VALUES (?, ?)", "bn"},
    {"SELECT * FROM submissions ORDER BY key, uid", "INSERT INTO submissions VALUES (?, ?, ?)",
     "bnn"},
    {"SELECT key, record FROM accounts ORDER BY rowid", "INSERT INTO accounts VALUES (?, ?)", "bb"},
    {"SELECT name, record FROM reservations ORDER BY rowid",
     "INSERT INTO reservations VALUES (?, ?)", "bb"},
    {"SELECT * FROM trail ORDER BY id", "INSERT INTO trail VALUES (?, ?, ?, ?)", "nnnb", true},
    {"SELECT * FROM other_clusters ORDER BY key", "INSERT INTO other_clusters VALUES (?, ?)", "bb",
     true},
    {"SELECT highest_purged FROM leader", "UPDATE leader SET highest_purged = ?", "n"},
};

// How far a copy has got.
struct Copying {
  uint64_t rows_read = 0;  // each twice
  int file = -1;           // of a backup
  size_t unwritten_bytes = 0;

  // One sync of a whole backup would keep the disk from the controller's commits for seconds.
  void count_written(size_t bytes) {
    constexpr size_t kMostUnwrittenBytes = size_t{4} << 20;
    unwritten_bytes += bytes;
    if (file < 0 || unwritten_bytes < kMostUnwrittenBytes) return;
    unwritten_bytes = 0;
    // Not waited for, so that a failure is left for SQLite's own sync to report.
    sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WRITE);
  }
};

// Returns a digest of the rows in their order. They are also put into `target`, if there is one.
Result<std::string> read_table(Database& source, const Table& table, Database* target,
                               Copying& copying) {
  constexpr size_t kBytesDigestedAtOnce = size_t{64} << 10;
  std::string digest;  // of the earlier rows, and then the latest as they are
  std::vector<SqlValue> values(table.columns.size());
  BH_TRY(source.run(table.select, {}, [&](const Row& row) -> Result<bool> {
    for (int i = 0; i < std::ssize(values); ++i) {
      const bool is_number = table.columns[i] == 'n';
      const std::string_view bytes = is_number ? std::string_view() : row.bytes(i);
      const int64_t number = is_number ? row.number(i) : std::ssize(bytes);
      values[i] = is_number ? SqlValue(number) : SqlValue(bytes);
      digest.append(reinterpret_cast<const char*>(&number), sizeof number).append(bytes);
    }
    if (digest.size() >= kBytesDigestedAtOnce) {
      if (target != nullptr) copying.count_written(digest.size());
      digest = make_blob(std::move(digest)).digest;
      refresh_progress();
    }
    ++copying.rows_read;
    if (target != nullptr) BH_TRY(target->queue_row(table.insert, values));
    return true;
  }));
  return digest;
}

// Within a transaction of the target's.
Result<> copy_tables(Database& source, Database& target, Copying& copying) {
  return source.read([&]() -> Result<> {
    BH_TRY(ensure_side_tables(target));
    BH_LET(const bool has_all, has_side_tables(source));
    for (const Table& table : kTables) {
      if (table.is_side_table && !has_all) continue;
      BH_LET(const std::string read, read_table(source, table, &target, copying));
      BH_LET(const std::string written, read_table(target, table, nullptr, copying));
      if (read != written)
        return fail("the copy differs from {} in: {}", source.name(), table.select);
    }
    BH_LET(Stamp stamp, read_stamp(source));
    stamp.commits_in_file = 0;
    BH_TRY(put_stamp(target, stamp));
    // Agents heed no leader with a lower epoch than the last.
    BH_LET(const int64_t epoch, source.number("SELECT epoch FROM leader"));
    return target.run("UPDATE leader SET epoch = ?1 WHERE epoch < ?1", {epoch});
  });
}

Result<> write_draft(Database& source, const std::string& draft, int file,
                     const Patience& patience) {
  BH_LET(Database copy, Database::open(draft, true, patience));
  BH_TRY(copy.run_script(
      "PRAGMA journal_mode = MEMORY; PRAGMA synchronous = FULL; PRAGMA cache_size = -16000"));
  BH_TRY(ensure_tables(copy));
  Copying copying{.file = file};
  return copy.write([&] { return copy_tables(source, copy, copying); });
}

Result<> publish_draft(const std::string& draft, const std::string& file) {
  // Network file systems have only the second way to rename without replacing.
  if (renameat2(AT_FDCWD, draft.c_str(), AT_FDCWD, file.c_str(), RENAME_NOREPLACE) != 0 &&
      link(draft.c_str(), file.c_str()) != 0) {
    return fail_errno("cannot make {}", file);
  }
  return sync_path(parent_of(file), file);
}

// The fill mark is an empty file or table, and no part of the store's format.
std::string mark_beside(const StoreAddress& store) { return store.text() + ".unfilled"; }

Result<Database> open_briefly(const StoreAddress& store) {
  return Database::open(store, true, {std::chrono::seconds(10)});
}

}  // namespace

Result<bool> is_blank(Database& database) {
  BH_LET(const int64_t found, format_of(database));
  if (found != kStoreFormat) return found == 0;
  BH_LET(const int64_t is_used,
         database.number("SELECT 1 FROM leader WHERE highest_purged > 0"
                         " OR EXISTS (SELECT 1 FROM jobs) OR EXISTS (SELECT 1 FROM accounts)"
                         " OR EXISTS (SELECT 1 FROM reservations)"));
  return is_used == 0;
}

Result<bool> has_begun(const StoreAddress& store) {
  if (store.is_file()) {
    struct stat status {};
    return stat(store.text().c_str(), &status) == 0 && status.st_size > 0;
  }
  BH_LET(Database database, open_briefly(store));
  BH_LET(const int64_t found, format_of(database));
  if (found != kStoreFormat) return found != 0;
  BH_LET(const int64_t epoch, database.number("SELECT epoch FROM leader"));
  return epoch > 0;
}

Result<> set_fill_mark(const StoreAddress& store) {
  if (store.kind() == StoreKind::kLocalFile) return {};
  if (store.is_file()) {
    BH_TRY(make_shared_folder(store));
    BH_TRY(open_file(mark_beside(store), O_WRONLY | O_CREAT));
    return {};
  }
  BH_LET(Database database, open_briefly(store));
  return database.run_script("CREATE TABLE IF NOT EXISTS unfilled ()");
}

Result<> clear_fill_mark(const StoreAddress& store) {
  if (store.is_file()) {
    if (unlink(mark_beside(store).c_str()) == 0 || errno == ENOENT) return {};
    return fail_errno("cannot remove {}", mark_beside(store));
  }
  BH_LET(Database database, open_briefly(store));
  return database.run_script("DROP TABLE IF EXISTS unfilled");
}

Result<bool> has_fill_mark(const StoreAddress& store) {
  if (store.is_file()) return exists(mark_beside(store));
  BH_LET(Database database, open_briefly(store));
  BH_LET(const int64_t found,
         database.number("SELECT 1 WHERE to_regclass('unfilled') IS NOT NULL"));
  return found != 0;
}

Result<> back_up(const StoreAddress& store, const std::string& file, const Patience& patience) {
  BH_LET(Database source, Database::open(store, false, patience));
  return back_up(source, file, patience);
}

Result<> back_up(Database& source, const std::string& file, const Patience& patience) {
  if (exists(file)) return fail("{} exists already, and a backup replaces no file", file);
  BH_TRY(check_format(source));
  // It holds users' scripts and environments, and SQLite would make it readable to all.
  const std::string draft = format("{}.partial-{}", file, random_text(8));
  Result<Fd> made = open_file(draft, O_WRONLY | O_CREAT | O_EXCL, 0600);
  if (!made) return system_failure(made.error().system_code, "cannot make " + file);
  Result<> outcome = write_draft(source, draft, made->get(), patience);
  made->reset();
  if (outcome) outcome = publish_draft(draft, file);
  unlink(draft.c_str());
  return outcome;
}

Result<Database> open_unused(const std::string& file) {
  if (access(file.c_str(), R_OK) != 0) return fail_errno("cannot read {}", file);
  // Opened as a shared file is, it has a lock that it cannot get while any other process has it.
  BH_LET(Database source,
         Database::open({file, StoreKind::kSharedFile}, false, {std::chrono::seconds(0)}));
  const Result<int64_t> is_store =
      source.number("SELECT count(*) FROM sqlite_master WHERE name = 'leader'");
  if (!is_store && is_store.error().system_code == EBUSY)
    return fail("{} is being served; stop its controller first", file);
  if (!is_store) return Failure(is_store.error());
  if (*is_store == 0) return fail("{} is neither a store nor a backup of one", file);
  BH_TRY(check_soundness(source));
  return source;
}

Result<uint64_t> fill_store(Database& target, int64_t epoch, const std::string& file) {
  BH_LET(const bool blank, is_blank(target));
  if (!blank)
    return fail("{} holds a cluster already; only an empty store can be filled", target.name());
  if (is_same_file(file, target.name())) return fail("{} is the store itself", file);
  BH_LET(Database source, open_unused(file));
  BH_TRY(check_format(source));
  Copying copying;
  const ProgressLine progress(
      [&] { return Progress{format("Copying and verifying: {} rows", copying.rows_read / 2)}; });
  BH_TRY(change_store(target, epoch, [&]() -> Result<> {
    BH_TRY(ensure_side_tables(target));
    BH_TRY(target.queue("DELETE FROM nodes"));
    BH_TRY(target.queue("DELETE FROM trail"));
    return copy_tables(source, target, copying);
  }));
  if (target.is_postgres()) BH_TRY(target.run_script("ANALYZE jobs, steps, submissions"));
  return source.number("SELECT count(*) FROM jobs");
}

}  // namespace bulkhead::control::inline store
