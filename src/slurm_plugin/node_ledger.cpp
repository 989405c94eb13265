#include "slurm_plugin/node_ledger.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <thread>

#include "base/clock.h"
#include "base/files.h"
#include "node/contain/cgroup_limits.h"
#include "node/contain/host.h"
#include "node/ledger/ledger_text.h"
#include "node/ledger/slab.h"
#include "slurm_plugin/packets.h"
#include "slurm_plugin/slurm_cgroups.h"

namespace bulkhead::slurm_plugin {
namespace {

// A job that follows at once may want the cache.
constexpr std::chrono::seconds kIdleBeforeReclaim(2);

std::string ledger_path(const PluginSettings& settings) { return settings.run + "/ledger.json"; }

}  // namespace

Result<Fd> lock_run_directory(const PluginSettings& settings, const char* name, int flags) {
  BH_TRY(make_directories(settings.run, 0755));
  // Whoever can write there could pass for a watcher, and hand a task any namespace.
  struct stat status {};
  if (stat(settings.run.c_str(), &status) != 0 || status.st_uid != geteuid() ||
      (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    return fail("{} must be a directory that only root can write", settings.run);
  }
  BH_LET(Fd file, open_file(format("{}/{}", settings.run, name), O_RDWR | O_CREAT));
  if (flock(file.get(), LOCK_EX | flags) != 0) return fail_errno("cannot lock {}", settings.run);
  return file;
}

std::vector<uint32_t> watched_jobs(const PluginSettings& settings) {
  std::vector<uint32_t> jobs = settings.jobs_with_directories();
  std::erase_if(jobs, [&](uint32_t job) { return !connect_for_packets(settings.socket(job)); });
  return jobs;
}

std::optional<node::Ledger> read_node_ledger(const PluginSettings& settings) {
  auto saved = node::restore_ledger(read_file(ledger_path(settings)).value_or(""));
  return saved && saved->boot == node::boot_id() ? saved : std::nullopt;
}

Result<node::Ledger> edit_node_ledger(const PluginSettings& settings,
                                      const std::function<void(node::Ledger&)>& change) {
  BH_LET(const Fd lock, lock_run_directory(settings, "ledger.lock"));
  node::Ledger ledger = read_node_ledger(settings).value_or(node::Ledger{node::boot_id()});
  change(ledger);
  // The next sample may be hours away, and must not count a job that has ended against it.
  std::erase_if(ledger.window, [&](const std::string& id) { return ledger.jobs[id].end != 0; });
  BH_TRY(replace_file(ledger_path(settings), node::save_ledger(ledger)));
  return ledger;
}

Result<node::Ledger> update_node_ledger(const PluginSettings& settings,
                                        std::optional<uint64_t> dying_cgroups,
                                        const std::function<void(node::Ledger&)>& change) {
  return edit_node_ledger(settings, [&](node::Ledger& ledger) {
    const node::HostMemory host = node::read_host_memory();
    ledger.least_loss = node::least_loss_on(host.total);
    node::KernelSample sample{
        unix_now(), static_cast<int64_t>(host.unreclaimable_slab),
        static_cast<int64_t>(host.reclaimable_slab),
        static_cast<int64_t>(dying_cgroups.value_or(ledger.latest.dying_cgroups))};
    for (const auto& [job, memory] : memory_of_jobs(settings))
      sample.charged_to_jobs += static_cast<int64_t>(memory.kernel);
    ledger.observe(sample, node::read_unreclaimable_caches);
    change(ledger);
  });
}

void leave_node(const PluginSettings& settings, uint32_t job,
                const std::optional<node::Cgroup>& all_jobs) {
  const auto dying = all_jobs ? std::optional(node::dying_count(*all_jobs)) : std::nullopt;
  (void)update_node_ledger(settings, dying, [&](node::Ledger& ledger) {
    // A requeued job may be back already.
    if (!exists(settings.socket(job))) ledger.job_ended(std::to_string(job), unix_now());
  });
  const auto is_idle = [&] { return watched_jobs(settings).empty(); };
  if (!settings.acts || dying.value_or(0) < node::kDeadCgroupsOnIdleNode || !is_idle()) return;
  std::this_thread::sleep_for(kIdleBeforeReclaim);
  const auto lock = lock_run_directory(settings, "reclaim.lock", LOCK_NB);
  if (!lock || !is_idle()) return;
  node::reclaim_on_idle_node(*all_jobs, *all_jobs);
  (void)update_node_ledger(settings, node::dying_count(*all_jobs), [](node::Ledger&) {});
}

}  // namespace bulkhead::slurm_plugin
