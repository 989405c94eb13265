#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bulkhead::inline model {

// A generic resource ("gpu:a100:2") or a license ("matlab:3").
struct Counted {
  std::string name;
  std::string type;  // in a request, empty takes any type
  uint64_t count = 1;
  bool operator==(const Counted&) const = default;
};

// The members of a request that its partition may fill in or raise.
struct AdjustableFigures {
  uint32_t cpus_per_task = 0;
  uint32_t min_cpus_per_node = 0;
  uint32_t cpus_per_gpu = 0;
  bool exclusive = false;
  std::optional<uint64_t> memory_per_node_mb;
  std::optional<uint64_t> memory_per_cpu_mb;
  uint64_t memory_per_gpu_mb = 0;
  bool operator==(const AdjustableFigures&) const = default;
};

// What a job asks for. A count of 0 was not given.
struct Resources {
  uint32_t min_nodes = 0;
  uint32_t max_nodes = 0;
  uint32_t tasks = 0;
  uint32_t tasks_per_node = 0;
  uint32_t cpus_per_task = 0;
  uint32_t min_cpus_per_node = 0;
  // The controller fills in the site's default. With neither, no memory is reserved.
  std::optional<uint64_t> memory_per_node_mb;  // 0 is all of the node's
  std::optional<uint64_t> memory_per_cpu_mb;
  std::vector<Counted> gres;  // on each node
  std::vector<Counted> licenses;
  std::string constraint;  // an expression of features: see sched/constraint.h
  std::vector<std::string> required_nodes;
  std::vector<std::string> excluded_nodes;
  bool exclusive = false;
  bool overcommit = false;
  bool oversubscribe = false;      // may share CPUs, where the partition allows it
  bool exclusive_to_user = false;  // shares nodes only with its owner's jobs
  bool contiguous = false;
  bool spread = false;  // as many nodes as it can use
  uint32_t tasks_per_core = 0;
  uint32_t tasks_per_socket = 0;
  uint32_t threads_per_core = 0;  // that it uses; it holds the core's others too
  // The least that a node must have.
  uint32_t sockets_per_node = 0;
  uint32_t cores_per_socket = 0;
  uint64_t tmp_disk_mb = 0;
  std::string preference;  // a constraint that gives way if the job cannot start with it
  // With either, the "gpu" entry of `gres` gives the type, and the least on each node.
  uint32_t gpus = 0;  // on all of its nodes together
  uint32_t gpus_per_task = 0;
  uint32_t tasks_per_gpu = 0;
  uint32_t cpus_per_gpu = 0;
  uint64_t memory_per_gpu_mb = 0;
  // --licenses='a|b'. `licenses` is then the first, or the one that it started with.
  std::vector<Counted> license_choices;
  uint32_t gpus_per_socket = 0;  // the "gpu" entry has it times `sockets_per_node`
  // That entry was asked for as such, beside GPUs for the job, its tasks or its sockets.
  bool names_gpus_per_node = false;
  bool takes_fewest_nodes = false;  // of a range
  // --core-spec and --thread-spec: it takes whole nodes, and leaves so many to the system.
  std::optional<uint32_t> spared_cores;
  uint32_t spared_threads = 0;
  std::optional<bool> stays_near_gpus;       // --gres-flags=enforce-binding or disable-binding
  std::optional<bool> one_task_per_sharing;  // --gres-flags, which is only shown
  std::optional<bool> fills_sockets;         // in turn, by --distribution; else as the site says
  // Set by the controller if a partition has changed any. Another partition starts from these.
  std::optional<AdjustableFigures> before_adjustment;

  bool operator==(const Resources&) const = default;
};

// What a job or a step holds on one node.
struct NodeShare {
  std::string node;
  uint32_t tasks = 0;
  std::vector<uint32_t> cpus;  // in the node's own numbering, from 0
  uint64_t memory_mb = 0;      // 0: none is reserved
  std::vector<Counted> gres;
  std::vector<uint32_t> gpus;
  bool released = false;     // the node has reported the end
  uint32_t unused_cpus = 0;  // of a job's `cpus`: the threads that --threads-per-core leaves idle
  uint32_t spared_cpus = 0;  // beside `cpus`: held and paid for, and left to the system
};

inline uint32_t used_cpus(const NodeShare& share) {
  return share.cpus.size() - std::min<size_t>(share.unused_cpus, share.cpus.size());
}
uint32_t total_cpus(const std::vector<NodeShare>& shares);
uint32_t total_tasks(const std::vector<NodeShare>& shares);
uint64_t total_memory_mb(const std::vector<NodeShare>& shares);
bool all_released(const std::vector<NodeShare>& shares);
std::vector<std::string> node_names(const std::vector<NodeShare>& shares);

// Whether `required_nodes` names more nodes than it must have. Any of them will then do, and no
// other.
inline bool names_a_pool(const Resources& request) {
  const uint32_t least = request.min_nodes != 0 ? request.min_nodes : request.max_nodes;
  return least != 0 && request.required_nodes.size() > least;
}

AdjustableFigures adjustable_figures(const Resources& request);
// Without what a partition has filled in or raised.
Resources as_asked(Resources request);

// The least that a request can be given, for listings of jobs that have not started.
uint32_t least_nodes(const Resources& request);
uint32_t least_tasks(const Resources& request);
uint32_t least_cpus(const Resources& request);

// "gpu:a100:2,widget:1"
std::string to_string(const std::vector<Counted>& list);
// "gpu:a100:2,gres/scratch:4G,widget". A count may end in K, M, G or T, for powers of 1024.
std::optional<std::vector<Counted>> parse_gres_list(std::string_view text);

}  // namespace bulkhead::inline model
