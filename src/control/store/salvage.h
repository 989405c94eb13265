// Makes a store that has been damaged or has gone back in time fit to serve. Both work within the
// caller's transaction.
#pragma once

#include <string>
#include <vector>

#include "control/store/database.h"
#include "model/ids.h"

namespace bulkhead::control::inline store {

// Of the records that a controller loads: jobs and steps end as FAILED, and the others are deleted.
// Returns their names.
Result<std::vector<std::string>> give_up_damaged_records(Database& database, UnixTime now);

// Jobs that wait or run in the store may have ended since. They are held, and no node is sent one
// again. `known_until` is the time of the store's last commit. Returns the number of records.
Result<uint64_t> hold_live_jobs(Database& database, UnixTime known_until);

}  // namespace bulkhead::control::inline store
