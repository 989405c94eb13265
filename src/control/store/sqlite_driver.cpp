#include <sqlite3.h>

#include <map>

#include "control/store/sql_driver.h"

namespace bulkhead::control::inline store {
namespace {

constexpr int kBusyTimeoutMs = 10'000;

int bind_value(sqlite3_stmt* statement, int index, const SqlValue& value) {
  if (const auto* number = std::get_if<int64_t>(&value))
    return sqlite3_bind_int64(statement, index, *number);
  const auto bytes = std::get<std::string_view>(value);
  return sqlite3_bind_blob64(statement, index, bytes.empty() ? "" : bytes.data(), bytes.size(),
                             SQLITE_STATIC);
}

class SqliteRow final : public Row {
 public:
  explicit SqliteRow(sqlite3_stmt* statement) : statement_(statement) {}

  int64_t number(int column) const override { return sqlite3_column_int64(statement_, column); }
  std::string_view bytes(int column) const override {
    const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    return {data, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
  }

 private:
  sqlite3_stmt* statement_;
};

class SqliteDriver final : public SqlDriver {
 public:
  // A failure names `path`. `name` is what SQLite is to open.
  static Result<std::unique_ptr<SqlDriver>> open(const std::string& path, const std::string& name,
                                                 int flags, const char* vfs,
                                                 const Patience& patience);

  Result<> queue(const char* sql, std::span<const SqlValue> values,
                 Database::RowHandler on_row) override;
  Result<> flush() override { return {}; }
  Result<> run_script(const std::string& sql) override;
  int64_t changed_rows() const override { return sqlite3_changes(connection_.get()); }
  sqlite3* sqlite() const override { return connection_.get(); }
  Result<> begin(const char* sql) override { return queue(sql, {}, {}); }
  void end() override {
    if (sqlite3_get_autocommit(connection_.get()) == 0) (void)queue("ROLLBACK", {}, {});
  }

 private:
  struct Closer {
    void operator()(sqlite3* connection) const { sqlite3_close_v2(connection); }
    void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
  };

  Failure failure() const;

  std::string path_;
  const std::atomic<bool>* is_over_ = nullptr;
  std::unique_ptr<sqlite3, Closer> connection_;
  std::map<const char*, std::unique_ptr<sqlite3_stmt, Closer>> statements_;
};

Result<std::unique_ptr<SqlDriver>> SqliteDriver::open(const std::string& path,
                                                      const std::string& name, int flags,
                                                      const char* vfs, const Patience& patience) {
  auto driver = std::make_unique<SqliteDriver>();
  driver->path_ = path;
  driver->is_over_ = patience.is_over;
  sqlite3* connection = nullptr;
  const int status = sqlite3_open_v2(name.c_str(), &connection, flags, vfs);
  driver->connection_.reset(connection);
  if (status != SQLITE_OK) return driver->failure();
  sqlite3_busy_timeout(connection, patience.silence.count() > 0 ? kBusyTimeoutMs : 0);
  return driver;
}

Failure SqliteDriver::failure() const {
  const int status = sqlite3_errcode(connection_.get());
  const int code = status == SQLITE_FULL ? ENOSPC : sqlite3_system_errno(connection_.get());
  const std::string text = format("{}: {}", path_, sqlite3_errmsg(connection_.get()));
  if (status == SQLITE_BUSY) return Failure(Error{text, EBUSY});
  if (status == SQLITE_CORRUPT || status == SQLITE_NOTADB) return Failure(Error{text, kStoreLoss});
  const bool from_system =
      status == SQLITE_FULL || status == SQLITE_IOERR || status == SQLITE_CANTOPEN;
  return from_system && code != 0 ? system_failure(code, text) : Failure(Error{text});
}

Result<> SqliteDriver::queue(const char* sql, std::span<const SqlValue> values,
                             Database::RowHandler on_row) {
  auto& kept = statements_[sql];
  if (!kept) {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(connection_.get(), sql, -1, &prepared, nullptr) != SQLITE_OK)
      return failure();
    kept.reset(prepared);
  }
  sqlite3_stmt* statement = kept.get();
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> reset(statement, sqlite3_reset);
  int index = 0;
  for (const SqlValue& value : values) {
    if (bind_value(statement, ++index, value) != SQLITE_OK) return failure();
  }
  int status = SQLITE_OK;
  while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
    if (is_over_ != nullptr && *is_over_) return Failure(Error{path_ + ": closing", kOutage});
    if (!on_row) continue;
    BH_LET(const bool go_on, on_row(SqliteRow(statement)));
    if (!go_on) return {};
  }
  if (status != SQLITE_DONE) return failure();
  return {};
}

Result<> SqliteDriver::run_script(const std::string& sql) {
  const int status = sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr);
  return status == SQLITE_OK ? Result<>() : failure();
}

}  // namespace

uint64_t database_memory_bytes() { return sqlite3_memory_used(); }

Result<std::unique_ptr<SqlDriver>> open_sqlite(const StoreAddress& address, bool writable,
                                               const Patience& patience) {
  // unix-excl holds one lock for the whole process, and needs no memory shared through the file.
  // A read-only connection would bypass it, and its unlocking would drop that lock.
  const bool is_shared = address.kind() == StoreKind::kSharedFile;
  int access = writable || is_shared ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY;
  if (writable) access |= SQLITE_OPEN_CREATE;
  return SqliteDriver::open(address.text(), address.text(), access | SQLITE_OPEN_NOMUTEX,
                            is_shared ? "unix-excl" : nullptr, patience);
}

Result<std::unique_ptr<SqlDriver>> open_sqlite_without_log(const std::string& path) {
  std::string uri = "file:";
  for (const unsigned char byte : path) uri += format("%{:02x}", byte);
  return SqliteDriver::open(path, uri + "?immutable=1", SQLITE_OPEN_READONLY | SQLITE_OPEN_URI,
                            nullptr, {std::chrono::seconds(0)});
}

}  // namespace bulkhead::control::inline store
