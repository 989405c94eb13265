#include "sched/fit.h"

#include <algorithm>

#include "sched/constraint.h"

namespace bulkhead {
namespace {

template <class List, class T>
bool holds(const List& list, const T& value) {
  return std::find(list.begin(), list.end(), value) != list.end();
}

uint64_t less_or_zero(uint64_t a, uint64_t b) { return a > b ? a - b : 0; }

// One node, as one request sees it.
class NodeOffer {
 public:
  NodeOffer(const NodeStock& node, const Resources& request, Horizon horizon, bool exclusive,
            bool whole_cores)
      : node_(&node), request_(&request), horizon_(horizon), exclusive_(exclusive) {
    const NodeSpec& spec = *node.spec;
    const bool threads_are_cpus =
        spec.cpus == spec.sockets * spec.cores_per_socket * spec.threads_per_core;
    unit_ = whole_cores && threads_are_cpus ? spec.threads_per_core : 1;
    if (is_suitable()) capacity_ = count_capacity();
  }

  const std::string& name() const { return node_->spec->name; }
  uint32_t capacity() const { return capacity_; }

  NodeShare share_for(uint32_t tasks) const {
    NodeShare share{.node = name(), .tasks = tasks, .cpus = free_cpus()};
    if (!exclusive_) share.cpus.resize(round_up(cpus_for(tasks)));
    if (request_->memory_per_cpu_mb) {
      share.memory_mb = std::min(*request_->memory_per_cpu_mb * share.cpus.size(), free_memory());
    } else if (request_->memory_per_node_mb) {
      share.memory_mb = memory_per_node();
    }
    pick_gres(share);
    return share;
  }

 private:
  bool now() const { return horizon_ == Horizon::kNow; }
  uint32_t cpus_per_task() const { return std::max(1U, request_->cpus_per_task); }
  uint32_t round_up(uint32_t cpus) const { return (cpus + unit_ - 1) / unit_ * unit_; }

  uint32_t cpus_for(uint32_t tasks) const {
    return std::max((request_->overcommit ? 1 : tasks) * cpus_per_task(),
                    request_->min_cpus_per_node);
  }

  uint64_t offered_memory() const {
    const uint64_t withheld = horizon_ == Horizon::kEver ? 0 : node_->withheld.memory_mb;
    return less_or_zero(node_->spec->memory_mb, node_->spec->system_memory_mb + withheld);
  }

  uint64_t free_memory() const {
    return less_or_zero(offered_memory(), now() ? node_->allocated_memory_mb : 0);
  }

  uint64_t memory_per_node() const {
    return *request_->memory_per_node_mb == 0 ? offered_memory() : *request_->memory_per_node_mb;
  }

  bool is_free(uint32_t cpu) const {
    if (now()) return node_->cpu_holders[cpu] == 0;
    return horizon_ == Horizon::kEver || !holds(node_->withheld.cpus, cpu);
  }

  std::vector<uint32_t> free_cpus() const {
    std::vector<uint32_t> cpus;
    for (uint32_t first = 0; first + unit_ <= node_->spec->cpus; first += unit_) {
      const size_t before = cpus.size();
      for (uint32_t cpu = first; cpu < first + unit_ && is_free(cpu); ++cpu) cpus.push_back(cpu);
      if (cpus.size() - before < unit_) cpus.resize(before);
    }
    return cpus;
  }

  bool pick_gres(NodeShare& share) const {
    const std::vector<Counted>& kinds = node_->spec->gres;
    std::vector<uint64_t> used = node_->allocated_gres;
    if (!now()) std::fill(used.begin(), used.end(), 0);
    for (const Counted& wanted : request_->gres) {
      uint64_t missing = wanted.count;
      uint32_t first_gpu = 0;
      for (size_t i = 0; i < kinds.size() && missing > 0; ++i) {
        if (kinds[i].name != wanted.name) continue;
        const bool matches = wanted.type.empty() || wanted.type == kinds[i].type;
        const uint64_t count =
            matches ? std::min(missing, less_or_zero(kinds[i].count, used[i])) : 0;
        if (count > 0) share.gres.push_back({kinds[i].name, kinds[i].type, count});
        if (wanted.name == "gpu") pick_gpus(share, first_gpu, count);
        used[i] += count;
        missing -= count;
        first_gpu += kinds[i].count;
      }
      if (missing > 0) return false;
    }
    return true;
  }

  void pick_gpus(NodeShare& share, uint32_t first, uint64_t count) const {
    for (uint32_t gpu = first; count > 0; ++gpu) {
      if (holds(share.gpus, gpu) || (now() && holds(node_->allocated_gpus, gpu))) continue;
      share.gpus.push_back(gpu);
      --count;
    }
  }

  bool is_suitable() const {
    const NodeSpec& spec = *node_->spec;
    if (horizon_ != Horizon::kEver && !node_->available) return false;
    if (now() && node_->allocated_cpus >= (exclusive_ ? 1 : spec.cpus)) return false;
    if (request_->memory_per_node_mb && memory_per_node() > free_memory()) return false;
    if (holds(request_->excluded_nodes, spec.name)) return false;
    const auto has = [&](std::string_view feature) { return holds(spec.features, feature); };
    NodeShare trial;
    return satisfies(request_->constraint, has).value_or(false) && pick_gres(trial);
  }

  uint32_t count_capacity() const {
    uint64_t cpus = free_cpus().size();
    if (request_->memory_per_cpu_mb.value_or(0) > 0) {
      cpus = std::min(cpus, free_memory() / *request_->memory_per_cpu_mb / unit_ * unit_);
    }
    if (cpus < cpus_for(1)) return 0;
    const uint32_t tasks = request_->overcommit ? kMostTasksPerNode : cpus / cpus_per_task();
    const uint32_t per_node = request_->tasks_per_node;
    if (per_node == 0) return tasks;
    // Alone, --ntasks-per-node is exact. Beside --ntasks it is a maximum.
    return request_->tasks == 0 && tasks < per_node ? 0 : std::min(tasks, per_node);
  }

  const NodeStock* node_;
  const Resources* request_;
  Horizon horizon_;
  bool exclusive_;
  uint32_t unit_ = 1;  // CPUs that go to one job together
  uint32_t capacity_ = 0;
};

struct NodeRange {
  uint32_t least;
  uint32_t most;
};

NodeRange node_range(const Resources& request, const Partition& partition) {
  const uint32_t least = std::max(least_nodes(request), partition.min_nodes);
  uint32_t most = std::max(least, request.max_nodes);
  if (request.min_nodes == 0 && request.max_nodes == 0) most = std::max(least, request.tasks);
  if (request.tasks != 0) most = std::min(most, request.tasks);
  return {least, std::min(most, partition.max_nodes.value_or(most))};
}

// Takes the required nodes, which come first, and then as few as will hold the tasks.
bool choose_nodes(std::vector<NodeOffer>& offers, const Resources& request, NodeRange range) {
  const auto optional = offers.begin() + static_cast<ptrdiff_t>(request.required_nodes.size());
  size_t count = std::min<size_t>(offers.size(), range.most);
  if (request.tasks != 0) {
    const uint32_t even_share = (request.tasks + range.least - 1) / range.least;
    std::stable_sort(optional, offers.end(), [&](const NodeOffer& a, const NodeOffer& b) {
      return std::min(a.capacity(), even_share) > std::min(b.capacity(), even_share);
    });
    uint64_t capacity = 0;
    size_t needed = 0;
    while (needed < count && (needed < range.least || capacity < request.tasks)) {
      capacity += offers[needed++].capacity();
    }
    if (capacity < request.tasks) return false;
    count = needed;
  }
  offers.erase(offers.begin() + static_cast<ptrdiff_t>(count), offers.end());
  return count >= range.least;
}

}  // namespace

std::vector<uint32_t> deal_tasks(uint32_t tasks, const std::vector<uint32_t>& capacities) {
  std::vector<uint32_t> counts(capacities.size());
  for (uint32_t before = 0; tasks > 0 && tasks != before;) {
    before = tasks;
    for (size_t i = 0; i < counts.size() && tasks > 0; ++i) {
      if (counts[i] == capacities[i]) continue;
      ++counts[i];
      --tasks;
    }
  }
  return counts;
}

std::optional<std::vector<NodeShare>> fit(const Inventory& inventory,
                                          const PartitionStock& partition, const Resources& request,
                                          Horizon horizon, const std::vector<bool>& off_limits) {
  const NodeRange range = node_range(request, *partition.spec);
  if (range.least > range.most) return std::nullopt;
  const bool first_will_do =
      range.least == 1 && request.required_nodes.empty() && (request.tasks != 0 || range.most == 1);
  std::vector<NodeOffer> offers;
  for (const NodeIndex index : partition.nodes) {
    if (!off_limits.empty() && off_limits[index]) continue;
    const NodeOffer offer(inventory.nodes()[index], request, horizon,
                          request.exclusive || partition.spec->exclusive,
                          inventory.config().whole_cores);
    if (offer.capacity() == 0) continue;
    offers.push_back(offer);
    if (first_will_do && offer.capacity() >= request.tasks) break;
  }
  const auto optional = std::stable_partition(offers.begin(), offers.end(), [&](const auto& offer) {
    return holds(request.required_nodes, offer.name());
  });
  if (optional - offers.begin() != std::ssize(request.required_nodes)) return std::nullopt;
  if (!choose_nodes(offers, request, range)) return std::nullopt;

  std::vector<uint32_t> capacities;
  for (const NodeOffer& offer : offers) capacities.push_back(offer.capacity());
  const uint32_t tasks =
      request.tasks != 0 ? request.tasks : offers.size() * std::max(1U, request.tasks_per_node);
  const std::vector<uint32_t> counts = deal_tasks(tasks, capacities);
  std::vector<NodeShare> shares;
  for (size_t i = 0; i < offers.size(); ++i) shares.push_back(offers[i].share_for(counts[i]));
  return shares;
}

}  // namespace bulkhead
