// bulkhead purge, backup, restore, copy-store and accept-loss. The controller's program does the
// work, so that this one starts without SQLite.
#pragma once

#include <string>
#include <vector>

#include "front/manage/site.h"

namespace bulkhead::front::inline manage {

Result<int> run_purge(const SiteOptions& options, const std::string& before,
                      const std::string& archive);
Result<int> run_backup(const std::string& state, const std::string& file);
// Into the store that the configuration names. An empty `file` is the state directory's own store.
Result<int> run_copy_store(const SiteOptions& options, const std::string& file);
Result<int> run_accept_loss(const SiteOptions& options);

// `bulkhead import`. A program of its own does it, likewise.
Result<int> run_import(const SiteOptions& options, const std::string& accounts,
                       const std::vector<std::string>& jobs);

}  // namespace bulkhead::front::inline manage
