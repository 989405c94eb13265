#include "control/server/offline_store.h"

#include <unistd.h>

#include <cstdio>

#include "api/session/session.h"
#include "base/files.h"
#include "base/pid_file.h"
#include "base/progress.h"
#include "base/text.h"
#include "config/load.h"
#include "control/server/candidacy.h"
#include "control/store/copy.h"
#include "control/store/lease.h"
#include "control/store/purge.h"

namespace bulkhead::control::inline server {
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
  const api::Answer<Purged> purged =
      api::Session(paths.root).ask<Purged>(UpkeepRequest{std::move(order)});
  if (!purged) return fail("{}", purged.error().message.text);
  return purged->records;
}

Result<uint64_t> purge_jobs(const StatePaths& paths, const StoreAddress& address,
                            const PurgeJobs& order) {
  // SQLite before 3.51.3 can lose commits if two processes write to a file.
  Result<Fd> pid_file;
  if (address.kind() == StoreKind::kLocalFile && access(address.text().c_str(), W_OK) == 0) {
    if (pid_file_holder(paths.controller_pid())) return purge_by_controller(paths, order);
    pid_file = claim_pid_file(paths.controller_pid());
    if (!pid_file) return Failure(pid_file.error());
  }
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
    BH_LET(more, purge.advance());
  }
  return purge.removed();
}

// Sentences, each after a space.
std::string describe_accepted(const AcceptedLoss& loss) {
  std::string text;
  if (!loss.damaged.empty())
    text += format(" Gave up the damaged records of: {}.", join(loss.damaged, ", "));
  if (loss.lacks_commits) {
    text += format(
        " The cluster's later changes are lost, and jobs that the store lacks will be killed. New "
        "jobs get ids above {}.",
        loss.highest_job);
  }
  if (loss.held_jobs > 0) {
    text += format(" Held {}, which may have run since; 'scontrol release' lets a job go on.",
                   count_records(loss.held_jobs));
  }
  if (!loss.has_witness) {
    text += format(
        " This host does not know how far the cluster had got. If it went on past job {}, set "
        "FirstJobId above its last job, and cancel the jobs that have run since.",
        loss.highest_job);
  }
  return text;
}

}  // namespace

Result<OfflineStore> open_offline_store(const StatePaths& paths, const std::string& conf,
                                        bool heeds_witness) {
  BH_LET(const StoreAddress address, find_store(paths, conf));
  if (pid_file_holder(paths.controller_pid()))
    return fail("the cluster at {} is being served; stop its controller first", paths.root);
  BH_LET(Fd pid_file, claim_pid_file(paths.controller_pid()));
  if (address.kind() == StoreKind::kLocalFile)
    BH_TRY(make_directories(parent_of(address.text()), 0700));
  BH_LET(const bool begun, has_begun(address));
  auto witness = std::make_shared<Witness>(paths.root, address);
  if (!begun && heeds_witness) BH_TRY(witness->check({}));
  // SQLite would delete it.
  if (!begun && address.is_file() && exists(log_of(address.text()))) {
    return fail("{} may hold the last changes of the store that was there; move it away too",
                log_of(address.text()));
  }
  if (!begun) BH_TRY(set_fill_mark(address));
  BH_LET(std::shared_ptr<Lease> lease, Lease::take(address, {.place = paths.root}));
  BH_LET(Store store,
         Store::open(address, std::move(lease), {}, heeds_witness ? witness : nullptr));
  return OfflineStore{std::move(pid_file), address, std::move(witness), std::move(store)};
}

Result<std::string> accept_store_loss(const StatePaths& paths, const std::string& conf) {
  BH_LET(OfflineStore offline, open_offline_store(paths, conf, false));
  BH_LET(const AcceptedLoss loss, offline.store.accept_loss(*offline.witness));
  BH_TRY(clear_fill_mark(offline.address));
  return format("The cluster goes on with {} as it is.{}", offline.address.name(),
                describe_accepted(loss));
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
  if (address.text() == file)
    return fail("{} is the configuration's store already; set PostgresConnection first", file);
  // Before anything is made in the target.
  BH_TRY(open_unused(file));
  BH_LET(OfflineStore target, open_offline_store(paths, conf, false));
  BH_LET(const uint64_t copied, target.store.fill_from(file));
  BH_LET(AcceptedLoss loss, target.store.accept_loss(*target.witness));
  BH_TRY(clear_fill_mark(address));
  std::string report = format("Copied {} from {} to {}, and verified every row.",
                              count_records(copied), file, address.name());
  // If a later configuration named the old store again, its jobs would run a second time.
  for (const std::string& own :
       {paths.database(), shared_store(config.cluster.membership).text()}) {
    if (!is_same_file(file, own)) continue;
    if (rename(own.c_str(), retired_name(own).c_str()) != 0)
      return fail_errno("the copy is complete, but {} must be moved away", own);
    report += format(" The old store is now {}.", retired_name(own));
    loss.has_witness = true;  // nothing can have gone on without it
  }
  return report + describe_accepted(loss);
}

}  // namespace bulkhead::control::inline server
