// The file of SQLite's log, where each commit goes first.
#pragma once

#include <cstdint>
#include <string>

#include "base/result.h"
#include "control/store/address.h"

namespace bulkhead::control::inline store {

inline std::string log_of(const std::string& store) { return store + "-wal"; }

// Before a leader opens the store.
void prepare_log(const StoreAddress& store);
// Gives the log its blocks ahead of time, and a second name that keeps them when SQLite deletes it.
Result<> reserve_log(const std::string& store, uint64_t bytes);
// For each connection that writes to a shared file, once it has read from it.
Result<> lock_log(const std::string& store);

}  // namespace bulkhead::control::inline store
