// The writing side of the store.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "control/store/database.h"
#include "control/store/stamp.h"
#include "control/store/store_file.h"
#include "model/changes.h"

namespace bulkhead::control::inline store {

class Lease;
class Witness;

struct AcceptedLoss {
  bool lacks_commits = false;  // by the witness
  bool has_witness = false;
  uint64_t held_jobs = 0;
  std::vector<std::string> damaged;  // the records that were given up
  JobId highest_job = 0;
};

class Store {
 public:
  // Takes over as the leader: commits by whoever opened it before fail from now on. Without a
  // lease, it takes one where one is needed, and fails if a controller holds that. A store that
  // lacks what the witness has noted is refused, and left as it is.
  static Result<Store> open(const StoreAddress& address, std::shared_ptr<Lease> lease = nullptr,
                            Patience patience = {}, std::shared_ptr<Witness> witness = nullptr);

  uint64_t epoch() const { return epoch_; }
  Result<bool> is_blank();
  // Whether it has had no job, and no administrator has accepted it so.
  bool is_new() const { return stamp_.highest_job == 0 && stamp_.accepted_at == 0; }
  // The snapshot reads its jobs from the store, so it is good only during the call. After a
  // failure, what `restore` has built may lack jobs.
  Result<> load(const std::function<void(Snapshot)>& restore);
  // All or nothing, and on the disk when it returns.
  Result<> commit(const Changes& changes);
  // New jobs get higher ids than this.
  Result<> pass_over_job_ids(JobId highest);
  // Copies a cluster into a blank store from an SQLite file. Returns the number of job records.
  Result<uint64_t> fill_from(const std::string& file);
  // Makes it the cluster's store as it is, for every controller's witness.
  Result<AcceptedLoss> accept_loss(Witness& witness);

  // Room on the disk that only the store can use. While the reserve is closed, a commit that needs
  // it fails with ENOSPC. To fill it closes it; open_reserve() is false if it was open.
  // fill_reserve() may be called while another thread commits.
  Result<> fill_reserve();
  bool open_reserve() { return file_ && file_->open_reserve(); }

 private:
  Store(std::shared_ptr<Lease> lease, std::unique_ptr<StoreFile> file, Database database)
      : lease_(std::move(lease)), file_(std::move(file)), database_(std::move(database)) {}
  Result<> begin_term();
  Result<> write(const Changes& changes);

  std::shared_ptr<Lease> lease_;
  std::unique_ptr<StoreFile> file_;  // null for PostgreSQL
  Database database_;
  std::shared_ptr<Witness> witness_;
  int64_t epoch_ = 0;
  Stamp stamp_;
};

Blob make_blob(std::string bytes);

}  // namespace bulkhead::control::inline store
