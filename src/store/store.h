// The writing side of the store.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "model/changes.h"
#include "store/database.h"

namespace bulkhead {

class Lease;

class Store {
 public:
  // Takes over as the leader: commits by whoever opened it before fail from now on. Without a
  // lease, it takes one where one is needed, and fails if a controller holds that.
  static Result<Store> open(const StoreAddress& address, std::shared_ptr<Lease> lease = nullptr,
                            Patience patience = {});

  uint64_t epoch() const { return epoch_; }
  Result<bool> is_blank();
  // The snapshot reads its jobs from the store, so it is good only during the call. After a
  // failure, what `restore` has built may lack jobs.
  Result<> load(const std::function<void(Snapshot)>& restore);
  // All or nothing, and on the disk when it returns.
  Result<> commit(const Changes& changes);
  // New jobs get higher ids than this.
  Result<> pass_over_job_ids(JobId highest);
  // Copies a cluster into a blank store from an SQLite file. Returns the number of job records.
  Result<uint64_t> fill_from(const std::string& file);

 private:
  Store(std::shared_ptr<Lease> lease, Database database)
      : lease_(std::move(lease)), database_(std::move(database)) {}
  Result<> write(const Changes& changes);

  std::shared_ptr<Lease> lease_;
  Database database_;
  int64_t epoch_ = 0;
};

Blob make_blob(std::string bytes);

}  // namespace bulkhead
