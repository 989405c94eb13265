#include "front/manage/check.h"

#include <cstdio>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "config/load.h"
#include "front/console/console.h"
#include "front/manage/site.h"

namespace bulkhead::front::inline manage {
namespace {

const char* support_name(KeySupport support) {
  if (support == KeySupport::kHonoured) return "honoured";
  return support == KeySupport::kNotNeeded ? "not needed" : "unsupported";
}

void print_line(const std::string& text) { puts(printable(text).c_str()); }

void print_json(const LoadedConfig& config) {
  using Json = nlohmann::ordered_json;
  const ClusterTotals totals = totals_of(config.cluster);
  Json keys = Json::array();
  for (const KeyUse& use : config.keys) {
    keys.push_back({{"key", use.key},
                    {"place", use.place},
                    {"support", support_name(use.support)},
                    {"reason", use.reason},
                    {"restricts_access", use.restricts_access}});
  }
  const Json report = {
      {"cluster", config.cluster.name},
      {"nodes", config.cluster.nodes.size()},
      {"cpus", totals.cpus},
      {"memory_mb", totals.memory_mb},
      {"partitions", config.cluster.partitions.size()},
      {"default_partition", totals.default_partition ? Json(*totals.default_partition) : Json()},
      {"startable", check_startable(config, {}).has_value()},
      {"keys", keys},
  };
  // A file need not be UTF-8, and JSON must be.
  puts(report.dump(2, ' ', true, Json::error_handler_t::replace).c_str());
}

void print_keys(const LoadedConfig& config, KeySupport support) {
  bool first = true;
  for (const KeyUse& use : config.keys) {
    if (use.support != support) continue;
    if (std::exchange(first, false)) printf("\nKeys %s:\n", support_name(support));
    print_line(
        format("  {:<30} {}{}{}", use.key, use.place, use.reason.empty() ? "" : ": ", use.reason));
  }
}

void print_text(const LoadedConfig& config) {
  const ClusterConfig& cluster = config.cluster;
  const ClusterTotals totals = totals_of(cluster);
  print_line(format("Cluster     {}", cluster.name));
  print_line(format("Nodes       {} ({} CPUs, {} MB)", cluster.nodes.size(), totals.cpus,
                    totals.memory_mb));
  print_line(format("Partitions  {} (default: {})", cluster.partitions.size(),
                    totals.default_partition.value_or("none")));
  for (const KeySupport support :
       {KeySupport::kHonoured, KeySupport::kNotNeeded, KeySupport::kUnsupported}) {
    print_keys(config, support);
  }
  if (const auto startable = check_startable(config, {}); !startable)
    printf("\nIt would not start as it is: %s\n", printable(startable.error().message).c_str());
}

}  // namespace

Result<int> run_check(const std::string& path, bool json) {
  BH_LET(const LoadedConfig config, load_config(path));
  if (config.is_blank)
    return fail("{} is empty, or has only comments; it needs at least a NodeName line", path);
  (json ? print_json : print_text)(config);
  return fflush(stdout) == 0 ? 0 : 1;
}

}  // namespace bulkhead::front::inline manage
