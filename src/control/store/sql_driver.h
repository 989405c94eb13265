// What Database needs of SQLite and of PostgreSQL.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "control/store/database.h"

namespace bulkhead::control::inline store {

class SqlDriver {
 public:
  virtual ~SqlDriver() = default;

  virtual Result<> queue(const char* sql, std::span<const SqlValue> values,
                         Database::RowHandler on_row) = 0;
  virtual Result<> flush() = 0;
  virtual Result<> run_script(const std::string& sql) = 0;
  virtual int64_t changed_rows() const = 0;
  virtual sqlite3* sqlite() const { return nullptr; }

  virtual Result<> begin(const char* sql) = 0;
  // Rolls back whatever was not committed.
  virtual void end() = 0;
};

Result<std::unique_ptr<SqlDriver>> open_sqlite(const StoreAddress& address, bool writable,
                                               const Patience& patience);
Result<std::unique_ptr<SqlDriver>> open_sqlite_without_log(const std::string& path);
Result<std::unique_ptr<SqlDriver>> open_postgres(const StoreAddress& address, Patience patience);

}  // namespace bulkhead::control::inline store
