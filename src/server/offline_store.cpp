#include "server/offline_store.h"

#include <unistd.h>

#include <cstdio>
#include <thread>

#include "base/files.h"
#include "base/pid_file.h"
#include "base/progress.h"
#include "client/session.h"
#include "config/load.h"
#include "server/candidacy.h"
#include "store/copy.h"
#include "store/fill_mark.h"
#include "store/lease.h"
#include "store/purge.h"

namespace bulkhead {
namespace {

Result<StoreAddress> find_store(const StatePaths& paths, const std::string& conf) {
  if (conf.empty()) return StoreAddress(paths.database());
  BH_LET(LoadedConfig config, load_config(conf));
  fit_to_directory(config.cluster.membership, paths);
  return configured_store(paths.database(), config.cluster.membership);
}

std::string count_records(uint64_t count) {
  return format("{} job record{}", count, count == 1 ? "" : "s");
}

Result<uint64_t> purge_by_controller(const StatePaths& paths, PurgeJobs order) {
  const ProgressLine progress("The controller is removing jobs");
  const Answer<Purged> purged = Session(paths.root).ask<Purged>(UpkeepRequest{std::move(order)});
  if (!purged) return fail("{}", purged.error().message);
  return purged->records;
}

Result<uint64_t> purge_jobs(const StatePaths& paths, const StoreAddress& address,
                            const PurgeJobs& order) {
  Result<std::unique_ptr<Lease>> lease;
  if (address.kind() == StoreKind::kSharedFile && exists(address.text())) {
    lease = Lease::take(address);
    if (!lease && lease.error().system_code == EBUSY) return purge_by_controller(paths, order);
    if (!lease) return Failure(lease.error());
  }
  BH_LET(Purge purge, Purge::begin(address, order.before, order.archive));
  const ProgressLine progress(
      [&] { return Progress{"Removed " + count_records(purge.removed())}; });
  for (bool more = true; more;) {
    refresh_progress();
    const Instant began = SteadyClock::now();
    BH_LET(more, purge.advance());
    // SQLite has no queue for its lock, so the controller needs a fair chance to find it free.
    if (address.kind() == StoreKind::kLocalFile && pid_file_holder(paths.controller_pid())) {
      std::this_thread::sleep_for(SteadyClock::now() - began);
    }
  }
  return purge.removed();
}

}  // namespace

Result<OfflineStore> open_offline_store(const StatePaths& paths, const std::string& conf) {
  BH_LET(const StoreAddress address, find_store(paths, conf));
  if (pid_file_holder(paths.controller_pid())) {
    return fail("the cluster at {} is being served; stop its controller first", paths.root);
  }
  BH_LET(Fd pid_file, claim_pid_file(paths.controller_pid()));
  if (address.kind() == StoreKind::kLocalFile) {
    BH_TRY(make_directories(parent_of(address.text()), 0700));
  }
  BH_LET(const bool begun, has_begun(address));
  if (!begun) BH_TRY(set_fill_mark(address));
  BH_LET(std::shared_ptr<Lease> lease, Lease::take(address, {.place = paths.root}));
  BH_LET(Store store, Store::open(address, std::move(lease)));
  return OfflineStore{std::move(pid_file), address, std::move(store)};
}

Result<std::string> purge_store(const StatePaths& paths, const std::string& conf, UnixTime before,
                                const std::string& archive) {
  BH_LET(const StoreAddress address, find_store(paths, conf));
  BH_LET(const std::string here, current_directory());
  BH_LET(const uint64_t removed,
         purge_jobs(paths, address, {before, archive.empty() ? "" : resolve_path(here, archive)}));
  return format("Removed {}{}.", count_records(removed),
                archive.empty() ? "" : ", which " + archive + " now holds");
}

Result<std::string> copy_into_store(const StatePaths& paths, const std::string& conf,
                                    const std::string& file) {
  BH_LET(const LoadedConfig config, load_config(conf));
  BH_LET(const StoreAddress address, find_store(paths, conf));
  if (address.text() == file) {
    return fail("{} is the configuration's store already; set PostgresConnection first", file);
  }
  // Before anything is made in the target.
  BH_TRY(check_source(file));
  BH_LET(OfflineStore target, open_offline_store(paths, conf));
  BH_LET(const uint64_t copied, target.store.fill_from(file));
  BH_TRY(clear_fill_mark(address));
  std::string report = format("Copied {} from {} to {}, and verified every row.",
                              count_records(copied), file, address.name());
  // If a later configuration named the old store again, its jobs would run a second time.
  for (const std::string& own :
       {paths.database(), shared_store(config.cluster.membership).text()}) {
    if (!is_same_file(file, own)) continue;
    if (rename(own.c_str(), retired_name(own).c_str()) != 0) {
      return fail_errno("the copy is complete, but {} must be moved away", own);
    }
    report += format(" The old store is now {}.", retired_name(own));
  }
  return report;
}

}  // namespace bulkhead
