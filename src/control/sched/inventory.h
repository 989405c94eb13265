// What the cluster has, and which job holds what.
#pragma once

#include <array>
#include <bit>
#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "control/sched/amounts.h"
#include "control/sched/pick.h"
#include "model/cluster.h"
#include "model/lists.h"
#include "model/node_protocol.h"
#include "model/tres.h"

namespace bulkhead::control::inline sched {

using NodeIndex = uint32_t;

enum class CpuUse : uint8_t {
  kRuns,
  kYields,     // suspended, and only a job that may preempt it gets its CPUs
  kSuspended,  // by an operator: any job gets its CPUs
};

// A job that has been given nodes.
struct Holding {
  const Job* job = nullptr;
  CpuUse cpu_use = CpuUse::kRuns;
  int64_t slots_per_cpu = kCpuSlots;
  bool exclusive_to_user = false;
  int64_t predicted_seconds = 0;  // 0: none
  UnixTime leaves_at = 0;         // the end of its grace time, once it is preempted
  Amounts licenses;
};

struct Tenant {
  const Holding* holding = nullptr;
  uint32_t share_index = 0;  // in its allocation, and then on in Run::returned
  Amounts held;

  // The job goes on without it, and the node is still clearing up.
  bool is_returned() const { return share_index >= shares_of(*holding->job).size(); }
  const NodeShare& share() const {
    const Job& job = *holding->job;
    return is_returned() ? job.run->returned[share_index - shares_of(job).size()]
                         : shares_of(job)[share_index];
  }
};

struct PartitionStock {
  const Partition* spec = nullptr;
  std::vector<NodeIndex> nodes;  // lightest first
  std::vector<uint64_t> open;    // a bit for each of them that is available and has CPU left
  Tres totals;
  const NodeSpec* largest = nullptr;  // by its CPUs

  // A look at each of its nodes for each waiting job would take too long.
  bool is_large() const { return nodes.size() > 512; }
  // Looks at the open nodes in order, until `look` returns false.
  template <class Look>
  void for_each_open_node(Look look) const {
    for (size_t word = 0; word < open.size(); ++word) {
      for (uint64_t bits = open[word]; bits != 0; bits &= bits - 1) {
        if (!look(nodes[word * 64 + std::countr_zero(bits)])) return;
      }
    }
  }
};

struct NodeStock {
  const NodeSpec* spec = nullptr;
  bool available = false;  // responding and not drained
  Amounts whole;
  Amounts usable;  // less what is withheld
  Amounts free;    // and less what the tenants hold; negative where one has yielded to another
  std::vector<int64_t> cpu_loads;  // in slots
  uint32_t sharers = 0;            // tenants that are suspended or hold parts of CPUs
  std::vector<Tenant> tenants;
  NodeShare withheld;
  std::vector<std::pair<PartitionStock*, uint32_t>> places;  // its position in each partition
  // As its agent last registered them.
  uint32_t abilities = kAllAbilities;
  GpuDistances gpu_distances;
  std::vector<GpuPlace> gpu_places;
};

inline void load_cpus(std::vector<int64_t>& loads, const NodeShare& share, int64_t slots) {
  for (const uint32_t cpu : share.cpus) {
    if (cpu < loads.size()) loads[cpu] += slots;
  }
}

class Inventory {
 public:
  // The configuration must outlive the inventory.
  explicit Inventory(const ClusterConfig& config);
  Inventory(const Inventory&) = delete;
  // After a change to the configuration's partitions, or to its nodes' weights or features.
  void index_partitions();

  const ClusterConfig& config() const { return config_; }
  const std::vector<NodeStock>& nodes() const { return nodes_; }
  const std::map<JobId, Holding>& holdings() const { return holdings_; }
  uint64_t total_cpus() const { return total_cpus_; }
  std::optional<NodeIndex> find_node(const std::string& name) const;
  const PartitionStock* find_partition(std::string_view name) const {
    return find_in(partitions_, name);
  }
  // The known partitions in a list with commas, highest tier first.
  std::vector<const PartitionStock*> find_partitions(std::string_view names) const;

  // The next three are beside one another.
  const std::vector<std::string>& license_names() const { return license_names_; }
  const Amounts& all_licenses() const { return all_licenses_; }
  const Amounts& free_licenses() const { return free_licenses_; }
  Amounts licenses_in(const std::vector<Counted>& list) const;

  // The job must stay where it is until it leaves. What a changed configuration no longer has is
  // passed over.
  Holding& enter(const Job& job);
  void release(JobId job, NodeIndex node);
  // Its shares are about to be released, which a plan counts on already.
  void note_ending(const Job& job);
  void leave(JobId job);
  Holding& holding_of(JobId job) { return holdings_.at(job); }
  // After the job has been suspended or resumed, or around a change to its shares.
  void recount(
      JobId job, const std::function<void()>& change = [] {});
  // No running job is on the CPUs of this one, which yields.
  bool can_resume(const Job& job) const;

  void set_available(NodeIndex node, bool available);
  void take_registration(NodeIndex node, const Register& report);
  void withhold(NodeIndex node, NodeShare withheld);
  // After a change to the counts of its generic resources.
  void restock(NodeIndex node);

  // Grows when a job that did not fit might now.
  uint64_t gains() const { return gains_; }
  // Grows when a job that would not fit an idle cluster might now, or the reverse.
  uint64_t layout_version() const { return layout_version_; }
  void note_new_layout();
  // Grows when the partitions that take a job, or what they make of it, may have changed.
  uint64_t terms_version() const { return terms_version_; }
  void note_new_terms();
  // Counts the shares that have been given back, or are about to be.
  uint64_t releases() const { return releases_; }
  // The nodes of those since there were so many. Nothing if that is too long ago.
  std::optional<std::vector<NodeIndex>> released_since(uint64_t releases) const;

  // Counts looks at nodes. It stands in for a clock when a pass is cut into slices.
  void spend(uint64_t looks) const { effort_ += looks; }
  uint64_t effort() const { return effort_; }

  size_t memory_bytes() const;

 private:
  Amounts room_of(const NodeStock& node, const NodeShare& share, int64_t slots_per_cpu) const;
  void add_tenants(const Holding& holding);
  void remove_tenants(const Job& job);
  void count(NodeStock& node, const Tenant& tenant, int sign);
  static void mark_open(const NodeStock& node);

  const ClusterConfig& config_;
  std::vector<NodeStock> nodes_;
  std::unordered_map<std::string, NodeIndex> node_indexes_;
  std::map<std::string, PartitionStock, std::less<>> partitions_;
  std::map<JobId, Holding> holdings_;
  std::vector<std::string> license_names_;
  Amounts all_licenses_;
  Amounts free_licenses_;
  uint64_t total_cpus_ = 0;
  uint64_t gains_ = 1;
  uint64_t layout_version_ = 1;
  uint64_t terms_version_ = 1;
  uint64_t releases_ = 0;
  std::array<NodeIndex, 256> released_{};  // the latest, as a ring
  mutable uint64_t effort_ = 0;
};

// OverTimeLimit
inline uint32_t over_minutes_of(const Partition& partition, const ClusterConfig& config) {
  return partition.over_minutes.value_or(config.over_minutes);
}

// How much of each of its CPUs such a job takes.
int64_t slots_per_cpu(const Partition& partition, const Resources& request);

}  // namespace bulkhead::control::inline sched
