// What the plugin keeps of one job on one node, for `bulkhead report`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/leftover.h"
#include "base/result.h"
#include "slurm_plugin/settings.h"

namespace bulkhead::slurm_plugin {

struct StepRecord {
  std::string step;
  int64_t seconds = 0;
  std::optional<uint64_t> max_rss_bytes;
  std::optional<uint64_t> cache_bytes;
  std::optional<uint64_t> cpu_us;
  std::string cause;
  std::string explanation;
};

struct PluginRecord {
  uint32_t job = 0;
  std::string array_task;  // "12_3"
  std::string name;
  uint32_t uid = 0;
  std::string node;
  std::string mode;
  int64_t start_time = 0;
  int64_t end_time = 0;
  std::string cause;  // of the first kill for memory, or of the loss of a slurmstepd
  std::string explanation;
  std::optional<uint64_t> memory_limit_bytes;
  std::optional<uint64_t> max_rss_bytes;
  std::optional<uint64_t> cache_bytes;
  uint64_t step_count = 0;
  std::vector<StepRecord> steps;  // the first ones, and more of those that have a cause
  std::vector<Leftover> leftovers;
  std::vector<std::string> guarantees;
  std::vector<std::string> warnings;
};

// It is root's, and the job's owner may read it. Records older than the site wants are removed.
Result<> save_record(const PluginSettings& settings, const PluginRecord& record);
// One for each node and each run of "12" or "12_3", oldest first. Empty if there is none.
Result<std::vector<PluginRecord>> find_records(const std::string& directory,
                                               const std::string& job);

std::string records_as_json(const std::vector<PluginRecord>& records);
std::string describe_record(const PluginRecord& record);
// "shm_segments: 10 (40 MB), processes: 1 (sleep)"
std::string describe_leftovers(const std::vector<Leftover>& leftovers);

}  // namespace bulkhead::slurm_plugin
