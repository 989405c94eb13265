// Whole copies of a store. Each is read back and compared before it counts.
#pragma once

#include <string>

#include "control/store/database.h"

namespace bulkhead::control::inline store {

// Whether it has never had a job, an account or a reservation.
Result<bool> is_blank(Database& database);

// Whether anyone has ever led it. It needs no lease, and changes nothing.
Result<bool> has_begun(const StoreAddress& store);

// To open a store is to begin it. So a copy or an import into a new one first leaves a mark, and
// while that stands, no backup controller takes the store for the cluster's.
// None of these needs the lease. A local file has no backup controller, and gets no mark.
Result<> set_fill_mark(const StoreAddress& store);
Result<> clear_fill_mark(const StoreAddress& store);
Result<bool> has_fill_mark(const StoreAddress& store);

// The store as it was at one moment, as an SQLite file that does not exist yet. The file appears
// only once it is whole and on the disk.
Result<> back_up(const StoreAddress& store, const std::string& file, const Patience& patience = {});
Result<> back_up(Database& source, const std::string& file, const Patience& patience = {});

// Fails unless the file is a sound store which nobody has open.
Result<Database> open_unused(const std::string& file);

// From an SQLite file that nobody has open, into a blank store whose lease the caller holds.
// Returns the number of job records.
Result<uint64_t> fill_store(Database& target, int64_t epoch, const std::string& file);

}  // namespace bulkhead::control::inline store
