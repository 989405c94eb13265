#include <algorithm>
#include <map>
#include <span>

#include "base/hostlist.h"
#include "base/text.h"
#include "config/binding_keys.h"
#include "config/draft.h"
#include "config/values.h"
#include "model/lists.h"

namespace bulkhead::inline config {
namespace {

constexpr uint64_t kMostCpus = 65'535;

// Names of nodes and node sets, and the positions in cluster.nodes that they stand for.
using Members = std::vector<size_t>;
using Directory = std::map<std::string, Members>;

// CPUs may count sockets, cores or threads. As in Slurm, any other number is replaced.
Result<NodeSpec> settle_topology(const NodeLine& line, Draft& draft) {
  NodeSpec spec = line.spec;
  const uint64_t per_socket = uint64_t{spec.cores_per_socket} * spec.threads_per_core;
  uint64_t sockets = std::max<uint64_t>(line.cpus.value_or(0) / per_socket, line.boards);
  if (line.sockets) sockets = *line.sockets;
  if (line.sockets_per_board) sockets = uint64_t{line.boards} * *line.sockets_per_board;
  const uint64_t threads = sockets * per_socket;
  if (threads > kMostCpus) return fail("{}: a node has at most {} CPUs", line.place, kMostCpus);
  spec.sockets = sockets;
  spec.cpus = line.cpus.value_or(threads);
  if (spec.cpus != threads && spec.cpus != sockets &&
      spec.cpus != sockets * spec.cores_per_socket) {
    record_key_use(draft,
                   {"CPUs", line.place, KeySupport::kUnsupported,
                    format("{} is not the number of sockets, cores or threads, so {} is used",
                           spec.cpus, threads)});
    spec.cpus = threads;
  }
  BH_TRY(settle_system_cpus(line, draft.cluster.binding, spec));
  if (spec.system_memory_mb >= spec.memory_mb) {
    return fail("{}: RealMemory={} less MemSpecLimit={} leaves no memory for jobs", line.place,
                spec.memory_mb, spec.system_memory_mb);
  }
  return spec;
}

// Node names become parts of file names.
bool is_host_name(std::string_view name) {
  const auto fits = [](unsigned char c) {
    return isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  };
  return std::all_of(name.begin(), name.end(), fits) && name[0] != '.' && !is_one_of(name, "all");
}

// One entry for each of `count` nodes, which are empty if the list is.
Result<std::vector<std::string>> one_for_each(std::string_view key, const std::string& list,
                                              size_t count) {
  BH_LET(std::vector<std::string> entries, expand_hostlist(list));
  if (entries.size() <= 1) return std::vector(count, entries.empty() ? "" : entries.front());
  if (entries.size() < count)
    return fail("{} has {} entries for {} nodes", key, entries.size(), count);
  return entries;
}

Result<> locate_nodes(const NodeLine& line, std::span<NodeSpec> nodes) {
  const bool is_bare_range =
      line.ports.find('-') != line.ports.npos && !line.ports.starts_with('[');
  BH_LET(const auto hosts, one_for_each("NodeHostname", line.hosts, nodes.size()));
  BH_LET(const auto addresses, one_for_each("NodeAddr", line.addresses, nodes.size()));
  BH_LET(const auto ports,
         one_for_each("Port", is_bare_range ? "[" + line.ports + "]" : line.ports, nodes.size()));
  for (size_t i = 0; i < nodes.size(); ++i) {
    const auto port = parse_number<uint16_t>(ports[i].empty() ? "0" : ports[i]);
    if (!port) return fail("Port={}: expected numbers up to {}", line.ports, UINT16_MAX);
    nodes[i].host = hosts[i];
    nodes[i].address = addresses[i];
    nodes[i].port = *port;
  }
  return {};
}

Result<> add_nodes(const NodeLine& line, Draft& draft, Directory& directory) {
  ClusterConfig& cluster = draft.cluster;
  BH_LET(NodeSpec spec, settle_topology(line, draft));
  const auto names = expand_hostlist(line.names);
  if (!names) return fail("{}: {}", line.place, names.error().message);
  if (cluster.nodes.size() + names->size() > kMostHosts) {
    return fail("{}: a cluster has at most {} nodes", line.place, kMostHosts);
  }
  for (const std::string& name : *names) {
    if (!is_host_name(name))
      return fail("{}: \"{}\" cannot be the name of a node", line.place, name);
    if (!directory.emplace(name, Members{cluster.nodes.size()}).second) {
      return fail("{}: the node {} is defined twice", line.place, name);
    }
    spec.name = name;
    cluster.nodes.push_back(spec);
  }
  const Result<> located = locate_nodes(line, std::span(cluster.nodes).last(names->size()));
  if (!located) return fail("{}: {}", line.place, located.error().message);
  for (const Counted& gres : spec.gres) {
    if (!holds(cluster.gres_types, gres.name)) cluster.gres_types.push_back(gres.name);
  }
  return {};
}

Result<Members> find_members(std::string_view list, const std::string& place,
                             const Directory& directory) {
  const auto names = expand_hostlist(is_one_of(list, "all") ? "ALL" : list);
  if (!names) return fail("{}: {}", place, names.error().message);
  Members members;
  for (const std::string& name : *names) {
    const auto found = directory.find(name);
    if (found == directory.end()) {
      return fail("{}: no NodeName or NodeSet line defines \"{}\"", place, name);
    }
    members.insert(members.end(), found->second.begin(), found->second.end());
  }
  sort_without_repeats(members);
  return members;
}

Result<> add_node_set(const NodeSetLine& set, const std::vector<NodeSpec>& nodes,
                      Directory& directory) {
  BH_LET(Members members, find_members(set.members, set.place, directory));
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (holds(nodes[i].features, set.feature)) members.push_back(i);
  }
  if (directory.emplace(set.name, std::move(members)).second) return {};
  return fail("{}: {} is already the name of a node or a node set", set.place, set.name);
}

Result<> add_partition(const PartitionLine& line, Draft& draft, const Directory& directory) {
  ClusterConfig& cluster = draft.cluster;
  Partition partition = line.partition;
  BH_LET(const Members members, find_members(line.members, line.place, directory));
  for (const size_t member : members) partition.nodes.push_back(cluster.nodes[member].name);
  partition.exclusive |= draft.whole_nodes;
  partition.refuses_root = line.refuses_root.value_or(draft.refuses_root);
  if (partition.default_minutes > partition.max_minutes) partition.default_minutes.reset();
  for (Partition& earlier : cluster.partitions) {
    if (earlier.name == partition.name) {
      return fail("{}: the partition {} is defined twice", line.place, partition.name);
    }
    if (partition.is_default) earlier.is_default = false;
  }
  cluster.partitions.push_back(std::move(partition));
  return {};
}

void apply_memory_rules(Draft& draft) {
  ClusterConfig& cluster = draft.cluster;
  cluster.reserves_memory = draft.selects_memory.value_or(true);
  if (!draft.selects_memory) cluster.whole_cores = !draft.whole_nodes;
  if (draft.selects_memory.value_or(!draft.whole_nodes) && !draft.forgoes_default_memory &&
      !cluster.memory.default_per_cpu_mb && !cluster.memory.default_per_node_mb) {
    cluster.memory.default_per_node_mb = 0;
  }
  ContainmentPolicy& policy = cluster.containment;
  policy.constrain_memory =
      draft.constrain_ram.value_or(cluster.reserves_memory || draft.over_memory_kill);
  policy.constrain_swap = draft.constrain_swap.value_or(policy.constrain_memory);
}

void settle_controllers(Draft& draft) {
  std::vector<ControllerHost>& controllers = draft.cluster.membership.controllers;
  if (controllers.empty() && !draft.primary.name.empty()) {
    controllers.push_back(draft.primary);
    if (!draft.backup.name.empty()) controllers.push_back(draft.backup);
  }
  for (ControllerHost& host : controllers) {
    if (host.address.empty()) host.address = host.name;
  }
}

Result<> settle_completion_path(Upkeep& upkeep) {
  if (!upkeep.completion_path.empty()) return {};
  if (upkeep.completion_sink == CompletionSink::kScript)
    return fail("JobCompType=jobcomp/script needs JobCompLoc, the script's path");
  if (upkeep.completion_sink == CompletionSink::kFile)
    upkeep.completion_path = "/var/log/slurm_jobcomp.log";
  return {};
}

void apply_scheduling_rules(Draft& draft) {
  draft.cluster.backfill.kind =
      draft.backfill_kind.value_or(draft.backfills ? BackfillKind::kByLimit : BackfillKind::kNone);
  PriorityPolicy& priority = draft.cluster.priority;
  const bool has_weights =
      !priority.tres_weights.empty() ||
      (priority.age_weight | priority.fair_share_weight | priority.size_weight |
       priority.partition_weight | priority.qos_weight | priority.association_weight) != 0;
  priority.multifactor = draft.multifactor.value_or(has_weights);
}

}  // namespace

Result<> assemble_cluster(Draft& draft) {
  std::vector<NodeSpec>& nodes = draft.cluster.nodes;
  Directory directory;
  for (const NodeLine& line : draft.nodes) BH_TRY(add_nodes(line, draft, directory));
  Members& all = directory["ALL"];
  for (size_t i = 0; i < nodes.size(); ++i) all.push_back(i);
  for (const NodeSetLine& set : draft.node_sets) BH_TRY(add_node_set(set, nodes, directory));
  for (const NodeLine& line : draft.down_nodes) {
    BH_LET(const Members members, find_members(line.names, line.place, directory));
    for (const size_t member : members) {
      nodes[member].starts_drained = line.spec.starts_drained;
      nodes[member].reason = line.spec.reason;
    }
  }
  for (const PartitionLine& line : draft.partitions) BH_TRY(add_partition(line, draft, directory));
  apply_memory_rules(draft);
  apply_scheduling_rules(draft);
  settle_controllers(draft);
  // Another plugin's location can hold a password, and anyone may show the configuration.
  if (draft.cluster.upkeep.completion_sink == CompletionSink::kNone)
    draft.typed.erase("jobcomploc");
  return settle_completion_path(draft.cluster.upkeep);
}

}  // namespace bulkhead::inline config
