// A node's account of unreclaimable kernel memory, against the jobs that ran. Pure: readings and
// time come from the caller.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace bulkhead::node::inline ledger {

using CacheSizes = std::map<std::string, int64_t>;  // bytes in each slab cache

struct KernelSample {
  int64_t time = 0;
  int64_t unreclaimable = 0;
  int64_t reclaimable = 0;
  int64_t dying_cgroups = 0;
  int64_t charged_to_jobs = 0;  // kernel memory of the jobs that run now
  // Counters of CPU time in the kernel, which whoever takes kernel memory has to spend.
  int64_t host_system_us = 0;
  int64_t jobs_system_us = 0;
};

struct LedgerJob {
  std::string name;
  std::string user;
  int64_t start = 0;
  int64_t end = 0;  // 0: running
};

// Growth between two samples that has not been given back.
struct Episode {
  CacheSizes caches;
  std::set<std::string> jobs;  // none: the system's own
  int64_t jobs_percent = 100;  // their part of the host's time in the kernel
};

struct LedgerPoint {
  int64_t time = 0;
  int64_t unreclaimable = 0;
  int64_t lazy = 0;
  int64_t lost = 0;
  int64_t dying_cgroups = 0;
  int64_t jobs = 0;
};

struct Suspect {
  std::string job;
  LedgerJob details;
  int64_t bytes = 0;        // that grew while it ran
  int64_t bytes_alone = 0;  // while no other job ran, and no other program was at work
  int64_t overlapping_jobs = 0;
  std::string confidence;          // "certain", "likely" or "possible"
  int64_t bytes_as_bystander = 0;  // while other programs did nearly all of the work
};

struct LedgerSummary {
  int64_t lost = 0;
  int64_t lazy = 0;  // reclaimable slab, dead cgroups, and growth that may yet be given back
  CacheSizes lost_by_cache;
  std::vector<Suspect> suspects;  // likeliest first
};

struct Ledger {
  std::string boot;
  int64_t least_loss = 0;  // less than this is noise
  KernelSample latest;
  int64_t level = 0;  // unreclaimable bytes when `caches` was read
  CacheSizes caches;
  CacheSizes slack;  // what a cache has shrunk by of late, and may take back without blame
  std::vector<Episode> episodes;
  std::map<std::string, LedgerJob> jobs;  // running, or named by an episode
  std::set<std::string> window;           // the jobs that have run since the last sample
  std::vector<LedgerPoint> history;

  void job_started(const std::string& id, LedgerJob job);
  void job_ended(const std::string& id, int64_t now);
  // `read_caches` is slow, and is called only when something has changed.
  void observe(const KernelSample& sample, const std::function<CacheSizes()>& read_caches);
  int64_t grown_under_jobs() const;
  LedgerSummary summarise() const;
};

}  // namespace bulkhead::node::inline ledger
