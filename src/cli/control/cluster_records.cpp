#include <set>

#include "base/hostlist.h"
#include "base/version.h"
#include "cli/control/records.h"
#include "cli/listing/node_row.h"

namespace bulkhead {
namespace {

std::string_view yes_no(bool value) { return value ? "YES" : "NO"; }

std::string gpu_tres(const std::vector<Counted>& gres) {
  uint64_t count = 0;
  for (const Counted& item : gres) count += item.name == "gpu" ? item.count : 0;
  return count == 0 ? "" : format(",gres/gpu={}", count);
}

std::string allocated_node_tres(const NodeView& node) {
  if (node.allocated_cpus == 0) return "";
  std::string text = format("cpu={}", node.allocated_cpus);
  if (node.allocated_memory_mb != 0)
    text += ",mem=" + size_cell(node.allocated_memory_mb, 'M').text;
  return text + gpu_tres(node.allocated_gres);
}

std::string partitions_line(const ClusterView& cluster, const NodeView& node) {
  std::vector<std::string> names;
  for (const Partition& partition : cluster.partitions) {
    const auto& nodes = partition.nodes;
    if (std::find(nodes.begin(), nodes.end(), node.spec.name) != nodes.end()) {
      names.push_back(partition.name);
    }
  }
  return names.empty() ? "" : format("Partitions={} ", join(names, ","));
}

std::string reason_line(const NodeView& node) {
  const NodeRecord& record = node.record;
  if (record.reason.empty()) return node.responding ? "" : "Reason=" + node_reason(node);
  return format("Reason={} [{}@{}]", record.reason, cached_user_name(record.reason_uid),
                time_cell(record.reason_time, "Unknown").text);
}

std::string memory_word(std::string_view key, std::optional<uint64_t> per_cpu,
                        std::optional<uint64_t> per_node) {
  if (per_cpu) return format("{}PerCPU={}", key, *per_cpu);
  const uint64_t megabytes = per_node.value_or(0);
  return format("{}PerNode={}", key, megabytes != 0 ? std::to_string(megabytes) : "UNLIMITED");
}

std::string_view state_word(PartitionState state) {
  constexpr std::string_view kNames[] = {"UP", "DOWN", "DRAIN", "INACTIVE"};
  const auto index = static_cast<size_t>(state);
  return index < std::size(kNames) ? kNames[index] : "UNKNOWN";
}

// The partition's nodes, summed into one.
NodeSpec total_of(const ClusterView& cluster, const Partition& partition) {
  const std::set<std::string_view> members(partition.nodes.begin(), partition.nodes.end());
  NodeSpec total{.cpus = 0, .memory_mb = 0};
  for (const NodeView& node : cluster.nodes) {
    if (!members.contains(node.spec.name)) continue;
    total.cpus += node.spec.cpus;
    total.memory_mb += node.spec.memory_mb;
    total.gres.insert(total.gres.end(), node.spec.gres.begin(), node.spec.gres.end());
  }
  return total;
}

}  // namespace

std::string join_record(const std::vector<std::string>& lines, RecordStyle style) {
  std::string text;
  for (const std::string& line : lines) {
    if (line.empty()) continue;
    if (!text.empty()) text += style.one_line ? " " : "\n   ";
    text += printable(line);
  }
  return text + (style.one_line ? "\n" : "\n\n");
}

std::string node_record(const ClusterView& cluster, const NodeView& node, RecordStyle style) {
  const NodeSpec& spec = node.spec;
  const auto as_in_sinfo = [&](std::string_view name) {
    return find_field(node_fields(), name)->get({&cluster, nullptr, {&node}}).text;
  };
  return join_record(
      {format("NodeName={} CoresPerSocket={} ", spec.name, spec.cores_per_socket),
       format("CPUAlloc={0} CPUEfctv={1} CPUTot={1} CPULoad=N/A", node.allocated_cpus, spec.cpus),
       "AvailableFeatures=" + as_in_sinfo("Features"), "ActiveFeatures=" + as_in_sinfo("Features"),
       "Gres=" + as_in_sinfo("Gres"), style.details ? "GresUsed=" + as_in_sinfo("GresUsed") : "",
       format("NodeAddr={0} NodeHostName={0} Version={1}", spec.name, kSlurmVersion),
       format("RealMemory={} AllocMem={} FreeMem=N/A Sockets={} Boards=1", spec.memory_mb,
              node.allocated_memory_mb, spec.sockets),
       spec.system_memory_mb != 0 ? format("MemSpecLimit={}", spec.system_memory_mb) : "",
       format("State={} ThreadsPerCore={} TmpDisk=0 Weight={} Owner=N/A MCS_label=N/A",
              full_node_state(node), spec.threads_per_core, spec.weight),
       partitions_line(cluster, node),
       format("CfgTRES=cpu={0},mem={1},billing={0}{2}", spec.cpus,
              size_cell(spec.memory_mb, 'M').text, gpu_tres(spec.gres)),
       "AllocTRES=" + allocated_node_tres(node), reason_line(node),
       node.withheld_memory_mb != 0 ? format("WithheldMem={}", node.withheld_memory_mb) : ""},
      style);
}

std::string partition_record(const ClusterView& cluster, const Partition& partition,
                             RecordStyle style) {
  const NodeSpec total = total_of(cluster, partition);
  const MemoryPolicy& memory = partition.memory;
  return join_record(
      {"PartitionName=" + partition.name,
       format("AllowGroups={} AllowAccounts=ALL AllowQos=ALL",
              text_or(join(partition.allowed_groups, ","), "ALL")),
       format("AllocNodes=ALL Default={} QoS=N/A", yes_no(partition.is_default)),
       format("DefaultTime={} DisableRootJobs=NO ExclusiveUser=NO GraceTime=0 Hidden={}",
              partition.default_minutes ? long_limit_cell(*partition.default_minutes).text : "NONE",
              yes_no(partition.hidden)),
       format("MaxNodes={} MaxTime={} MinNodes={} LLN=NO MaxCPUsPerNode=UNLIMITED",
              partition.max_nodes ? std::to_string(*partition.max_nodes) : "UNLIMITED",
              long_limit_cell(partition.max_minutes).text, partition.min_nodes),
       "Nodes=" + text_or(fold_hostlist(partition.nodes)),
       format("PriorityJobFactor=1 PriorityTier={} RootOnly={} ReqResv=NO OverSubscribe={}",
              partition.priority_tier, yes_no(partition.root_only),
              partition.exclusive ? "EXCLUSIVE" : "NO"),
       "OverTimeLimit=NONE PreemptMode=OFF",
       format("State={} TotalCPUs={} TotalNodes={} SelectTypeParameters=NONE",
              state_word(partition.state), total.cpus, partition.nodes.size()),
       "JobDefaults=(null)",
       memory_word("DefMem", memory.default_per_cpu_mb, memory.default_per_node_mb) + ' ' +
           memory_word("MaxMem", memory.max_per_cpu_mb, memory.max_per_node_mb),
       format("TRES=cpu={0},mem={1},node={2},billing={0}{3}", total.cpus,
              size_cell(total.memory_mb, 'M').text, partition.nodes.size(), gpu_tres(total.gres))},
      style);
}

std::string license_record(const LicenseView& license, RecordStyle style) {
  return format("LicenseName={}{}Total={} Used={} Free={} Reserved=0 Remote=no\n",
                printable(license.name), style.one_line ? " " : "\n    ", license.total,
                license.used, license.total - std::min(license.used, license.total));
}

}  // namespace bulkhead
