// One connection to SQLite or PostgreSQL, for one thread at a time. Prepared statements only, in
// the SQL that both understand, with SQLite's placeholders.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "base/result.h"
#include "control/store/address.h"

struct sqlite3;

namespace bulkhead::control::inline store {

using SqlValue = std::variant<int64_t, std::string_view>;  // text is bound as a blob

class Row {
 public:
  virtual int64_t number(int column) const = 0;
  virtual std::string_view bytes(int column) const = 0;

 protected:
  ~Row() = default;
};

// The server is away, silent or not ready: the same call may succeed later.
inline constexpr int kOutage = ENOTCONN;
inline bool is_outage(const Error& error) { return error.system_code == kOutage; }

// The store is damaged, or lacks what was acknowledged. Only an administrator can go on from there.
inline constexpr int kStoreLoss = EUCLEAN;
inline constexpr const char* kRestoreAdvice =
    "move the store away and fill a new one from a backup with 'bulkhead restore'";

// When a connection gives up, with the code kOutage.
struct Patience {
  std::chrono::seconds silence{60};            // of a server
  const std::atomic<bool>* is_over = nullptr;  // as soon as another thread sets this
  // With this, a lost session is not made anew, since connecting blocks.
  std::function<void(const Error&)> on_outage;
};

class SqlDriver;

class Database {
 public:
  // Returns whether to go on to the next row. It must not use this connection.
  using RowHandler = std::function<Result<bool>(const Row&)>;
  using Values = std::initializer_list<SqlValue>;

  static Result<Database> open(const StoreAddress& address, bool writable, Patience patience = {});
  // An SQLite file without its log. No connection of this process may have it open.
  static Result<Database> open_without_log(const std::string& path);
  Database(Database&&) noexcept;
  Database& operator=(Database&&) noexcept;
  ~Database();

  const std::string& name() const { return name_; }
  bool is_postgres() const { return sqlite() == nullptr; }
  // Null for PostgreSQL.
  sqlite3* sqlite() const;

  // `sql` must be a literal: statements are kept by its address. A full disk has the code ENOSPC.
  Result<> run(const char* sql, Values values = {}, RowHandler on_row = {});
  // The first column of the first row, or 0.
  Result<int64_t> number(const char* sql, Values values = {});
  // Within a transaction: like run(), but it does not wait for a server. The handler's calls and
  // the failure come by the next flush() or run(), so that many statements share a round trip.
  Result<> queue(const char* sql, Values values = {}, RowHandler on_row = {});
  Result<> queue_row(const char* sql, std::span<const SqlValue> values);
  Result<> flush();
  // By the last statement that was run().
  int64_t changed_rows() const;
  // For PostgreSQL, one statement.
  Result<> run_script(const std::string& sql);

  // `body` sees the store as it was at one moment.
  Result<> read(const std::function<Result<>()>& body);
  // Commits if `body` succeeds, and rolls back if not.
  Result<> write(const std::function<Result<>()>& body);

 private:
  Database(std::string name, std::unique_ptr<SqlDriver> driver);
  Result<> transaction(const char* begin, const std::function<Result<>()>& body);

  std::string name_;
  std::unique_ptr<SqlDriver> driver_;
};

// A handler that adds what `read` makes of each row.
template <class List, class Read>
Database::RowHandler collect(List& list, Read read) {
  return [&list, read](const Row& row) {
    list.emplace_back(read(row));
    return true;
  };
}

// What all SQLite connections of this process hold, caches included.
uint64_t database_memory_bytes();

}  // namespace bulkhead::control::inline store
