// Removes old jobs and the audit trail of their time from a store, in transactions so short that
// its controller can go on.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "control/store/database.h"
#include "model/job.h"

namespace bulkhead::control::inline store {

class Purge {
 public:
  // Of the jobs that ended before `before`. An archive is a store of its own, which is made or
  // added to. A job is safely in it before it is removed. A leader gives its epoch, so that
  // the purge ends with its term.
  static Result<Purge> begin(const StoreAddress& store, UnixTime before,
                             const std::string& archive = "", int64_t epoch = 0,
                             const Patience& patience = {});

  // Returns whether there is more to do.
  Result<bool> advance();
  uint64_t removed() const { return removed_; }  // of jobs

 private:
  Purge(Database database, UnixTime before) : database_(std::move(database)), before_(before) {}
  Result<> remove_some_jobs();
  // Returns whether it found any.
  Result<bool> remove_some_of_trail();
  Result<std::vector<Job>> next_jobs();
  Result<> copy_to_archive(const std::vector<Job>& jobs);
  Result<> copy_blob_to_archive(const std::string& digest);

  Database database_;
  std::optional<Database> archive_;
  UnixTime before_;
  int64_t epoch_ = 0;
  uint64_t removed_ = 0;
  // The place in the index by time.
  int64_t span_ = 1;
  UnixTime end_time_ = 0;
  int64_t key_ = 0;
};

}  // namespace bulkhead::control::inline store
