#include "store/database.h"

#include <sqlite3.h>

namespace bulkhead {
namespace {

constexpr int kBusyTimeoutMs = 10'000;

int bind(sqlite3_stmt* statement, int index, const SqlValue& value) {
  if (const auto* number = std::get_if<int64_t>(&value)) {
    return sqlite3_bind_int64(statement, index, *number);
  }
  const auto bytes = std::get<std::string_view>(value);
  return sqlite3_bind_blob64(statement, index, bytes.empty() ? "" : bytes.data(), bytes.size(),
                             SQLITE_STATIC);
}

}  // namespace

uint64_t database_memory_bytes() { return sqlite3_memory_used(); }

int64_t Row::number(int column) const { return sqlite3_column_int64(statement_, column); }

std::string_view Row::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {data, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

void Database::Closer::operator()(sqlite3* connection) const { sqlite3_close_v2(connection); }
void Database::Closer::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Result<Database> Database::open(const std::string& path, bool writable) {
  const int access = writable ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;
  sqlite3* connection = nullptr;
  const int status =
      sqlite3_open_v2(path.c_str(), &connection, access | SQLITE_OPEN_NOMUTEX, nullptr);
  Database database;
  database.path_ = path;
  database.connection_.reset(connection);
  if (status != SQLITE_OK) return database.failure();
  sqlite3_busy_timeout(connection, kBusyTimeoutMs);
  return database;
}

Failure Database::failure() const {
  const int status = sqlite3_errcode(connection_.get());
  const int code = status == SQLITE_FULL ? ENOSPC : sqlite3_system_errno(connection_.get());
  const std::string text = format("{}: {}", path_, sqlite3_errmsg(connection_.get()));
  const bool from_system =
      status == SQLITE_FULL || status == SQLITE_IOERR || status == SQLITE_CANTOPEN;
  return from_system && code != 0 ? system_failure(code, text) : Failure(Error{text});
}

Result<> Database::run(const char* sql, std::initializer_list<SqlValue> values,
                       const RowHandler& on_row) {
  auto& kept = statements_[sql];
  if (!kept) {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(connection_.get(), sql, -1, &prepared, nullptr) != SQLITE_OK) {
      return failure();
    }
    kept.reset(prepared);
  }
  sqlite3_stmt* statement = kept.get();
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> reset(statement, sqlite3_reset);
  int index = 0;
  for (const SqlValue& value : values) {
    if (bind(statement, ++index, value) != SQLITE_OK) return failure();
  }
  int status = SQLITE_OK;
  while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
    if (!on_row) continue;
    BH_LET(const bool go_on, on_row(Row(statement)));
    if (!go_on) return {};
  }
  if (status != SQLITE_DONE) return failure();
  return {};
}

Result<int64_t> Database::number(const char* sql, std::initializer_list<SqlValue> values) {
  int64_t value = 0;
  BH_TRY(run(sql, values, [&](const Row& row) {
    value = row.number(0);
    return false;
  }));
  return value;
}

int64_t Database::changed_rows() const { return sqlite3_changes(connection_.get()); }

Result<> Database::run_script(const std::string& sql) {
  if (sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) {
    return failure();
  }
  return {};
}

Result<> Database::transaction(const char* begin, const std::function<Result<>()>& body) {
  BH_TRY(run(begin));
  Result<> outcome = body();
  if (outcome) outcome = run("COMMIT");
  if (sqlite3_get_autocommit(connection_.get()) == 0) (void)run("ROLLBACK");
  return outcome;
}

}  // namespace bulkhead
