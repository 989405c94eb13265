#include "control/store/database.h"

#include "control/store/sql_driver.h"

namespace bulkhead::control::inline store {

Database::Database(std::string name, std::unique_ptr<SqlDriver> driver)
    : name_(std::move(name)), driver_(std::move(driver)) {}
Database::Database(Database&&) noexcept = default;
Database& Database::operator=(Database&&) noexcept = default;
Database::~Database() = default;

Result<Database> Database::open(const StoreAddress& address, bool writable, Patience patience) {
  BH_LET(auto driver, address.is_file() ? open_sqlite(address, writable, patience)
                                        : open_postgres(address, std::move(patience)));
  return Database(address.name(), std::move(driver));
}

Result<Database> Database::open_without_log(const std::string& path) {
  BH_LET(auto driver, open_sqlite_without_log(path));
  return Database(path, std::move(driver));
}

sqlite3* Database::sqlite() const { return driver_->sqlite(); }

Result<> Database::queue(const char* sql, Values values, RowHandler on_row) {
  return driver_->queue(sql, {values.begin(), values.size()}, std::move(on_row));
}

Result<> Database::queue_row(const char* sql, std::span<const SqlValue> values) {
  return driver_->queue(sql, values, {});
}

Result<> Database::flush() { return driver_->flush(); }

Result<> Database::run(const char* sql, Values values, RowHandler on_row) {
  BH_TRY(queue(sql, values, std::move(on_row)));
  return flush();
}

Result<int64_t> Database::number(const char* sql, Values values) {
  int64_t value = 0;
  BH_TRY(run(sql, values, [&](const Row& row) {
    value = row.number(0);
    return false;
  }));
  return value;
}

int64_t Database::changed_rows() const { return driver_->changed_rows(); }

Result<> Database::run_script(const std::string& sql) { return driver_->run_script(sql); }

Result<> Database::read(const std::function<Result<>()>& body) {
  return transaction(is_postgres() ? "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" : "BEGIN",
                     body);
}

Result<> Database::write(const std::function<Result<>()>& body) {
  return transaction(is_postgres() ? "BEGIN" : "BEGIN IMMEDIATE", body);
}

Result<> Database::transaction(const char* begin, const std::function<Result<>()>& body) {
  Result<> outcome = driver_->begin(begin);
  if (outcome) outcome = body();
  if (outcome) outcome = run("COMMIT");
  driver_->end();
  return outcome;
}

}  // namespace bulkhead::control::inline store
