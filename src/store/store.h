// The writing side of the store.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "model/changes.h"
#include "store/database.h"

namespace bulkhead {

class Store {
 public:
  // Takes over as the leader: commits by whoever opened it before fail from now on.
  static Result<Store> open(const std::string& path);

  uint64_t epoch() const { return epoch_; }
  // The snapshot reads its jobs from the store, so it is good only during the call. After a
  // failure, what `restore` has built may lack jobs.
  Result<> load(const std::function<void(Snapshot)>& restore);
  // All or nothing, and on the disk when it returns.
  Result<> commit(const Changes& changes);

 private:
  explicit Store(Database database) : database_(std::move(database)) {}
  Result<> write(const Changes& changes);

  Database database_;
  int64_t epoch_ = 0;
};

Blob make_blob(std::string bytes);

}  // namespace bulkhead
