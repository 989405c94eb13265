#include "control/controller/reservation_nodes.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/hostlist.h"
#include "base/result.h"
#include "control/controller/reservation_times.h"
#include "control/sched/fit.h"
#include "model/system_cpus.h"

namespace bulkhead::control::inline controller {
namespace {

using NodeIndexes = std::vector<NodeIndex>;

// What jobs and other reservations leave to one.
class Vacancy {
 public:
  Vacancy(const State& state, const Reservation& wanted) : state_(state), wanted_(wanted) {}

  bool is_booked(NodeIndex node) {
    return std::ranges::any_of(state_.bookings.on(node),
                               [&](const Reservation* other) { return is_rival(*other); });
  }
  bool is_busy(NodeIndex node) const {
    return std::ranges::any_of(tenants_of(node), [&](const Tenant& it) { return stays(it); });
  }
  // A node that can be picked for it.
  bool suits(NodeIndex node) const {
    return state_.inventory.nodes()[node].available &&
           satisfies(wanted_.features, state_.config.nodes[node].features);
  }

  // Those that no other reservation has, and then those that no job has either.
  std::vector<bool> unbooked_cores(NodeIndex node) {
    const NodeSpec& spec = state_.config.nodes[node];
    std::vector<bool> unbooked(spec.cpus / cpus_per_core(spec), true);
    for (const Reservation* other : state_.bookings.on(node)) {
      if (!is_rival(*other)) continue;
      const std::vector<uint32_t>* taken = cores_on(*other, spec.name);
      for (uint32_t core = 0; core < unbooked.size(); ++core) {
        if (taken == nullptr || std::ranges::binary_search(*taken, core)) unbooked[core] = false;
      }
    }
    return unbooked;
  }
  std::vector<bool> busy_cores(NodeIndex node) const {
    const NodeSpec& spec = state_.config.nodes[node];
    std::vector<bool> busy(spec.cpus);
    for (const Tenant& tenant : tenants_of(node)) {
      if (!stays(tenant)) continue;
      for (const uint32_t cpu : tenant.share().cpus) {
        if (cpu < spec.cpus) busy[cpu / cpus_per_core(spec)] = true;
      }
    }
    return busy;
  }

  // The best first: idle ones, from each socket in turn.
  std::vector<uint32_t> free_cores(NodeIndex node) {
    const std::vector<bool> unbooked = unbooked_cores(node);
    const std::vector<bool> busy = busy_cores(node);
    const NodeSpec& spec = state_.config.nodes[node];
    std::vector<uint32_t> cores;
    for (uint32_t core = 0; core < unbooked.size(); ++core) {
      if (holds(spec.system_cpus, core * cpus_per_core(spec))) continue;
      if (unbooked[core] && (wanted_.ignores_jobs || !busy[core])) cores.push_back(core);
    }
    const uint32_t per_socket = spec.cores_per_socket;
    std::ranges::stable_sort(cores, {}, [&](uint32_t core) {
      return std::pair<bool, uint32_t>(busy[core], core % per_socket);
    });
    return cores;
  }

 private:
  const std::vector<Tenant>& tenants_of(NodeIndex node) const {
    return state_.inventory.nodes()[node].tenants;
  }

  bool stays(const Tenant& tenant) const {
    const Job& job = *tenant.holding->job;
    const UnixTime deadline = deadline_of(job);
    return !job.outcome && !tenant.is_returned() && reservation_of(job) != wanted_.name &&
           (deadline == 0 || deadline > wanted_.start_time);
  }

  bool is_rival(const Reservation& other) {
    if (wanted_.overlaps || wanted_.maintenance || other.overlaps || other.maintenance ||
        other.name == wanted_.name)
      return false;
    const auto [known, is_new] = rivals_.try_emplace(&other);
    if (is_new) known->second = ever_overlap(other, wanted_);
    return known->second;
  }

  const State& state_;
  const Reservation& wanted_;
  std::map<const Reservation*, bool> rivals_;
};

Decision<NodeIndexes> pool_of(const State& state, const Reservation& reservation) {
  if (!reservation.partition.empty()) {
    const PartitionStock* partition = state.inventory.find_partition(reservation.partition);
    if (partition == nullptr) return refuse(kInvalidPartition);
    return partition->nodes;
  }
  NodeIndexes all(state.nodes.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Decision<NodeIndexes> named_nodes(const State& state, const Reservation& reservation) {
  NodeIndexes nodes;
  for (const std::string& name : reservation.nodes) {
    const auto node = state.inventory.find_node(name);
    if (!node) return refuse(kInvalidNodeName, format("there is no node '{}'", name));
    nodes.push_back(*node);
  }
  return nodes;
}

void name_nodes(const State& state, const NodeIndexes& nodes, Reservation& reservation) {
  reservation.nodes.clear();
  for (const NodeIndex node : nodes) reservation.nodes.push_back(state.config.nodes[node].name);
  sort_hosts(reservation.nodes);
}

// The nodes of its pool that it does not have and could take, the idle ones first.
NodeIndexes spare_nodes(Vacancy& vacancy, const Reservation& reservation, NodeIndexes pool,
                        NodeIndexes own) {
  std::ranges::sort(own);
  std::erase_if(pool, [&](NodeIndex node) {
    return std::ranges::binary_search(own, node) || !vacancy.suits(node) || vacancy.is_booked(node);
  });
  const auto busy = std::stable_partition(pool.begin(), pool.end(),
                                          [&](NodeIndex node) { return !vacancy.is_busy(node); });
  if (!reservation.ignores_jobs) pool.erase(busy, pool.end());
  return pool;
}

// Those that it names come first. Of these it keeps the ones on which its own jobs run.
Decision<> pick_nodes(const State& state, Vacancy& vacancy, Reservation& reservation) {
  BH_LET(NodeIndexes nodes, named_nodes(state, reservation));
  if (nodes.size() < reservation.node_count) {
    if (reservation.partition.empty()) reservation.partition = default_partition_of(state.config);
    BH_LET(NodeIndexes pool, pool_of(state, reservation));
    std::ranges::copy(spare_nodes(vacancy, reservation, std::move(pool), nodes),
                      std::back_inserter(nodes));
  } else {
    std::ranges::stable_sort(nodes, {}, [&](NodeIndex node) {
      return std::tuple(vacancy.is_booked(node), vacancy.is_busy(node), !vacancy.suits(node),
                        state.inventory.nodes()[node].tenants.empty());
    });
  }
  if (nodes.size() < reservation.node_count) {
    return refuse(kNodesBusy,
                  format("only {} suitable node(s) are free at that time", nodes.size()));
  }
  nodes.resize(reservation.node_count);
  name_nodes(state, nodes, reservation);
  return {};
}

// Without a number of nodes it fills as few as it can. Else each has an even part, if it can.
Decision<> pick_cores(const State& state, Vacancy& vacancy, Reservation& reservation) {
  BH_LET(NodeIndexes nodes, named_nodes(state, reservation));
  const size_t count = reservation.node_count != 0 ? reservation.node_count : nodes.size();
  const uint64_t total = reservation.cores_per_node != 0
                             ? uint64_t{reservation.cores_per_node} * std::max<size_t>(1, count)
                             : reservation.core_count;
  if (total < count) return refuse("Core count for reservation node list is not consistent!");
  const bool picks_nodes = nodes.empty() || reservation.node_count != 0;
  if (nodes.empty()) {
    if (reservation.partition.empty()) reservation.partition = default_partition_of(state.config);
    BH_LET(nodes, pool_of(state, reservation));
    std::erase_if(nodes, [&](NodeIndex node) { return !vacancy.suits(node); });
  }
  std::vector<NodeCores> offers;
  for (const NodeIndex node : nodes) {
    std::vector<uint32_t> cores = vacancy.free_cores(node);
    if (cores.size() >= std::max(1U, reservation.cores_per_node))
      offers.push_back({state.config.nodes[node].name, std::move(cores)});
  }
  const uint64_t even = count != 0 ? (total + count - 1) / count : total;
  std::ranges::stable_sort(offers, std::greater(), [&](const NodeCores& offer) {
    return std::min<uint64_t>(offer.cores.size(), even);
  });
  std::vector<uint32_t> sizes;
  uint64_t found = 0;
  for (const NodeCores& offer : offers) {
    if (count != 0 ? sizes.size() == count : found >= total) break;
    sizes.push_back(count != 0 ? offer.cores.size()
                               : std::min<uint64_t>(offer.cores.size(), total - found));
    found += sizes.back();
  }
  if (found < total || sizes.size() < count)
    return refuse(kNodesBusy, format("only {} suitable core(s) are free at that time", found));
  sizes = deal_tasks(total, sizes);
  offers.resize(sizes.size());
  reservation.nodes.clear();
  for (size_t i = 0; i < offers.size(); ++i) {
    offers[i].cores.resize(sizes[i]);
    std::ranges::sort(offers[i].cores);
    reservation.nodes.push_back(offers[i].node);
  }
  sort_hosts(reservation.nodes);
  std::ranges::sort(offers, {},
                    [&](const NodeCores& it) { return state.inventory.find_node(it.node); });
  reservation.cores = std::move(offers);
  reservation.core_count = total;
  reservation.cores_per_node = 0;
  if (picks_nodes) reservation.node_count = reservation.nodes.size();
  return {};
}

// Whether it is booked, and whether it is busy: the node, or the reservation's cores on it.
std::pair<bool, bool> conflicts_on(Vacancy& vacancy, NodeIndex node,
                                   const std::vector<uint32_t>* cores) {
  if (cores == nullptr) return {vacancy.is_booked(node), vacancy.is_busy(node)};
  const std::vector<bool> unbooked = vacancy.unbooked_cores(node);
  const std::vector<bool> busy = vacancy.busy_cores(node);
  std::pair<bool, bool> found;
  for (const uint32_t core : *cores) {
    found.first |= core < unbooked.size() && !unbooked[core];
    found.second |= core < busy.size() && busy[core];
  }
  return found;
}

Decision<> check_vacancy(const State& state, Vacancy& vacancy, const Reservation& reservation) {
  const Reservation* before = state.bookings.find(reservation.name);
  BH_LET(const NodeIndexes nodes, named_nodes(state, reservation));
  for (const NodeIndex node : nodes) {
    const std::string& name = state.config.nodes[node].name;
    const auto [is_booked, is_busy] = conflicts_on(vacancy, node, cores_on(reservation, name));
    if (is_booked) {
      return refuse("Requested reservation overlaps with another reservation",
                    format("{} is reserved then", name));
    }
    const bool had_it = before != nullptr &&
                        (before->start_time <= reservation.start_time || before->floats) &&
                        holds(state.bookings.on(node), before);
    if (!had_it && !reservation.ignores_jobs && is_busy) {
      return refuse(
          kNodesBusy,
          format("a job may still run on {} then; Flags=IGNORE_JOBS reserves it anyway", name));
    }
  }
  return {};
}

bool replaces_nodes(const Reservation& reservation) {
  return reservation.node_count != 0 && reservation.cores.empty() && !reservation.is_static &&
         !reservation.maintenance;
}

bool is_to_be_replaced(const State& state, const Reservation& reservation, NodeIndex node) {
  return state.nodes[node].record.drained ||
         (reservation.replaces_busy && is_active(reservation, state.now) &&
          !state.inventory.nodes()[node].tenants.empty());
}

// Less what has left the configuration.
NodeIndexes known_nodes(const State& state, const Reservation& reservation) {
  NodeIndexes nodes;
  for (const std::string& name : reservation.nodes) {
    if (const auto node = state.inventory.find_node(name)) nodes.push_back(*node);
  }
  return nodes;
}

}  // namespace

Decision<> settle_nodes(const State& state, Reservation& reservation) {
  BH_LET(const NodeIndexes pool, pool_of(state, reservation));
  if (reservation.nodes == std::vector<std::string>{"ALL"}) {
    name_nodes(state, pool, reservation);
    const bool has_all = reservation.node_count == 0 && reservation.core_count == 0 &&
                         reservation.cores_per_node == 0;
    reservation.has_whole_partition = has_all && !reservation.partition.empty();
    reservation.has_whole_cluster = has_all && reservation.partition.empty();
  }
  sort_hosts(reservation.nodes);
  drop_repeats(reservation.nodes);
  Vacancy vacancy(state, reservation);
  if (reservation.cores.empty() && (reservation.core_count != 0 || reservation.cores_per_node != 0))
    BH_TRY(pick_cores(state, vacancy, reservation));
  if (reservation.node_count != 0 && reservation.node_count != reservation.nodes.size())
    BH_TRY(pick_nodes(state, vacancy, reservation));
  return check_vacancy(state, vacancy, reservation);
}

bool awaits_replacement(const State& state, const Reservation& reservation) {
  if (!replaces_nodes(reservation)) return false;
  return reservation.replaces_busy ||
         std::ranges::any_of(known_nodes(state, reservation), [&](NodeIndex node) {
           return is_to_be_replaced(state, reservation, node);
         });
}

std::optional<Reservation> with_renewed_nodes(const State& state, const Reservation& reservation) {
  const bool has_all = reservation.has_whole_partition || reservation.has_whole_cluster;
  if (!has_all && !replaces_nodes(reservation)) return std::nullopt;
  const NodeIndexes before = known_nodes(state, reservation);
  const auto is_spent = [&](NodeIndex node) { return is_to_be_replaced(state, reservation, node); };
  if (!has_all && std::ranges::none_of(before, is_spent)) return std::nullopt;
  Decision<NodeIndexes> pool =
      pool_of(state, reservation.has_whole_cluster ? Reservation() : reservation);
  if (!pool) return std::nullopt;
  Vacancy vacancy(state, reservation);
  NodeIndexes nodes = before;
  if (has_all) {
    nodes = std::move(*pool);
    std::erase_if(nodes, [&](NodeIndex node) { return vacancy.is_booked(node); });
  } else {
    NodeIndexes spare = spare_nodes(vacancy, reservation, std::move(*pool), before);
    std::erase_if(spare, is_spent);
    auto next = spare.begin();
    for (NodeIndex& node : nodes) {
      if (next != spare.end() && is_spent(node)) node = *next++;
    }
  }
  Reservation renewed = reservation;
  name_nodes(state, nodes, renewed);
  if (renewed.nodes == reservation.nodes || renewed.nodes.empty()) return std::nullopt;
  return renewed;
}

}  // namespace bulkhead::control::inline controller
