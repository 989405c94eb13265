// Finds the attempts that existed in a span of time, or that belong to named jobs, at a cost that
// follows their number and not the size of the history.
#pragma once

#include <span>
#include <vector>

#include "control/store/database.h"
#include "model/ids.h"
#include "model/job_filter.h"

namespace bulkhead::control::inline store {

// A filter's job ids, in an order that is quick to search.
class NamedJobs {
 public:
  NamedJobs() = default;
  explicit NamedJobs(const std::vector<JobSelector>& selectors);

  // In order of their ids.
  const std::vector<JobSelector>& all() const { return selectors_; }
  std::span<const JobSelector> with_id(JobId id) const;
  // No ids admit every job.
  bool admit(const Job& job) const;
  bool operator==(const NamedJobs& other) const;

 private:
  std::vector<JobSelector> selectors_;
};

struct AttemptQuery {
  std::vector<UserId> users;  // empty: all
  UnixTime since = 0;
  UnixTime until = INT64_MAX;
  bool with_live = true;
  NamedJobs jobs;  // if there are any, the rest is not looked at
  bool operator==(const AttemptQuery&) const = default;
};

class AttemptSearch {
 public:
  // The row keys after `after`, in order. There are no more if they are fewer than `count`.
  Result<std::vector<int64_t>> next(Database& database, const AttemptQuery& query, int64_t after,
                                    size_t count);

 private:
  Result<> search(Database& database, const AttemptQuery& query, int64_t after);

  // The indexes are not in order of id, so a search is kept for the listing's next pages.
  AttemptQuery query_;
  int64_t after_ = INT64_MAX;
  std::vector<int64_t> keys_;
  size_t most_ = 0;  // of keys_
};

}  // namespace bulkhead::control::inline store
