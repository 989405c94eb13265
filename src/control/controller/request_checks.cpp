#include "control/controller/request_checks.h"

#include <algorithm>

#include "base/result.h"
#include "base/units.h"
#include "control/sched/components.h"
#include "model/gpu_request.h"
#include "model/lists.h"

namespace bulkhead::control::inline controller {
namespace {

constexpr const char* kParameterTooLong =
    "Pathname of a file, directory or other parameter too long";
constexpr size_t kLongestLabel = 1024;
constexpr size_t kLongestPath = 4096;
constexpr size_t kLongestAdminComment = 65535;  // monitoring tools keep figures of each node there
constexpr size_t kLongestCommandLine = size_t{1} << 20;
constexpr size_t kMostArguments = 100'000;
// Of the lists that a command makes up, and of the kinds of resource.
constexpr size_t kMostListItems = 256;
constexpr UnixTime kLatestTime = 253'402'300'799;
constexpr size_t kKeptSubmitLine = 16384;

// Sums repeated entries, so that each can be checked and counted alone.
void merge_repeats(std::vector<Counted>& list) {
  std::map<std::pair<std::string, std::string>, uint64_t, std::greater<>> totals;  // typed first
  for (const Counted& item : list) {
    totals[{item.name, item.type}] += std::min(item.count, uint64_t{1} << 48);
  }
  list.clear();
  for (const auto& [kind, count] : totals) list.push_back({kind.first, kind.second, count});
}

// Which GPU a share is of is not known, so the fence would have to let it reach all or none.
Decision<> check_gpu_shares(const DeviceSettings& devices, const Counted& wanted) {
  const auto describes_gpus = [](const GresLine& line) {
    return line.detects || (line.name == "gpu" && !line.files.empty());
  };
  if ((wanted.name != "mps" && wanted.name != "shard") || wanted.count == 0 || !devices.constrain ||
      std::ranges::none_of(devices.lines, describes_gpus))
    return {};
  return refuse(
      kInvalidGres,
      format("a job with '{}' cannot be kept from the GPUs of others; ask for a whole GPU, "
             "or have the site allow it with ConstrainDevices=no in cgroup.conf",
             wanted.name));
}

size_t longest_kind(const Resources& request) {
  size_t longest = 0;
  for (const auto* list : {&request.gres, &request.licenses}) {
    for (const Counted& item : *list)
      longest = std::max(longest, item.name.size() + item.type.size());
  }
  return longest;
}

// An item takes memory even if it is empty.
Decision<> check_list_sizes(const JobSpec& spec) {
  const std::tuple<const char*, size_t, size_t> sizes[] = {
      {"arguments", spec.arguments.size(), kMostArguments},
      {"notes", spec.notes.size(), kMostListItems},
      {"resource limits", spec.process.limits.size(), kMostListItems},
      {"generic resources", spec.resources.gres.size(), kMostListItems},
      {"licenses", spec.resources.licenses.size(), kMostListItems},
      {"choices of a license", spec.resources.license_choices.size(), kMostChoices},
  };
  for (const auto& [what, size, limit] : sizes) {
    if (size <= limit) continue;
    return refuse(kParameterTooLong,
                  format("the job has {} {}, and the limit is {}", size, what, limit));
  }
  return {};
}

Decision<> check_size(const State& state, const PartitionStock& partition,
                      const Resources& request) {
  const std::string& name = partition.spec->name;
  const size_t most_nodes =
      std::min<size_t>(partition.nodes.size(), partition.spec->max_nodes.value_or(UINT32_MAX));
  const uint64_t all_cpus = partition.nodes.empty() ? 0 : partition.totals.at("cpu");
  if (state.config.enforces_partition_limits && least_cpus(request) > all_cpus) {
    return refuse(kTooManyCpus, format("the job needs {} CPUs, and partition {} has {}",
                                       least_cpus(request), name, all_cpus));
  }
  if (least_nodes(request) > most_nodes || least_tasks(request) < partition.spec->min_nodes) {
    return refuse(
        kInvalidNodeCount,
        format("a job in partition {} has {} to {} nodes, and this one asks for {}", name,
               std::max(1U, partition.spec->min_nodes), most_nodes, least_nodes(request)));
  }
  if (request.tasks != 0 && request.tasks < request.min_nodes) {
    return refuse(kInvalidNodeCount, format("{} nodes need as many tasks, and the job has {}",
                                            request.min_nodes, request.tasks));
  }
  return {};
}

}  // namespace

Decision<> check_lengths(JobSpec& spec) {
  BH_TRY(check_list_sizes(spec));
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
      {"preference", spec.resources.preference.size(), kLongestLabel},
      {"reservation", spec.reservation.size(), kLongestLabel},
      {"mail address", spec.mail.user.size(), kLongestLabel},
      {"administrator's comment", spec.admin_comment.size(), kLongestAdminComment},
      {"working directory", spec.work_dir.size(), kLongestPath},
      {"submission directory", spec.submit_dir.size(), kLongestPath},
      {"script's path", spec.command.size(), 2 * kLongestPath},
      {"distribution", spec.launch.distribution.size(), kLongestLabel},
      {"text of --extra, --network and the like", kept_bytes(spec.launch.kept), kMostKeptBytes},
      {"name of a resource or license", longest_kind(spec.resources), kLongestLabel},
      {"input file", spec.streams.input.size(), kLongestPath},
      {"output file", spec.streams.output.size(), kLongestPath},
      {"error file", spec.streams.error.size(), kLongestPath},
      {"script's argument list", command_line, kLongestCommandLine},
  };
  for (const auto& [what, length, limit] : lengths) {
    if (length <= limit) continue;
    return refuse(kParameterTooLong,
                  format("the {} has {} bytes, and the limit is {}", what, length, limit));
  }
  if (std::min(spec.begin_time, spec.deadline) < 0 ||
      std::max(spec.begin_time, spec.deadline) > kLatestTime) {
    return refuse(kInvalidTime, "--begin and --deadline must lie before the year 10000");
  }
  for (std::string* line : {&spec.submit_line, &spec.quoted_submit_line})
    line->resize(std::min(line->size(), kKeptSubmitLine));
  for (std::string& note : spec.notes) note.resize(std::min(note.size(), kLongestLabel));
  return {};
}

Decision<> check_nodes_exist(const State& state, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (state.inventory.find_node(name)) continue;
    return refuse(kInvalidNodeName, format("there is no node '{}'", name));
  }
  return {};
}

Decision<> check_names(const State& state, Resources& request) {
  const ClusterConfig& config = state.config;
  merge_repeats(request.gres);
  merge_repeats(request.licenses);
  for (const Counted& wanted : request.gres) {
    BH_TRY(check_gpu_shares(config.devices, wanted));
    const auto offers = [&](const NodeSpec& node) {
      return std::ranges::count(node.gres, wanted.name, &Counted::name) > 0;
    };
    if (holds(config.gres_types, wanted.name) || std::ranges::any_of(config.nodes, offers))
      continue;
    return refuse(kInvalidGres, format("this cluster has no resource '{}'", wanted.name));
  }
  // job_submit.lua may have given the job other licenses.
  std::vector<Counted>& choices = request.license_choices;
  if (request.licenses.size() != 1 || !holds(choices, request.licenses.front())) choices.clear();
  for (const Counted& wanted : choices.empty() ? request.licenses : choices) {
    uint64_t total = 0;
    for (const Counted& license : config.licenses)
      total += license.name == wanted.name ? license.count : 0;
    if (total > 0 && wanted.count <= total) continue;
    return refuse(kInvalidLicenses,
                  format("this cluster has {} of the license '{}'", total, wanted.name));
  }
  for (const std::string* text : {&request.constraint, &request.preference}) {
    if (!Constraint::parse(*text))
      return refuse(kInvalidFeature, format("cannot read the constraint '{}'", *text));
    for (const std::string_view feature : features_in(*text)) {
      const auto has_it = [&](const NodeSpec& node) { return holds(node.features, feature); };
      if (std::ranges::any_of(config.nodes, has_it)) continue;
      return refuse(kInvalidFeature, format("no node has the feature '{}'", feature));
    }
  }
  for (auto* names : {&request.required_nodes, &request.excluded_nodes}) {
    sort_without_repeats(*names);
    BH_TRY(check_nodes_exist(state, *names));
  }
  return {};
}

Decision<> check_room_together(const State& state, const std::vector<const JobSpec*>& components) {
  if (fit_together_ever(state.site, components)) return {};
  return refuse(kNoSuchNodes, "there are too few nodes to give each component its own");
}

tl::unexpected<Refusal> explain_misfit(const State& state, const PartitionStock& partition,
                                       const JobSpec& spec) {
  const Resources& request = spec.resources;
  const std::string& name = partition.spec->name;
  if (const Decision<> sized = check_size(state, partition, request); !sized)
    return tl::unexpected(sized.error());
  uint32_t cpus = 0;
  uint64_t memory = 0;
  for (const NodeIndex index : partition.nodes) {
    const NodeSpec& node = state.config.nodes[index];
    cpus = std::max(cpus, node.cpus);
    memory = std::max(memory, node.memory_mb - std::min(node.memory_mb, node.system_memory_mb));
  }
  if (const uint64_t most =
          memory_limits(*partition.spec, state.config).max_per_node_mb.value_or(0))
    memory = std::min(memory, most);
  const auto lacks_cpus = [&] {
    return refuse(
        kNoSuchNodes,
        format("CPU count can not be satisfied: the job needs {}, and partition {} has {} "
               "node(s) of up to {} CPUs",
               least_cpus(request), name, partition.nodes.size(), cpus));
  };
  JobSpec lesser = spec;
  Resources& trial = lesser.resources;
  const auto fits = [&] { return fits_ever(state.inventory, partition, lesser); };
  trial.stays_near_gpus.reset();
  if (request.stays_near_gpus == true && fits()) {
    return refuse(kNoSuchNodes,
                  format("no node in partition {} has these CPUs and GPUs in the same sockets; "
                         "--gres-flags=disable-binding allows others",
                         name));
  }
  trial.spared_cores.reset();
  trial.spared_threads = 0;
  if ((request.spared_cores || request.spared_threads != 0) && fits()) {
    return refuse(kNoSuchNodes,
                  format("--core-spec or --thread-spec leaves the job too few CPUs on "
                         "the nodes of partition {}",
                         name));
  }
  trial.memory_per_cpu_mb = trial.memory_per_node_mb = std::nullopt;
  trial.memory_per_gpu_mb = 0;
  if (fits()) {
    return refuse(kNoSuchNodes, format("Memory specification can not be satisfied: the largest "
                                       "node in partition {} offers {} MB",
                                       name, memory));
  }
  trial.cpus_per_gpu = 0;
  if (fits()) return lacks_cpus();
  trial.gres.clear();
  if (fits()) {
    if (GpuNeed(request).varies()) {
      return refuse(kNoSuchNodes, format("the nodes of partition {} cannot give {} in all", name,
                                         to_string(least_gres(request))));
    }
    return refuse(kNoSuchNodes,
                  format("no suitable node in partition {} has {}", name, to_string(request.gres)));
  }
  trial.constraint.clear();
  trial.required_nodes.clear();
  trial.excluded_nodes.clear();
  if (fits()) {
    return refuse(kNoSuchNodes, format("too few nodes in partition {} meet --constraint, "
                                       "--nodelist and --exclude",
                                       name));
  }
  trial.tmp_disk_mb = 0;
  if (fits()) return refuse(kNoSuchNodes, "Temporary disk specification can not be satisfied");
  trial.sockets_per_node = trial.cores_per_socket = trial.threads_per_core = 0;
  trial.tasks_per_core = trial.tasks_per_socket = 0;
  trial.contiguous = false;
  if (fits())
    return refuse(kNoSuchNodes, format("too few nodes in partition {} have the sockets, cores, "
                                       "threads or neighbours that the job asks for",
                                       name));
  return lacks_cpus();
}

}  // namespace bulkhead::control::inline controller
