// The words after the plugin's path in plugstack.conf. docs/plugin.md describes them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace bulkhead::slurm_plugin {

// In the module's file, before the release of Slurm whose headers it was built with.
inline constexpr std::string_view kBuiltForMark = "Bulkhead's plugin, built for Slurm ";

// These two hold even if the rest of the line cannot be read.
bool only_warns(const auto& words) {
  return std::ranges::count(words, std::string_view("mode=warn")) > 0;
}

bool fails_on_fault(const auto& words) {
  return std::ranges::count(words, std::string_view("on_fault=fail")) > 0 && !only_warns(words);
}

struct PluginSettings {
  bool acts = true;  // mode=warn: nothing is isolated, killed, freed or drained
  bool guard_watches = true;
  bool guard_kills = true;
  uint32_t guard_seconds = 5;
  bool own_ipc = true;
  bool allow_host_ipc = true;
  uint32_t timeout_seconds = 10;
  uint32_t dead_cgroups = 2000;  // that a busy node puts up with
  uint32_t drain_percent = 5;
  uint32_t keep_days = 30;
  std::string records = "/var/lib/bulkhead-spank";
  std::string run = "/run/bulkhead-spank";
  std::string scontrol;  // empty: look for it

  static Result<PluginSettings> parse(const std::vector<std::string>& words);

  // Holds the watcher's socket while the job is on this node.
  std::string job_directory(uint32_t job) const;
  std::string socket(uint32_t job) const { return job_directory(job) + "/socket"; }
  // Names the job's cgroup, for its neighbours.
  std::string cgroup_note(uint32_t job) const { return job_directory(job) + "/cgroup"; }
  std::vector<uint32_t> jobs_with_directories() const;
};

}  // namespace bulkhead::slurm_plugin
