#include "controller/admission.h"

#include <algorithm>

#include "base/result.h"
#include "base/text.h"
#include "base/units.h"
#include "sched/constraint.h"
#include "sched/fit.h"

namespace bulkhead {
namespace {

constexpr const char* kNoSuchNodes = "Requested node configuration is not available";
constexpr size_t kLongestLabel = 1024;
constexpr size_t kLongestPath = 4096;
constexpr size_t kLongestCommandLine = size_t{1} << 20;
constexpr size_t kKeptSubmitLine = 16384;

template <class List, class T>
bool holds(const List& list, const T& value) {
  return std::find(list.begin(), list.end(), value) != list.end();
}

Decision<> check_labels(const State& state, JobSpec& spec) {
  if (spec.qos.empty()) spec.qos = "normal";
  if (spec.nice < 0 && !state.is_admin(spec.uid)) {
    return refuse("Access/permission denied", "only an administrator may give a negative --nice",
                  RefusalKind::kDenied);
  }
  if (spec.host_ipc && !state.config.containment.allow_host_ipc) {
    return refuse("Access/permission denied", "this site does not allow --host-ipc",
                  RefusalKind::kDenied);
  }
  if (!state.config.enforcement.qos) return {};
  if (!spec.account.empty() && spec.account != "root") {
    return refuse("Invalid account or account/partition combination specified");
  }
  if (spec.qos != "normal") return refuse("Invalid qos specification");
  return {};
}

// Sums repeated entries, so that each can be checked and counted alone.
void merge_repeats(std::vector<Counted>& list) {
  std::map<std::pair<std::string, std::string>, uint64_t, std::greater<>> totals;  // typed first
  for (const Counted& item : list) {
    totals[{item.name, item.type}] += std::min(item.count, uint64_t{1} << 48);
  }
  list.clear();
  for (const auto& [kind, count] : totals) list.push_back({kind.first, kind.second, count});
}

Decision<> check_names(const State& state, Resources& request) {
  const ClusterConfig& config = state.config;
  const auto any_node = [&](auto has) {
    return std::any_of(config.nodes.begin(), config.nodes.end(), has);
  };
  merge_repeats(request.gres);
  merge_repeats(request.licenses);
  for (const Counted& wanted : request.gres) {
    const auto offers = [&](const NodeSpec& node) {
      return std::any_of(node.gres.begin(), node.gres.end(),
                         [&](const Counted& kind) { return kind.name == wanted.name; });
    };
    if (holds(config.gres_types, wanted.name) || any_node(offers)) continue;
    return refuse("Invalid generic resource (gres) specification",
                  format("this cluster has no resource '{}'", wanted.name));
  }
  for (const Counted& wanted : request.licenses) {
    const auto stock = state.inventory.licenses().find(wanted.name);
    const uint64_t total = stock != state.inventory.licenses().end() ? stock->second.total : 0;
    if (total > 0 && wanted.count <= total) continue;
    return refuse("Invalid license specification",
                  format("this cluster has {} of the license '{}'", total, wanted.name));
  }
  std::string missing;
  const auto is_known = [&](std::string_view feature) {
    if (!any_node([&](const NodeSpec& node) { return holds(node.features, feature); })) {
      missing = format("no node has the feature '{}'", feature);
    }
    return true;
  };
  if (!satisfies(request.constraint, is_known)) {
    missing = "a constraint is features joined by & and |; counts and brackets are not supported";
  }
  if (!missing.empty()) return refuse("Invalid feature specification", missing);
  for (auto* names : {&request.required_nodes, &request.excluded_nodes}) {
    std::sort(names->begin(), names->end());
    names->erase(std::unique(names->begin(), names->end()), names->end());
    for (const std::string& name : *names) {
      if (state.inventory.find_node(name)) continue;
      return refuse("Invalid node name specified", format("there is no node '{}'", name));
    }
  }
  return {};
}

Decision<> check_access(const State& state, const Partition& partition, const JobSpec& spec,
                        const std::vector<std::string>& group_names) {
  if (partition.state == PartitionState::kDrain || partition.state == PartitionState::kInactive) {
    return refuse("Required partition not available (inactive or drain)");
  }
  if (state.is_admin(spec.uid)) return {};
  if (partition.root_only) return denied();
  const auto is_member = [&](const std::string& group) { return holds(group_names, group); };
  const std::vector<std::string>& allowed = partition.allowed_groups;
  if (allowed.empty() || std::any_of(allowed.begin(), allowed.end(), is_member)) return {};
  return refuse("User's group not permitted to use this partition", "", RefusalKind::kDenied);
}

// Leaves in the spec those of its partitions that the user may use.
Decision<std::vector<const PartitionStock*>> choose_partitions(
    const State& state, JobSpec& spec, const std::vector<std::string>& group_names) {
  for (const Partition& partition : state.config.partitions) {
    if (spec.partition.empty() && partition.is_default) spec.partition = partition.name;
  }
  if (spec.partition.empty()) return refuse("No partition specified or system default partition");
  std::vector<std::string> usable;
  Decision<> access;
  for (const std::string_view name : split(spec.partition, ',')) {
    const auto found = state.inventory.find_partitions(name);
    if (found.empty()) {
      return refuse("Invalid partition name specified",
                    format("invalid partition specified: {}", name));
    }
    access = check_access(state, *found.front()->spec, spec, group_names);
    if (access) usable.emplace_back(name);
  }
  if (usable.empty()) return tl::unexpected(access.error());
  spec.partition = join(usable, ",");
  return state.inventory.find_partitions(spec.partition);
}

Decision<> settle_memory(const Partition& partition, const ClusterConfig& config,
                         Resources& request) {
  const MemoryPolicy& own = partition.memory;
  if (request.memory_per_cpu_mb == uint64_t{0}) {
    request.memory_per_node_mb = std::exchange(request.memory_per_cpu_mb, std::nullopt);
  }
  if (!request.memory_per_cpu_mb && !request.memory_per_node_mb) {
    const MemoryPolicy& defaults =
        own.default_per_cpu_mb || own.default_per_node_mb ? own : config.memory;
    request.memory_per_cpu_mb = defaults.default_per_cpu_mb;
    if (!request.memory_per_cpu_mb) request.memory_per_node_mb = defaults.default_per_node_mb;
  }
  const MemoryPolicy& limits = memory_limits(partition, config);
  if (const uint64_t most = limits.max_per_node_mb.value_or(0)) {
    if (request.memory_per_node_mb == uint64_t{0}) request.memory_per_node_mb = most;
    const uint64_t cpus = (least_cpus(request) + least_nodes(request) - 1) / least_nodes(request);
    if (request.memory_per_node_mb.value_or(cpus * request.memory_per_cpu_mb.value_or(0)) > most) {
      return refuse("Memory required by task is not available",
                    format("a job may have {} on a node at most", format_megabytes(most)));
    }
  }
  // As in Slurm, a job that wants more memory than its CPUs may have gets more CPUs.
  if (const uint64_t most = limits.max_per_cpu_mb.value_or(0)) {
    const auto cpus_for = [&](uint64_t memory) {
      return static_cast<uint32_t>(std::min<uint64_t>((memory + most - 1) / most, UINT16_MAX));
    };
    if (request.memory_per_node_mb == uint64_t{0}) request.exclusive = true;
    request.min_cpus_per_node =
        std::max(request.min_cpus_per_node, cpus_for(request.memory_per_node_mb.value_or(0)));
    if (const uint32_t factor = cpus_for(request.memory_per_cpu_mb.value_or(0)); factor > 1) {
      request.cpus_per_task = std::max(1U, request.cpus_per_task) * factor;
      request.memory_per_cpu_mb = (*request.memory_per_cpu_mb + factor - 1) / factor;
    }
  }
  return check_counts(request);
}

tl::unexpected<Refusal> explain_misfit(const State& state, const PartitionStock& partition,
                                       const Resources& request) {
  const std::string& name = partition.spec->name;
  const size_t most_nodes =
      std::min<size_t>(partition.nodes.size(), partition.spec->max_nodes.value_or(UINT32_MAX));
  if (least_nodes(request) > most_nodes || least_tasks(request) < partition.spec->min_nodes) {
    return refuse(
        "Node count specification invalid",
        format("a job in partition {} has {} to {} nodes, and this one asks for {}", name,
               std::max(1U, partition.spec->min_nodes), most_nodes, least_nodes(request)));
  }
  uint32_t cpus = 0;
  uint64_t memory = 0;
  for (const NodeIndex index : partition.nodes) {
    const NodeSpec& node = state.config.nodes[index];
    cpus = std::max(cpus, node.cpus);
    memory = std::max(memory, node.memory_mb - std::min(node.memory_mb, node.system_memory_mb));
  }
  const auto fits = [&](const Resources& trial) {
    return fit(state.inventory, partition, trial, Horizon::kEver).has_value();
  };
  Resources trial = request;
  trial.memory_per_cpu_mb = trial.memory_per_node_mb = std::nullopt;
  if (fits(trial)) {
    return refuse(kNoSuchNodes, format("Memory specification can not be satisfied: the largest "
                                       "node in partition {} offers {} MB",
                                       name, memory));
  }
  trial.gres.clear();
  if (fits(trial)) {
    return refuse(kNoSuchNodes,
                  format("no suitable node in partition {} has {}", name, to_string(request.gres)));
  }
  trial.constraint.clear();
  trial.required_nodes.clear();
  trial.excluded_nodes.clear();
  if (fits(trial)) {
    return refuse(kNoSuchNodes, format("too few nodes in partition {} meet --constraint, "
                                       "--nodelist and --exclude",
                                       name));
  }
  return refuse(kNoSuchNodes,
                format("CPU count can not be satisfied: the job needs {}, and partition {} has {} "
                       "node(s) of up to {} CPUs",
                       least_cpus(request), name, partition.nodes.size(), cpus));
}

}  // namespace

Decision<> check_lengths(JobSpec& spec) {
  size_t command_line = 0;
  for (const std::string& word : spec.arguments) command_line += word.size() + 1;
  const std::tuple<const char*, size_t, size_t> lengths[] = {
      {"job name", spec.name.size(), kLongestLabel},
      {"comment", spec.comment.size(), kLongestPath},
      {"account", spec.account.size(), kLongestLabel},
      {"QOS", spec.qos.size(), kLongestLabel},
      {"wckey", spec.wckey.size(), kLongestLabel},
      {"partition list", spec.partition.size(), kLongestLabel},
      {"constraint", spec.resources.constraint.size(), kLongestLabel},
      {"working directory", spec.work_dir.size(), kLongestPath},
      {"input file", spec.streams.input.size(), kLongestPath},
      {"output file", spec.streams.output.size(), kLongestPath},
      {"error file", spec.streams.error.size(), kLongestPath},
      {"script's argument list", command_line, kLongestCommandLine},
  };
  for (const auto& [what, length, limit] : lengths) {
    if (length <= limit) continue;
    return refuse("Pathname of a file, directory or other parameter too long",
                  format("the {} has {} bytes, and the limit is {}", what, length, limit));
  }
  spec.submit_line.resize(std::min(spec.submit_line.size(), kKeptSubmitLine));
  return {};
}

const MemoryPolicy& memory_limits(const Partition& partition, const ClusterConfig& config) {
  const MemoryPolicy& own = partition.memory;
  return own.max_per_cpu_mb || own.max_per_node_mb ? own : config.memory;
}

Decision<> check_counts(const Resources& request) {
  const uint64_t nodes = std::max(request.min_nodes, request.max_nodes);
  const uint64_t per_node = request.tasks_per_node;
  const uint64_t tasks = std::max<uint64_t>(request.tasks, std::max<uint64_t>(nodes, 1) * per_node);
  const uint64_t cpus = std::max({1U, request.cpus_per_task, request.min_cpus_per_node});
  if (per_node > UINT16_MAX || cpus > UINT16_MAX || tasks > INT32_MAX ||
      std::max(tasks, nodes) * cpus > INT32_MAX) {
    return refuse("More processors requested than permitted");
  }
  if (request.memory_per_cpu_mb && request.memory_per_node_mb) {
    return refuse("--mem and --mem-per-cpu are mutually exclusive");
  }
  if (request.memory_per_cpu_mb.value_or(0) > UINT32_MAX) {
    return refuse("Memory specification can not be satisfied");
  }
  return {};
}

Decision<std::string> admit(const State& state, JobSpec& spec,
                            const std::vector<std::string>& group_names) {
  BH_TRY(check_lengths(spec));
  BH_TRY(check_counts(spec.resources));
  BH_LET(const auto partitions, choose_partitions(state, spec, group_names));
  BH_TRY(check_labels(state, spec));
  BH_TRY(check_names(state, spec.resources));
  const Partition& first = *partitions.front()->spec;
  BH_TRY(settle_memory(first, state.config, spec.resources));
  if (!spec.time_limit_minutes) {
    spec.time_limit_minutes = first.default_minutes.value_or(first.max_minutes);
  }
  if (!spec.requeue) spec.requeue = state.config.requeue_by_default;
  if (!spec.kill_on_invalid_dependency)
    spec.kill_on_invalid_dependency = state.config.kill_invalid_dependents;

  std::optional<uint32_t> longest;
  for (const PartitionStock* partition : partitions) {
    if (!fit(state.inventory, *partition, spec.resources, Horizon::kEver)) continue;
    longest = std::max(longest.value_or(0), partition->spec->max_minutes);
  }
  if (!longest) return explain_misfit(state, *partitions.front(), spec.resources);
  if (*spec.time_limit_minutes <= *longest) return "";
  std::string too_long = format("the time limit is longer than the {} that partition {} allows",
                                format_long_duration(int64_t{*longest} * 60), spec.partition);
  if (!state.config.enforces_partition_limits) return too_long + ", so the job cannot start";
  return refuse("Requested time limit is invalid (missing or exceeds some limit)", too_long);
}

}  // namespace bulkhead
