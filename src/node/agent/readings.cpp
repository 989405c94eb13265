#include "node/agent/readings.h"

#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include <algorithm>
#include <iterator>

#include "base/clock.h"
#include "base/format.h"
#include "base/units.h"

namespace bulkhead::node::inline agent {

NodeReadings read_node_readings(UnixTime agent_start_time, const Ledger& ledger) {
  const LedgerSummary summary = ledger.summarise();
  NodeReadings readings{.agent_start_time = agent_start_time,
                        .unreclaimable_bytes = ledger.latest.unreclaimable,
                        .lazy_bytes = summary.lazy,
                        .lost_bytes = summary.lost,
                        .dying_cgroups = ledger.latest.dying_cgroups};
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

LedgerView view_ledger(const Ledger& ledger) {
  const LedgerSummary summary = ledger.summarise();
  const KernelSample& now = ledger.latest;
  LedgerView view{{now.time, now.unreclaimable, summary.lazy, summary.lost, now.dying_cgroups,
                   std::ssize(ledger.window)}};
  for (const LedgerPoint& then : ledger.history) {
    view.history.push_back(
        {then.time, then.unreclaimable, then.lazy, then.lost, then.dying_cgroups, then.jobs});
  }
  for (const auto& [name, bytes] : summary.lost_by_cache) view.caches.push_back({name, bytes});
  std::stable_sort(
      view.caches.begin(), view.caches.end(),
      [](const GrownCache& a, const GrownCache& b) { return a.lost_bytes > b.lost_bytes; });
  for (const Suspect& suspect : summary.suspects) {
    view.suspects.push_back({suspect.job, suspect.details.name, suspect.details.user, suspect.bytes,
                             suspect.overlapping_jobs, suspect.confidence});
  }
  return view;
}

}  // namespace bulkhead::node::inline agent
