// Which store this is, and how far it has got. Its table is no part of the store's format.
#pragma once

#include <cstdint>

#include "control/store/database.h"
#include "model/ids.h"

namespace bulkhead::control::inline store {

struct Stamp {
  int64_t origin = 0;        // drawn when the store is begun; 0: it has no stamp
  UnixTime accepted_at = 0;  // when an administrator last made it the cluster's store
  int64_t commits = 0;
  int64_t commits_in_file = 0;  // at least so many have left SQLite's log for its file
  UnixTime written_at = 0;      // of the last commit, as read from the store
  bool has_unfinished_request = false;
  JobId highest_job = 0;

  // Whether the store has all that it had at `earlier`, or has been accepted without.
  bool follows(const Stamp& earlier) const {
    if (earlier.origin == 0 || accepted_at > earlier.accepted_at) return true;
    return origin == earlier.origin && accepted_at == earlier.accepted_at &&
           commits >= earlier.commits;
  }
};

// Of any database, even one without tables.
Result<Stamp> read_stamp(Database& database);
// These are for the caller's transaction.
Result<> put_stamp(Database& database, const Stamp& stamp);
// Fails if the store has fewer commits than `known`, as a server that was restored meanwhile has.
Result<> count_commit(Database& database, const Stamp& known);

int64_t draw_origin();

}  // namespace bulkhead::control::inline store
