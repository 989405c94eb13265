// Whole copies of a store. Each is read back and compared before it counts.
#pragma once

#include <string>

#include "control/store/database.h"

namespace bulkhead::control::inline store {

// Whether it has never had a job, an account or a reservation.
Result<bool> is_blank(Database& database);

// Whether anyone has ever led it. It needs no lease, and changes nothing.
Result<bool> has_begun(const StoreAddress& store);

// The store as it was at one moment, as an SQLite file that does not exist yet. The file appears
// only once it is whole and on the disk.
Result<> back_up(const StoreAddress& store, const std::string& file, const Patience& patience = {});
Result<> back_up(Database& source, const std::string& file, const Patience& patience = {});

// That the file is a sound store which nobody has open.
Result<> check_source(const std::string& file);

// From an SQLite file that nobody has open, into a blank store whose lease the caller holds.
// Returns the number of job records.
Result<uint64_t> fill_store(Database& target, int64_t epoch, const std::string& file);

}  // namespace bulkhead::control::inline store
