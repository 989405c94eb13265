// One SQLite connection, for one thread at a time. Prepared statements only.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

#include "base/result.h"

struct sqlite3;
struct sqlite3_stmt;

namespace bulkhead {

using SqlValue = std::variant<int64_t, std::string_view>;  // text is bound as a blob

class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
  int64_t number(int column) const;
  std::string_view bytes(int column) const;

 private:
  sqlite3_stmt* statement_;
};

class Database {
 public:
  // Returns whether to go on to the next row.
  using RowHandler = std::function<Result<bool>(const Row&)>;

  static Result<Database> open(const std::string& path, bool writable);

  // `sql` must be a literal: statements are kept by its address. A full disk has the code ENOSPC.
  Result<> run(const char* sql, std::initializer_list<SqlValue> values = {},
               const RowHandler& on_row = {});
  // The first column of the first row, or 0.
  Result<int64_t> number(const char* sql, std::initializer_list<SqlValue> values = {});
  // By the last statement.
  int64_t changed_rows() const;
  Result<> run_script(const std::string& sql);
  // Commits if `body` succeeds, and rolls back if not.
  Result<> transaction(const char* begin, const std::function<Result<>()>& body);

 private:
  struct Closer {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  Failure failure() const;

  std::string path_;
  std::unique_ptr<sqlite3, Closer> connection_;
  std::map<const char*, std::unique_ptr<sqlite3_stmt, Closer>> statements_;
};

// What all connections of this process hold, caches included.
uint64_t database_memory_bytes();

}  // namespace bulkhead
