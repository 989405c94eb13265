#include "control/store/store_file.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "base/clock.h"
#include "base/fd.h"
#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "control/store/copy.h"
#include "control/store/stamp.h"

namespace bulkhead::control::inline store {
namespace {

constexpr uint64_t kLargestLogReserve = 16 * kMebibyte;
constexpr size_t kLogHeaderBytes = 32;

sqlite3_file* main_file(sqlite3* connection) {
  sqlite3_file* file = nullptr;
  sqlite3_file_control(connection, "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file));
  return file;
}

Result<struct statvfs> disk_of(const std::string& path) {
  struct statvfs disk {};
  if (statvfs(parent_of(path).c_str(), &disk) != 0)
    return fail_errno("cannot examine {}", parent_of(path));
  return disk;
}

// 0 if it is not there. Any other failure is SQLite's to report.
std::optional<uint64_t> inode_of(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) == 0) return status.st_ino;
  return errno == ENOENT ? std::optional<uint64_t>(0) : std::nullopt;
}

Result<Stamp> read_stamp_without_log(const std::string& path) {
  BH_LET(Database database, Database::open_without_log(path));
  return read_stamp(database);
}

Result<Database> open_without_checkpoint(const StoreAddress& address, const Patience& patience) {
  BH_LET(Database database, Database::open(address, true, patience));
  sqlite3_db_config(database.sqlite(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  BH_TRY(database.run_script(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -2000;"
      "PRAGMA user_version"));
  return database;
}

std::string ballast_of(const std::string& store) { return parent_of(store) + "/ballast"; }

// Without its header, a log is empty. One with another name has been moved away, and is left alone.
void reuse_ballast(const std::string& store) {
  const Result<Fd> ballast = open_file(ballast_of(store), O_WRONLY);
  struct stat status {};
  if (!ballast || fstat(ballast->get(), &status) != 0 || status.st_nlink != 1) return;
  if (write_all(ballast->get(), std::string(kLogHeaderBytes, '\0')) && fsync(ballast->get()) == 0 &&
      link(ballast_of(store).c_str(), log_of(store).c_str()) == 0) {
    (void)sync_path(parent_of(store), store);
  }
}

// A host that was cut off may still have a write on its way, and that goes to the old file. On a
// full disk, lock_log() has to do alone.
void move_to_a_new_file(const std::string& log) {
  const std::string draft = log + ".new";
  unlink(draft.c_str());
  std::error_code failure;
  if (std::filesystem::copy_file(log, draft, failure) && sync_path(draft, log) &&
      rename(draft.c_str(), log.c_str()) == 0) {
    (void)sync_path(parent_of(log), log);
  }
  unlink(draft.c_str());
}

// Gives the log its blocks ahead of time, and a second name that keeps them when SQLite deletes it.
Result<> reserve_log(const std::string& store, uint64_t bytes) {
  const std::string log = log_of(store);
  const std::string ballast = ballast_of(store);
  if (!is_same_file(log, ballast)) {
    unlink(ballast.c_str());
    if (link(log.c_str(), ballast.c_str()) != 0 && errno == ENOSPC)
      return system_failure(ENOSPC, ballast);
  }
  BH_LET(const Fd file, open_file(log, O_RDWR));
  const off_t size = lseek(file.get(), 0, SEEK_END);
  const auto missing = static_cast<off_t>(bytes) - size;
  const int code = missing > 0 ? posix_fallocate(file.get(), size, missing) : 0;
  return code == 0 ? Result<>() : system_failure(code, log);
}

}  // namespace

void never_shrink(Database& database) {
  sqlite3_file* file = main_file(database.sqlite());
  static const sqlite3_io_methods without_truncation = [&] {
    sqlite3_io_methods methods = *file->pMethods;
    methods.xTruncate = [](sqlite3_file*, sqlite3_int64) { return SQLITE_OK; };
    return methods;
  }();
  file->pMethods = &without_truncation;
}

// A client of NFS that has lost its locks fails only the writes to files that it had locked. The
// lock is of SQLite's own descriptor, because a process's lock ends when any connection closes.
Result<> lock_log(const std::string& store) {
  const std::string log = log_of(store);
  const flock first_byte{.l_type = F_RDLCK, .l_len = 1};
  const Result<std::string> target = real_path(log);
  for (const std::string& name : list_directory("/proc/self/fd")) {
    std::error_code failure;
    if (!target || std::filesystem::read_symlink("/proc/self/fd/" + name, failure) != *target)
      continue;
    if (fcntl(parse_number<int>(name).value_or(-1), F_OFD_SETLK, &first_byte) != 0 &&
        errno != EBADF)
      return fail_errno("cannot lock {}", log);
  }
  return {};
}

Result<> check_soundness(Database& database) {
  std::string finding;
  BH_TRY(database.run("PRAGMA quick_check(1)", {}, [&](const Row& row) {
    finding = row.bytes(0);
    return false;
  }));
  if (finding == "ok") return {};
  return Failure(
      Error{format("{} is damaged: {}", database.name(), printable(finding)), kStoreLoss});
}

Result<Database> StoreFile::open(const StoreAddress& address, const Patience& patience) {
  path_ = address.text();
  is_shared_ = address.kind() == StoreKind::kSharedFile;
  BH_LET(const struct statvfs disk, disk_of(path_));
  log_bytes_ =
      std::clamp<uint64_t>(disk.f_blocks * disk.f_frsize / 8, kMebibyte / 4, kLargestLogReserve);
  Result<Stamp> in_file;
  if (has_begun(address).value_or(false)) {
    in_file = read_stamp_without_log(path_);
    if (!exists(log_of(path_))) {
      reuse_ballast(path_);
    } else if (is_shared_) {
      move_to_a_new_file(log_of(path_));
    }
  }
  Result<Database> opened = open_without_checkpoint(address, patience);
  // SQLite frees the log's index and writes it anew. If the room has gone meanwhile, the index can
  // live in memory, as a shared file's does, and other processes are locked out.
  if (!opened && opened.error().system_code == ENOSPC)
    opened = open_without_checkpoint({path_, StoreKind::kSharedFile}, patience);
  if (!opened) return opened;
  // The file has been cut short, or else a checkpoint was.
  if (!in_file) BH_TRY(check_soundness(*opened));
  BH_LET(const Stamp whole, read_stamp(*opened));
  if (in_file && whole.commits_in_file > 0 &&
      (in_file->origin != whole.origin || in_file->commits < whole.commits_in_file)) {
    return Failure(Error{format("{0} is older than its log, {0}-wal", path_), kStoreLoss});
  }
  return opened;
}

Result<> StoreFile::take_over(Database& database) {
  if (is_shared_) BH_TRY(lock_log(path_));
  inode_ = inode_of(path_).value_or(0);
  BH_LET(page_bytes_, database.number("PRAGMA page_size"));
  BH_TRY(database.run_script(format("PRAGMA journal_size_limit = {}", log_bytes_)));
  sqlite3* connection = database.sqlite();
  never_shrink(database);
  // Without a chunk size, SQLite takes no hint of the size.
  int chunk = static_cast<int>(page_bytes_);
  sqlite3_file_control(connection, "main", SQLITE_FCNTL_CHUNK_SIZE, &chunk);
  sqlite3_db_config(connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
  sqlite3_wal_hook(connection, after_commit, this);
  after_commit(this, connection, "main", INT32_MAX);
  return {};
}

// As SQLite's own hook, but it notes the outcome.
int StoreFile::after_commit(void* self, sqlite3* connection, const char* schema, int log_pages) {
  auto& file = *static_cast<StoreFile*>(self);
  if (std::cmp_less(log_pages * file.page_bytes_, file.log_bytes_ / 4)) return SQLITE_OK;
  int copied = 0;
  const int status =
      sqlite3_wal_checkpoint_v2(connection, schema, SQLITE_CHECKPOINT_PASSIVE, &log_pages, &copied);
  file.has_caught_up_ = status == SQLITE_OK && copied == log_pages;
  return SQLITE_OK;
}

bool StoreFile::is_in_place() const {
  return inode_of(path_).value_or(inode_) == inode_ && inode_of(log_of(path_)) != 0U;
}

Error StoreFile::rescue(Database& database) const {
  // Outside the store's own directory, which may be what has gone.
  const std::string copy = format("{}/rescued-{}.db", parent_of(parent_of(path_)), unix_now());
  const Result<> saved = back_up(database, copy);
  return {format("{} or its -wal file was deleted or moved while it was served. {}", path_,
                 saved ? format("All that was acknowledged is now in {0}: move away what is left "
                                "of the store, and run 'bulkhead restore {0}'",
                                copy)
                       : "No copy could be made: " + saved.error().message),
          kStoreLoss};
}

Result<> StoreFile::grow(Database& database, uint64_t spare_bytes) const {
  BH_LET(const int64_t pages, database.number("PRAGMA page_count"));
  const sqlite3_int64 needed = pages * page_bytes_ + static_cast<int64_t>(spare_bytes);
  sqlite3_file* file = main_file(database.sqlite());
  sqlite3_int64 size = 0;
  if (file->pMethods->xFileSize(file, &size) == SQLITE_OK && size >= needed) return {};
  // In steps, so that few commits wait for it.
  sqlite3_int64 wanted = needed + static_cast<int64_t>(spare_bytes / 8);
  if (file->pMethods->xFileControl(file, SQLITE_FCNTL_SIZE_HINT, &wanted) == SQLITE_OK) return {};
  return system_failure(ENOSPC, path_);
}

Result<> StoreFile::fill_reserve(Database& database) {
  if (reserve_ == Reserve::kOpen) {
    // There must be room for new jobs beside it, or the next commit would fail again.
    BH_LET(const struct statvfs disk, disk_of(path_));
    if ((geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * disk.f_frsize < log_bytes_)
      return system_failure(ENOSPC, parent_of(path_));
  }
  reserve_ = Reserve::kOpen;
  BH_TRY(reserve_log(path_, log_bytes_));
  BH_TRY(grow(database, log_bytes_ / 2));
  reserve_ = Reserve::kClosed;
  return {};
}

// Even an open reserve needs this: a commit that only the log has room for would never leave it.
Result<> StoreFile::make_room_for_commit(Database& database) const {
  if (reserve_ == Reserve::kNone) return {};
  return grow(database, reserve_ == Reserve::kClosed ? log_bytes_ / 2 : 0);
}

Result<> sync_path(const std::string& path, const std::string& file) {
  BH_LET(const Fd opened, open_file(path, O_RDONLY));
  if (fsync(opened.get()) != 0 && errno != EINVAL) return fail_errno("cannot sync {}", file);
  return {};
}

}  // namespace bulkhead::control::inline store
