// The commands that open a cluster's store themselves.
#pragma once

#include <memory>
#include <string>

#include "base/fd.h"
#include "control/store/store.h"
#include "control/store/witness.h"
#include "model/ids.h"
#include "wire/state_paths.h"

namespace bulkhead::control::inline server {

// While it lives, no controller serves the store.
struct OfflineStore {
  Fd pid_file;
  StoreAddress address;
  std::shared_ptr<Witness> witness;
  Store store;
};

// The store that `conf` names, or the state directory's own if that is empty. A new one has the
// fill mark until the caller or the primary controller clears it.
Result<OfflineStore> open_offline_store(const StatePaths& paths, const std::string& conf,
                                        bool heeds_witness);

// These return what to tell the user.
Result<std::string> purge_store(const StatePaths& paths, const std::string& conf, UnixTime before,
                                const std::string& archive);
Result<std::string> copy_into_store(const StatePaths& paths, const std::string& conf,
                                    const std::string& file);
Result<std::string> accept_store_loss(const StatePaths& paths, const std::string& conf);

}  // namespace bulkhead::control::inline server
