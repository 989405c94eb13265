// The mark is an empty file or table, and no part of the store's format.
#include "control/store/fill_mark.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/files.h"
#include "control/store/database.h"

namespace bulkhead::control::inline store {
namespace {

std::string mark_beside(const StoreAddress& store) { return store.text() + ".unfilled"; }

Result<Database> open_briefly(const StoreAddress& store) {
  return Database::open(store, true, {std::chrono::seconds(10)});
}

}  // namespace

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

}  // namespace bulkhead::control::inline store
