// What the cluster has, and how much of it is taken.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/cluster.h"

namespace bulkhead {

using NodeIndex = uint32_t;

struct NodeStock {
  const NodeSpec* spec = nullptr;
  bool available = false;             // responding and not drained
  std::vector<uint16_t> cpu_holders;  // more than one only if a job's CPU is also withheld
  uint32_t allocated_cpus = 0;
  uint64_t allocated_memory_mb = 0;
  std::vector<uint64_t> allocated_gres;  // beside spec->gres
  std::vector<uint32_t> allocated_gpus;
  NodeShare withheld;  // counted among the holders, gres and GPUs, but not as CPUs or memory in use
};

struct PartitionStock {
  const Partition* spec = nullptr;
  std::vector<NodeIndex> nodes;  // lightest first
};

struct LicenseStock {
  uint64_t total = 0;
  uint64_t used = 0;
};

class Inventory {
 public:
  // The configuration must outlive the inventory.
  explicit Inventory(const ClusterConfig& config);

  const ClusterConfig& config() const { return config_; }
  const std::vector<NodeStock>& nodes() const { return nodes_; }
  const std::map<std::string, LicenseStock>& licenses() const { return licenses_; }
  std::optional<NodeIndex> find_node(const std::string& name) const;
  // The known partitions in a list with commas, highest tier first.
  std::vector<const PartitionStock*> find_partitions(std::string_view names) const;
  bool has_free(const std::vector<Counted>& licenses) const;

  // These pass over what a changed configuration no longer has.
  void take(const NodeShare& share) { count(share, 1); }
  void give_back(const NodeShare& share) { count(share, -1); }
  void take(const std::vector<Counted>& licenses) { count(licenses, 1); }
  void give_back(const std::vector<Counted>& licenses) { count(licenses, -1); }

  void set_available(NodeIndex node, bool available) { nodes_[node].available = available; }
  void withhold(NodeIndex node, NodeShare withheld);

 private:
  void count(const NodeShare& share, int sign);
  static uint32_t count_devices(NodeStock& node, const NodeShare& share, int sign);
  void count(const std::vector<Counted>& licenses, int sign);

  const ClusterConfig& config_;
  std::vector<NodeStock> nodes_;
  std::map<std::string, NodeIndex> node_indexes_;
  std::map<std::string, PartitionStock, std::less<>> partitions_;
  std::map<std::string, LicenseStock> licenses_;
};

}  // namespace bulkhead
