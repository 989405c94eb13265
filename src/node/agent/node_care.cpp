#include "node/agent/node_care.h"

#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include <algorithm>

#include "base/files.h"
#include "base/units.h"
#include "io/log.h"
#include "node/contain/cgroup_limits.h"
#include "node/contain/cgroup_readings.h"
#include "node/ledger/ledger_text.h"
#include "node/ledger/slab.h"
#include "wire/spool_entry.h"

namespace bulkhead::node::inline agent {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

constexpr milliseconds kBusyInterval(1000);
constexpr milliseconds kRestInterval(5000);
constexpr milliseconds kLeastSampleGap(100);
constexpr seconds kWatchAfterJobs(30);
constexpr seconds kIdleBeforeSweep(2);
constexpr seconds kSaveInterval(60);
// Reclaim also drops cache that a job may want, so a busy node puts up with many more.
constexpr uint64_t kDeadCgroupsWhenBusy = 2000;

// "12" for the first attempt, "12.1" for the next.
std::string ledger_id(AttemptId attempt) {
  return attempt.number == 0 ? std::to_string(attempt.job) : attempt_name(attempt);
}

}  // namespace

NodeCare::NodeCare(EventLoop& loop, const NodeTree& tree, std::string ledger_path, Callback on_loss)
    : loop_(loop), tree_(tree), ledger_path_(std::move(ledger_path)), on_loss_(std::move(on_loss)) {
  const auto saved = restore_ledger(read_file(ledger_path_).value_or(""));
  ledger_ = saved && saved->boot == boot_id() ? *saved : Ledger{boot_id()};
  ledger_.least_loss = least_loss_on(read_host_memory().total);
}

void NodeCare::configure(const Welcome& site) {
  const NodeSpec& node = site.node;
  // A site that does not schedule memory often leaves RealMemory at its default of 1.
  const bool states_memory = node.memory_mb > std::max<uint64_t>(1, node.system_memory_mb);
  const uint64_t offered = (node.memory_mb - node.system_memory_mb) * kMebibyte;
  const double margin = std::max(100.0, site.policy.allowed_ram_percent) / 100;
  reserve_.emplace(tree_.jobs,
                   ReservePolicy{states_memory && site.policy.constrain_memory
                                     ? static_cast<uint64_t>(static_cast<double>(offered) * margin)
                                     : UINT64_MAX,
                                 site.policy.reserve_mb});
  drain_bytes_ = static_cast<uint64_t>(static_cast<double>(read_host_memory().total) *
                                       site.policy.lost_memory_drain_percent / 100);
  tick();
}

uint64_t NodeCare::job_starts(const Job& job) {
  last_activity_ = SteadyClock::now();
  if (last_activity_ >= last_sample_ + kLeastSampleGap) sample();
  ledger_.job_started(ledger_id(attempt_of(job)), {job.spec->name, job.spec->user, unix_now()});
  if (std::exchange(is_resting_, false)) timer_.after(kBusyInterval, [this] { tick(); });
  return reserve_->refresh();
}

void NodeCare::job_ended(AttemptId attempt) {
  last_activity_ = SteadyClock::now();
  ++ended_since_sweep_;
  ledger_.job_ended(ledger_id(attempt), unix_now());
  if (last_activity_ >= last_sample_ + kLeastSampleGap) sample();
}

void NodeCare::keep_only(const std::vector<AttemptId>& running) {
  std::set<std::string> ended = ledger_.window;
  for (const AttemptId attempt : running) {
    // The saved ledger may be older than the job.
    if (ended.erase(ledger_id(attempt)) == 0)
      ledger_.job_started(ledger_id(attempt), {"", "", unix_now()});
  }
  for (const std::string& id : ended) ledger_.job_ended(id, unix_now());
}

void NodeCare::tick() {
  const Instant now = SteadyClock::now();
  if (!ledger_.window.empty()) reserve_->refresh();
  is_resting_ = ledger_.window.empty() && now > last_activity_ + kWatchAfterJobs;
  // Counting them walks the whole hierarchy on v1.
  if (!is_resting_ && (ended_since_sweep_ > 0 || dying_ > 0) &&
      now > dying_counted_ + kIdleBeforeSweep) {
    dying_ = dying_count(tree_.root);
    dying_counted_ = now;
    free_dead_cgroups();
  }
  sample();
  if (ledger_.history.size() != points_saved_ || now > last_save_ + kSaveInterval) save();
  timer_.after(is_resting_ ? kRestInterval : kBusyInterval, [this] { tick(); });
}

void NodeCare::sample() {
  last_sample_ = SteadyClock::now();
  const HostMemory host = read_host_memory();
  uint64_t charged = 0;
  if (ledger_.grown_under_jobs() >= ledger_.least_loss) {
    for (const auto& [id, job] : ledger_.jobs) {
      if (job.end != 0) continue;
      const std::string name = id.find('.') == std::string::npos ? id + ".0" : id;
      charged += read_memory(tree_.jobs.child(name)).value_or(MemoryReading()).kernel;
    }
  }
  ledger_.observe({unix_now(), static_cast<int64_t>(host.unreclaimable_slab),
                   static_cast<int64_t>(host.reclaimable_slab), static_cast<int64_t>(dying_),
                   static_cast<int64_t>(charged), static_cast<int64_t>(read_host_system_us()),
                   static_cast<int64_t>(read_cpu_time(tree_.jobs).value_or(CpuTime()).system_us)},
                  read_unreclaimable_caches);
  const LedgerSummary summary = ledger_.summarise();
  const uint64_t lost_mb = summary.lost / kMebibyte;
  if (std::max(lost_mb, lost_mb_) - std::min(lost_mb, lost_mb_) <= lost_mb_ / 16) return;
  lost_mb_ = lost_mb;
  const bool drains = drain_bytes_ > 0 && lost_mb * kMebibyte >= drain_bytes_;
  drain_reason_ = drains ? describe_loss(summary) + "; see bulkhead ledger" : "";
  log(Severity::kWarning, "{}", describe_loss(summary));
  save();
  on_loss_();
}

void NodeCare::save() {
  last_save_ = SteadyClock::now();
  points_saved_ = ledger_.history.size();
  saver_.post(
      [path = ledger_path_, text = save_ledger(ledger_)] { (void)replace_file(path, text); });
}

void NodeCare::free_dead_cgroups() {
  const bool is_idle =
      ledger_.window.empty() && SteadyClock::now() > last_activity_ + kIdleBeforeSweep;
  const uint64_t tolerated = is_idle ? kDeadCgroupsOnIdleNode : kDeadCgroupsWhenBusy;
  if (sweeping_ || ended_since_sweep_ < (is_idle ? 1 : tolerated) || dying_ < tolerated) return;
  if (!is_idle && wants_jobs_drained()) return;
  sweeping_ = true;
  ended_since_sweep_ = 0;
  sweeper_.post([this, is_idle] {
    if (is_idle) {
      reclaim_on_idle_node(tree_.jobs, tree_.root);
    } else {
      reclaim_from_dead_cgroups(tree_.jobs);
    }
    loop_.post([this] { sweeping_ = false; });
  });
}

bool NodeCare::wants_jobs_drained() const {
  return tree_.jobs.version() == CgroupVersion::kV1 && dying_ >= kDeadCgroupsWhenBusy;
}

NodeReadings NodeCare::readings(UnixTime agent_start_time) const {
  const LedgerSummary summary = ledger_.summarise();
  NodeReadings readings{.agent_start_time = agent_start_time,
                        .unreclaimable_bytes = ledger_.latest.unreclaimable,
                        .lazy_bytes = summary.lazy,
                        .lost_bytes = summary.lost,
                        .dying_cgroups = ledger_.latest.dying_cgroups};
  if (struct sysinfo host{}; sysinfo(&host) == 0) {
    readings.load = static_cast<double>(host.loads[1]) / (1 << SI_LOAD_SHIFT);
    readings.free_memory_mb = uint64_t{host.freeram} * host.mem_unit / kMebibyte;
    readings.boot_time = unix_now() - host.uptime;
  }
  if (utsname kernel{}; uname(&kernel) == 0) {
    readings.architecture = kernel.machine;
    readings.system = format("{} {} {}", kernel.sysname, kernel.release, kernel.version);
  }
  return readings;
}

LedgerView NodeCare::view_ledger() const {
  const LedgerSummary summary = ledger_.summarise();
  const KernelSample& now = ledger_.latest;
  LedgerView view{{now.time, now.unreclaimable, summary.lazy, summary.lost, now.dying_cgroups,
                   std::ssize(ledger_.window)}};
  for (const LedgerPoint& then : ledger_.history) {
    view.history.push_back(
        {then.time, then.unreclaimable, then.lazy, then.lost, then.dying_cgroups, then.jobs});
  }
  for (const auto& [name, bytes] : summary.lost_by_cache) view.caches.push_back({name, bytes});
  std::ranges::stable_sort(view.caches, std::greater(), &GrownCache::lost_bytes);
  for (const Suspect& suspect : summary.suspects) {
    view.suspects.push_back({suspect.job, suspect.details.name, suspect.details.user, suspect.bytes,
                             suspect.overlapping_jobs, suspect.confidence});
  }
  return view;
}

void NodeCare::shut_down() {
  (void)replace_file(ledger_path_, save_ledger(ledger_));
  if (!ledger_.window.empty() || ended_since_sweep_ < kDeadCgroupsOnIdleNode) return;
  reclaim(tree_.jobs, cache_of_dead_cgroups(tree_.jobs));
}

}  // namespace bulkhead::node::inline agent
