// A cluster as its configuration describes it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/devices.h"
#include "model/ids.h"
#include "model/launch_settings.h"
#include "model/membership.h"
#include "model/node_life.h"
#include "model/policy.h"
#include "model/resources.h"
#include "model/upkeep.h"

namespace bulkhead::inline model {

struct NodeSpec {
  std::string name;
  uint32_t cpus = 1;
  uint32_t sockets = 1;
  uint32_t cores_per_socket = 1;
  uint32_t threads_per_core = 1;
  uint64_t memory_mb = 1;
  uint64_t system_memory_mb = 0;  // MemSpecLimit: never offered to jobs
  uint32_t weight = 1;
  std::vector<std::string> features;
  std::vector<Counted> gres;
  bool starts_drained = false;  // State=DOWN, DRAIN or FUTURE
  std::string reason;
  uint64_t tmp_disk_mb = 0;
  bool is_future = false;             // State=FUTURE
  std::string host;                   // NodeHostname; empty: its name
  std::string address;                // NodeAddr; empty: its host
  uint32_t port = 0;                  // 0: the cluster's
  std::vector<uint32_t> system_cpus;  // CoreSpecCount or CpuSpecList, in whole cores
  std::string cpu_binding;            // CpuBind, as --cpu-bind spells it
};

inline const std::string& host_of(const NodeSpec& node) {
  return node.host.empty() ? node.name : node.host;
}
inline const std::string& address_of(const NodeSpec& node) {
  return node.address.empty() ? host_of(node) : node.address;
}

// DefMemPerCPU and its kin, for the cluster or for a partition.
struct MemoryPolicy {
  std::optional<uint64_t> default_per_cpu_mb;
  std::optional<uint64_t> default_per_node_mb;  // 0 is all of the node's
  std::optional<uint64_t> max_per_cpu_mb;
  std::optional<uint64_t> max_per_node_mb;
  uint64_t default_per_gpu_mb = 0;    // 0: none
  uint32_t default_cpus_per_gpu = 0;  // likewise
};

enum class PartitionState : uint8_t { kUp, kDown, kDrain, kInactive };

struct Partition {
  std::string name;
  std::vector<std::string> nodes;
  bool is_default = false;
  bool hidden = false;
  bool root_only = false;
  bool exclusive = false;  // whole nodes only
  PartitionState state = PartitionState::kUp;
  uint32_t max_minutes = kNoTimeLimit;
  std::optional<uint32_t> default_minutes;
  uint32_t min_nodes = 0;
  std::optional<uint32_t> max_nodes;
  uint32_t priority_tier = 1;
  MemoryPolicy memory;  // the partition's own; where it is silent, the cluster's applies
  std::vector<std::string> allowed_groups;  // empty: all
  bool host_ipc = false;                    // its jobs share the node's IPC namespace
  uint32_t jobs_per_cpu = 1;                // OverSubscribe=YES:n or FORCE:n
  bool forces_oversubscription = false;     // else only for jobs that ask
  bool exclusive_to_user = false;
  bool least_loaded_first = false;  // LLN
  bool requires_reservation = false;
  bool refuses_root = false;
  uint32_t max_cpus_per_node = 0;           // for all of its jobs together; 0: no limit
  uint32_t job_factor = 1;                  // PriorityJobFactor
  std::optional<PreemptMode> preempt_mode;  // else the cluster's
  uint32_t grace_seconds = 0;
  std::string qos;                            // whose limits apply to every job here
  std::vector<std::string> allowed_accounts;  // empty: all
  std::vector<std::string> denied_accounts;
  std::vector<std::string> allowed_qos;  // empty: all
  std::vector<std::string> denied_qos;
  std::vector<std::string> submit_hosts;  // AllocNodes; empty: all
  std::vector<TresWeight> billing_weights;
  std::string billing_text;              // the weights as they were typed
  std::optional<uint32_t> over_minutes;  // OverTimeLimit; else the cluster's
  uint32_t max_cpus_per_socket = 0;      // for all of its jobs together; 0: no limit
  std::string cpu_binding;               // CpuBind, as --cpu-bind spells it
};

enum class GuardMode : uint8_t { kKill, kWarn, kOff };

// How nodes fence their jobs in.
struct ContainmentPolicy {
  bool constrain_memory = true;
  bool constrain_swap = true;
  bool constrain_cpus = true;
  double allowed_ram_percent = 100;  // of the job's memory
  double allowed_swap_percent = 0;
  double max_ram_percent = 100;  // of the node's memory
  double max_swap_percent = 100;
  uint64_t min_ram_mb = 30;
  uint32_t virtual_size_percent = 0;  // VSizeFactor; 0 is off
  uint32_t processes_per_cpu = 4096;
  bool allow_host_ipc = true;  // whether a job may opt out of its own IPC namespace
  bool private_tmp = false;
  bool user_namespaces = false;  // for a cluster without root
  uint32_t kill_wait_seconds = 30;
  uint32_t unkillable_seconds = 60;
  std::vector<uint32_t> unpropagated_limits;  // RLIMIT_*
  GuardMode guard = GuardMode::kKill;
  uint32_t guard_seconds = 5;          // of stall before the guard acts
  std::optional<uint64_t> reserve_mb;  // the margin above the system's measured use
  double lost_memory_drain_percent = 5;
};

// Which of a node's CPUs jobs and tasks get, where they do not say.
struct BindingPolicy {
  std::optional<bool> has_affinity;  // whether TaskPlugin names it; none: there is no such line
  std::string cpu_binding;           // TaskPluginParam, as --cpu-bind spells it
  std::string fallback;              // its autobind=
  bool is_verbose = false;
  bool fills_sockets = false;       // CR_CORE_DEFAULT_DIST_BLOCK
  bool stays_near_gpus = false;     // ENFORCE_BINDING_GRES
  bool jobs_may_spare = false;      // AllowSpecResourcesUsage
  bool spares_first_cores = false;  // spec_cores_first
};

struct Setting {
  std::string key;
  std::string value;
  bool is_of_cgroups = false;  // its place is cgroup.conf
  bool is_implied = false;     // no line of a file is needed for it
};

struct ClusterConfig {
  std::string name = "bulkhead";
  std::vector<NodeSpec> nodes;
  std::vector<Partition> partitions;
  std::vector<Counted> licenses;
  std::vector<std::string> gres_types;
  MemoryPolicy memory;
  bool reserves_memory = true;  // false where SelectTypeParameters leaves memory out
  bool whole_cores = false;     // CR_Core: the threads of a core go to one job
  bool whole_sockets = false;   // CR_Socket
  bool one_task_per_core = false;
  bool least_loaded_first = false;  // CR_LLN
  bool packs_nodes = false;         // CR_Pack_Nodes
  bool enforces_partition_limits = false;
  bool enforces_limits_of_every_partition = false;  // EnforcePartLimits=ALL
  bool requeue_by_default = true;
  bool kill_invalid_dependents = false;
  bool kill_on_bad_exit = false;
  uint32_t task_wait_seconds = 0;  // WaitTime
  bool uses_interactive_step = false;
  std::string interactive_step_options = "--interactive --preserve-env --pty $SHELL";
  JobId first_job_id = 1;
  uint32_t max_job_count = 1'000'000;
  uint32_t max_array_size = 1'000'001;
  uint32_t min_job_age_seconds = 300;
  bool holds_after_prolog_failure = true;
  uint32_t over_minutes = 0;                      // OverTimeLimit
  uint32_t most_requeues = 5;                     // MaxBatchRequeue
  uint32_t requeue_seconds = 5;                   // before a requeued job may start again
  bool preempts_with_user_signal = false;         // send_user_signal
  bool users_delete_reservations = false;         // user_resv_delete
  std::vector<uint32_t> requeue_exit_codes;       // RequeueExit
  std::vector<uint32_t> requeue_hold_exit_codes;  // RequeueExitHold
  Enforcement enforcement;
  PrivateData private_data;
  PriorityPolicy priority;
  BackfillPolicy backfill;
  PreemptPolicy preemption;
  ContainmentPolicy containment;
  BindingPolicy binding;
  SiteScripts scripts;
  Upkeep upkeep;
  Membership membership;
  NodeLife node_life;
  DeviceSettings devices;
  std::string default_mpi;        // MpiDefault; empty: whichever the program asks for
  std::vector<Setting> settings;  // the values in force, for "scontrol show config"
};

// The partition's maxima, or the cluster's if it has none.
inline const MemoryPolicy& memory_limits(const Partition& partition, const ClusterConfig& config) {
  const MemoryPolicy& own = partition.memory;
  return own.max_per_cpu_mb || own.max_per_node_mb ? own : config.memory;
}

// Empty if there is none.
inline std::string default_partition_of(const ClusterConfig& config) {
  for (const Partition& partition : config.partitions) {
    if (partition.is_default) return partition.name;
  }
  return {};
}

}  // namespace bulkhead::inline model
