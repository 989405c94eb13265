// A configuration while it is read: what cannot be settled before the last line.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "config/load.h"

namespace bulkhead::inline config {

// Which keys a line takes. All but the first two are opened by their first key, as NodeName=.
enum class KeyScope : uint8_t {
  kCluster,
  kCgroup,
  kNode,
  kPartition,
  kNodeSet,
  kDownNodes,
  kPowerAction
};

// Of the keys that have a rival, those that a line with its defaults, or a file, has set.
struct RivalUse {
  std::string value;
  std::string place;
};
using RivalUses = std::map<std::string_view, RivalUse>;

// Of a NodeName or DownNodes line.
struct NodeLine {
  std::string place;
  std::string names;
  // Lists, with one for each name or one for all.
  std::string hosts;
  std::string addresses;
  std::string ports;
  NodeSpec spec;
  std::optional<uint32_t> cpus;
  uint32_t boards = 1;
  std::optional<uint32_t> sockets;  // on all boards
  std::optional<uint32_t> sockets_per_board;
  uint32_t system_cores = 0;
  std::vector<uint32_t> system_cpus;
  RivalUses rivals;
};

struct PartitionLine {
  std::string place;
  std::string members;  // nodes and node sets
  Partition partition;
  std::optional<bool> refuses_root;  // else as the cluster does
  RivalUses rivals;
};

struct NodeSetLine {
  std::string place;
  std::string name;
  std::string members;
  std::string feature;
};

// A key's last value, without the parts that are not supported.
struct TypedValue {
  std::string value;
  bool is_needless = false;
};

struct Draft {
  ClusterConfig cluster;
  std::vector<KeyUse> keys;
  std::map<std::string, TypedValue> typed;  // the keys of whole files, in lower case
  std::string directory;                    // of the first file
  std::vector<ConfigCopy> copies;
  RivalUses rivals;  // of the file being read

  // The line being read.
  KeyScope scope = KeyScope::kCluster;
  NodeLine node;
  PartitionLine partition;
  NodeSetLine node_set;

  NodeLine node_defaults;
  PartitionLine partition_defaults;
  std::vector<NodeLine> nodes;
  std::vector<NodeLine> down_nodes;
  std::vector<PartitionLine> partitions;
  std::vector<NodeSetLine> node_sets;

  ControllerHost primary;  // ControlMachine and BackupController, which SlurmctldHost overrides
  ControllerHost backup;
  std::string plugstack = "plugstack.conf";
  bool whole_nodes = false;             // select/linear
  bool forgoes_default_memory = false;  // DefMemPerNode=NONE
  std::optional<bool> selects_memory;   // none: no SelectTypeParameters
  bool over_memory_kill = false;
  std::string listed_tres;
  bool refuses_root = false;
  bool names_tokens = false;  // AuthAltTypes=auth/jwt

  bool backfills = true;  // SchedulerType
  std::optional<BackfillKind> backfill_kind;
  std::optional<bool> multifactor;
  std::optional<bool> constrain_ram;
  std::optional<bool> constrain_swap;
};

// Adds to draft.keys, unless the key is there with the same verdict.
void record_key_use(Draft& draft, KeyUse use);
// Into draft.cluster.devices. The files that it names are on the nodes, so none is looked for.
Result<> read_gres_conf(Draft& draft, const std::string& path);
// Makes the nodes and partitions, and applies the rules that span several keys.
Result<> assemble_cluster(Draft& draft);
// What belongs in ClusterConfig::settings. `path` is that of the first file.
std::vector<Setting> settings_in_force(const Draft& draft, const std::string& path);
// Adds Slurm's keys that `settings` lacks.
void add_plain_settings(std::vector<Setting>& settings, const Draft& draft);

}  // namespace bulkhead::inline config
