#include "control/store/stamp.h"

#include <algorithm>
#include <functional>
#include <string>

#include "base/clock.h"
#include "base/text.h"
#include "control/store/schema.h"

namespace bulkhead::control::inline store {

Result<Stamp> read_stamp(Database& database) {
  Stamp stamp;
  BH_LET(const int64_t found, format_of(database));
  if (found != kStoreFormat) return stamp;
  BH_LET(
      const int64_t has_table,
      database.number(database.is_postgres() ? "SELECT 1 WHERE to_regclass('stamp') IS NOT NULL"
                                             : "SELECT 1 FROM sqlite_master WHERE name = 'stamp'"));
  if (has_table != 0) {
    BH_TRY(database.run("SELECT * FROM stamp", {}, [&](const Row& row) {
      stamp = {row.number(0), row.number(1), row.number(2),
               row.number(3), row.number(4), row.number(5) != 0};
      return false;
    }));
  }
  BH_LET(const int64_t last, database.number("SELECT max(attempt) FROM jobs"));
  BH_LET(const JobId purged, database.number("SELECT highest_purged FROM leader"));
  stamp.highest_job = std::max(attempt_at(last).job, purged);
  return stamp;
}

Result<> put_stamp(Database& database, const Stamp& stamp) {
  BH_TRY(database.run_script(
      "CREATE TABLE IF NOT EXISTS stamp (origin bigint NOT NULL, accepted_at bigint NOT NULL,"
      " commits bigint NOT NULL, commits_in_file bigint NOT NULL, written_at bigint NOT NULL, "
      "has_unfinished_request bigint NOT NULL)"));
  BH_TRY(database.queue("DELETE FROM stamp"));
  return database.queue("INSERT INTO stamp VALUES (?, ?, ?, ?, ?, ?)",
                        {stamp.origin, stamp.accepted_at, stamp.commits, stamp.commits_in_file,
                         stamp.written_at, int64_t{stamp.has_unfinished_request}});
}

// It has to fail on the server, by a NULL, because the COMMIT is already on its way.
Result<> count_commit(Database& database, const Stamp& known) {
  return database.queue(
      "UPDATE stamp SET commits = CASE WHEN commits >= ?1 THEN commits + 1 END,"
      " commits_in_file = ?2, written_at = ?3, has_unfinished_request = ?4",
      {known.commits, known.commits_in_file, unix_now(), int64_t{known.has_unfinished_request}});
}

int64_t draw_origin() {
  return static_cast<int64_t>(std::hash<std::string>()(random_text(16)) >> 2) + 1;
}

}  // namespace bulkhead::control::inline store
