// Finds the attempts that existed in a span of time, at a cost that follows their number and not
// the size of the history.
#pragma once

#include <vector>

#include "control/store/database.h"
#include "model/ids.h"

namespace bulkhead::control::inline store {

struct TimeQuery {
  std::vector<UserId> users;  // empty: all
  UnixTime since = 0;
  UnixTime until = INT64_MAX;
  bool with_live = true;
  bool operator==(const TimeQuery&) const = default;
};

class TimeSearch {
 public:
  // The row keys after `after`, in order. There are no more if they are fewer than `count`.
  Result<std::vector<int64_t>> next(Database& database, const TimeQuery& query, int64_t after,
                                    size_t count);

 private:
  Result<> search(Database& database, const TimeQuery& query, int64_t after);

  // The indexes are not in order of id, so a search is kept for the listing's next pages.
  TimeQuery query_;
  int64_t after_ = INT64_MAX;
  std::vector<int64_t> keys_;
  size_t most_ = 0;  // of keys_
};

}  // namespace bulkhead::control::inline store
