// The rows of the audit trail, within the caller's transaction.
#pragma once

#include <string>
#include <vector>

#include "control/store/database.h"
#include "model/trail.h"

namespace bulkhead::control::inline store {

Result<> add_to_trail(Database& database, const std::vector<TrailEntry>& entries);
// A damaged record gives a stand-in that says so.
Result<TrailPage> read_trail(Database& database, const ListTrail& request);

struct TrailRow {
  int64_t id = 0;
  int64_t kind = 0;
  UnixTime end_time = 0;
  std::string record;
};

// The oldest of some kind that ended before then, up to `most`. None if no kind has any.
Result<std::vector<TrailRow>> find_old_trail(Database& database, UnixTime before, int64_t most);
// It is added once, however often a purge is repeated.
Result<> archive_trail_row(Database& archive, const TrailRow& row);
Result<> drop_trail_row(Database& database, const TrailRow& row);

}  // namespace bulkhead::control::inline store
