// What a leader does for an SQLite store beyond SQL. It checks that the file and its log belong
// together, and keeps room inside both: room that is freed on a full disk goes to whoever fills it.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "control/store/database.h"

namespace bulkhead::control::inline store {

class StoreFile {
 public:
  // It must outlive the connection. Until take_over(), nothing in the store changes.
  Result<Database> open(const StoreAddress& address, const Patience& patience);
  Result<> take_over(Database& database);

  // False if the file or its log has been deleted, moved or replaced since take_over().
  bool is_in_place() const;
  // Then copies all that the connection still sees to a new file, and says where that is.
  Error rescue(Database& database) const;

  // Whether the file has all commits, since the last call.
  bool has_caught_up() { return std::exchange(has_caught_up_, false); }

  // These two are for the caller's transaction. From the first on, a commit fails with ENOSPC
  // unless it leaves the reserve whole.
  Result<> fill_reserve(Database& database);
  Result<> make_room_for_commit(Database& database) const;
  // Commits may use it, until it is filled again. False if they already could.
  bool open_reserve() { return std::exchange(reserve_, Reserve::kOpen) == Reserve::kClosed; }

 private:
  enum class Reserve : uint8_t { kNone, kClosed, kOpen };

  static int after_commit(void* self, sqlite3* connection, const char* schema, int log_pages);
  Result<> grow(Database& database, uint64_t spare_bytes) const;

  std::string path_;
  bool is_shared_ = false;
  uint64_t inode_ = 0;
  uint64_t log_bytes_ = 0;
  int64_t page_bytes_ = 0;
  Reserve reserve_ = Reserve::kNone;
  bool has_caught_up_ = false;
};

// Where each commit goes first.
inline std::string log_of(const std::string& store) { return store + "-wal"; }
// For each connection that writes to a shared file, once it has read from it.
Result<> lock_log(const std::string& store);
// SQLite would cut the reserve off at each checkpoint.
void never_shrink(Database& database);
// With kStoreLoss. It reads the whole file.
Result<> check_soundness(Database& database);

// Syncs a file or a directory for the sake of `file`, which a failure names.
Result<> sync_path(const std::string& path, const std::string& file);

}  // namespace bulkhead::control::inline store
