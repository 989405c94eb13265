#include <map>

#include "base/clock.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/hostlist.h"
#include "cli/console.h"
#include "cli/control/records.h"
#include "cli/control/verbs.h"
#include "cli/listing/node_groups.h"
#include "cli/listing/queries.h"
#include "cli/listing/selection.h"

namespace bulkhead {
namespace {

RecordStyle style_of(const VerbCall& call) {
  return {.one_line = call.line.has("oneliner"), .details = call.line.has("details")};
}

// Slurm prints this on standard output.
Failure not_found(std::string_view kind, const std::string& name) {
  print(format("{} {} not found\n", kind, printable(name)));
  return already_reported();
}

Result<> show_jobs(const VerbCall& call, const std::string& ids) {
  ListJobs listing{.with_recently_ended = true};
  BH_LET(listing.filter.jobs, parse_job_selectors(ids));
  BH_LET(const JobPage queue, fetch_queue(call.session, listing));
  if (queue.jobs.empty() && ids.empty()) print("No jobs in the system\n");
  const RowContext context{.cluster = queue.cluster, .now = queue.now};
  for (const JobView& view : queue.jobs) print(job_record({&context, &view}, style_of(call)));
  if (ids.empty() || (!queue.jobs.empty() && queue.unknown.empty())) return {};
  print_bare_error("slurm_load_jobs error: Invalid job id specified");
  return already_reported();
}

Result<> show_nodes(const VerbCall& call, const std::string& hosts) {
  BH_LET(ClusterView cluster, fetch_cluster(call.session));
  sort_cluster_nodes(cluster);
  std::map<std::string_view, const NodeView*> by_name;
  for (const NodeView& node : cluster.nodes) {
    if (hosts.empty()) print(node_record(cluster, node, style_of(call)));
    by_name[node.spec.name] = &node;
  }
  if (hosts.empty()) return {};
  BH_LET(const std::vector<std::string> names, expand_hostlist(hosts));
  Result<> outcome;
  for (const std::string& name : names) {
    if (const auto node = by_name.find(name); node != by_name.end()) {
      print(node_record(cluster, *node->second, style_of(call)));
    } else {
      outcome = not_found("Node", name);
    }
  }
  return outcome;
}

Result<> show_partitions(const VerbCall& call, const std::string& name) {
  BH_LET(const ClusterView cluster, fetch_cluster(call.session));
  bool found = name.empty();
  for (const Partition& partition : cluster.partitions) {
    if (name.empty() ? partition.hidden && !call.line.has("all") : partition.name != name) continue;
    print(partition_record(cluster, partition, style_of(call)));
    found = true;
  }
  if (!found) return not_found("Partition", name);
  return {};
}

Result<> show_licenses(const VerbCall& call, const std::string& name) {
  BH_LET(const ClusterView cluster, fetch_cluster(call.session));
  if (cluster.licenses.empty()) print("No licenses configured in Slurm.\n");
  for (const LicenseView& license : cluster.licenses) {
    if (name.empty() || license.name == name) print(license_record(license, style_of(call)));
  }
  return {};
}

Result<> show_config(const VerbCall& call, const std::string& extra) {
  if (!extra.empty()) return fail("\"show config\" takes no argument, but got \"{}\"", extra);
  BH_LET(ClusterView cluster, fetch_cluster(call.session));
  std::stable_sort(
      cluster.settings.begin(), cluster.settings.end(),
      [](const Setting& a, const Setting& b) { return to_lower(a.key) < to_lower(b.key); });
  print(format("Configuration data as of {}\n", time_cell(unix_now(), "").text));
  for (const auto& [key, value] : cluster.settings) {
    print(printable(format("{:<23} = {}", key, value)) + '\n');
  }
  return {};
}

Result<> show_hostnames(const VerbCall& /*call*/, const std::string& hosts) {
  std::optional<std::string> text = hosts;
  if (hosts.empty()) text = get_variable("SLURM_JOB_NODELIST");
  if (!text) text = get_variable("SLURM_NODELIST");
  if (!text) return fail("host list is empty");
  BH_LET(const std::vector<std::string> names, expand_hostlist(*text));
  for (const std::string& name : names) print(printable(name) + '\n');
  return {};
}

// An absolute path names a file of host names.
template <bool sorted>
Result<> show_hostlist(const VerbCall& /*call*/, const std::string& hosts) {
  if (hosts.empty()) return fail("host list is empty");
  std::string text = hosts;
  if (hosts.starts_with('/')) {
    BH_LET(const std::string content, read_file(hosts));
    const std::vector<std::string_view> words = split_words(content);
    text = join({words.begin(), words.end()}, ",");
  }
  BH_LET(std::vector<std::string> names, expand_hostlist(text));
  if (sorted) sort_hosts(names);
  print(printable(fold_hostlist(names)) + '\n');
  return {};
}

struct Entity {
  std::string_view name;
  size_t shortest;
  Result<> (*show)(const VerbCall&, const std::string& argument);
};

constexpr Entity kEntities[] = {
    {"config", 1, show_config},
    {"hostlist", 5, show_hostlist<false>},
    {"hostlistsorted", 9, show_hostlist<true>},
    {"hostnames", 5, show_hostnames},
    {"jobid", 1, show_jobs},
    {"jobs", 4, show_jobs},
    {"licenses", 1, show_licenses},
    {"nodename", 1, show_nodes},
    {"nodes", 5, show_nodes},
    {"partitionname", 1, show_partitions},
    {"partitions", 10, show_partitions},
};

}  // namespace

Result<> scontrol_show(const VerbCall& call) {
  if (call.words.empty()) return fail("too few arguments for keyword:show");
  // Both "job 12" and "job=12".
  const std::string& first = call.words.front();
  const std::string name = first.substr(0, first.find('='));
  const bool has_value = name.size() < first.size();
  if (call.words.size() > (has_value ? 1U : 2U)) return fail("too many arguments for keyword:show");
  std::string argument = call.words.size() == 2 ? call.words[1] : "";
  if (has_value) argument = first.substr(name.size() + 1);
  for (const Entity& entity : kEntities) {
    if (abbreviates(name, entity.name, entity.shortest)) return entity.show(call, argument);
  }
  return fail("invalid or unsupported entity:{} for keyword:show", name);
}

}  // namespace bulkhead
