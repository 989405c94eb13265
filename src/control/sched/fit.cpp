#include "control/sched/fit.h"

#include <algorithm>
#include <bit>

namespace bulkhead::control::inline sched {
namespace {

struct Candidate {
  NodeIndex node;
  uint32_t capacity;  // in tasks
  uint32_t gpus;
  uint32_t cpus;
};

using Candidates = std::vector<Candidate>;

enum class Aim : uint8_t {
  kBest,
  kByGpus,  // a node takes only the tasks that go with its GPUs
  kAny,
};

// For one of the constraint's alternatives, chooses among the nodes that could take a part of the
// job, and deals its tasks out to them.
class Search {
 public:
  Search(const Demand& demand, const Outlook& outlook, std::string_view features, Aim aim)
      : demand_(demand),
        outlook_(outlook),
        features_(features),
        aim_(aim),
        request_(demand.request()),
        nodes_(demand.inventory->nodes()),
        range_(node_range(demand)),
        total_gpus_(demand.gpus.total),
        least_loaded_first_(demand.partition->spec->least_loaded_first ||
                            demand.inventory->config().least_loaded_first) {
    // A range of nodes is a wish for as many as can be had.
    const bool is_open = total_gpus_ == 0 && (request_.tasks == 0 || request_.max_nodes != 0);
    const bool wants_most = request_.spread || (is_open && !request_.takes_fewest_nodes);
    wanted_nodes_ = wants_most ? range_.most : range_.least;
    even_share_ = std::max(1U, (request_.tasks + wanted_nodes_ - 1) / std::max(1U, wanted_nodes_));
    if (total_gpus_ != 0) even_gpus_ = (total_gpus_ - 1) / std::max(1U, wanted_nodes_) + 1;
  }

  bool find_nodes() {
    if (range_.least > range_.most) return false;
    gather();
    return !chosen_.empty() || choose();
  }

  std::optional<Claims> run() {
    if (!find_nodes()) return std::nullopt;
    std::ranges::sort(chosen_, {}, &Candidate::node);
    const std::vector<uint32_t> counts = count_tasks();
    const std::vector<uint32_t> gpus = count_gpus();
    Claims claims;
    uint32_t for_gpus = 0;  // as in Slurm, no node has fewer CPUs for its GPUs than an earlier one
    for (size_t i = 0; i < chosen_.size(); ++i) {
      const NodeIndex node = chosen_[i].node;
      const NodeOffer offer = offer_of(node);
      const uint32_t dealt = gpus.empty() ? 0 : gpus[i];
      if (request_.cpus_per_gpu != 0)
        for_gpus = std::max(for_gpus, offer.cpus_for_gpus(counts[i], dealt));
      claims.push_back(offer.claim(counts[i], dealt, *outlook_.room_of(node),
                                   std::min(for_gpus, chosen_[i].cpus)));
    }
    return claims;
  }

 private:
  NodeOffer offer_of(NodeIndex node) const {
    const NodeStock& stock = nodes_[node];
    return {demand_, node, outlook_.horizon == Horizon::kEver ? stock.whole : stock.usable};
  }

  Capacity capacity_of(NodeIndex node) const {
    demand_.inventory->spend(1);
    if (outlook_.horizon != Horizon::kEver && !demand_.is_served_by(nodes_[node])) return {};
    const Amounts* room = outlook_.room_of(node);
    if (room == nullptr) return {};
    const NodeOffer offer = offer_of(node);
    Capacity capacity = outlook_.horizon == Horizon::kNow
                            ? offer.capacity_now(*room, outlook_.steps_aside)
                            : offer.capacity(*room);
    if (capacity.tasks == 0 || !offer.is_suitable()) return {};
    if (aim_ == Aim::kByGpus)
      capacity.tasks = std::min(capacity.tasks, tasks_by_gpus(offer, capacity.gpus));
    return satisfies(features_, nodes_[node].spec->features) ? capacity : Capacity();
  }

  uint32_t tasks_by_gpus(const NodeOffer& offer, uint32_t free_gpus) const {
    if (total_gpus_ == 0) return offer.tasks_by_gpus(0);
    const uint32_t gpus = std::min(free_gpus, total_gpus_ - (range_.least - 1));
    const bool divides = request_.tasks % total_gpus_ == 0;
    return std::min(offer.tasks_by_gpus(gpus),
                    divides ? request_.tasks / total_gpus_ * gpus : UINT32_MAX);
  }

  // Looks at the nodes in turn, until `look` returns false.
  template <class Look>
  void for_each_node(Look look) const {
    const PartitionStock& partition = *demand_.partition;
    if (outlook_.order != nullptr || outlook_.horizon != Horizon::kNow) {
      for (const NodeIndex node : outlook_.order != nullptr ? *outlook_.order : partition.nodes) {
        if (!look(node)) return;
      }
      return;
    }
    partition.for_each_open_node(look);
  }

  // Stops as soon as later nodes could not give a better choice.
  void gather() {
    const bool needs_all = required_count() != 0 || request_.contiguous ||
                           !demand_.constraint.counts.empty() ||
                           (least_loaded_first_ && aim_ != Aim::kAny);
    uint32_t ample = 0;
    uint64_t capacity = 0;
    size_t next_try = wanted_nodes_;
    for_each_node([&](NodeIndex node) {
      const bool is_heavier =
          !candidates_.empty() &&
          nodes_[node].spec->weight > nodes_[candidates_.back().node].spec->weight;
      const bool may_do = is_heavier || (aim_ == Aim::kAny && total_gpus_ == 0);
      if (may_do && !needs_all && capacity >= request_.tasks && candidates_.size() >= next_try) {
        if (choose()) return false;
        next_try = candidates_.size() + candidates_.size() / 4 + 1;
      }
      const auto [tasks, gpus, cpus] = capacity_of(node);
      if (tasks == 0) return true;
      candidates_.push_back({node, tasks, gpus, cpus});
      capacity += tasks;
      ample += tasks >= even_share_ && gpus >= even_gpus_;
      return needs_all || ample < wanted_nodes_;
    });
  }

  bool choose() {
    demand_.inventory->spend(candidates_.size());
    const bool found =
        candidates_.size() >= range_.least && (request_.contiguous ? choose_row() : choose_any());
    if (!found) chosen_.clear();
    return found;
  }

  // Moves up to `count` that pass the test from `rest` to the chosen. Returns how many are missing.
  template <class Test>
  size_t take(Candidates& rest, size_t count, Test test) {
    std::erase_if(rest, [&](const Candidate& candidate) {
      if (count == 0 || !test(candidate)) return false;
      chosen_.push_back(candidate);
      --count;
      return true;
    });
    return count;
  }

  size_t required_count() const {
    return names_a_pool(request_) ? 0 : request_.required_nodes.size();
  }

  // The required nodes, and those that the constraint counts.
  bool take_named(Candidates& rest) {
    const auto is_required = [&](const Candidate& candidate) {
      return std::ranges::binary_search(request_.required_nodes, nodes_[candidate.node].spec->name);
    };
    if (take(rest, required_count(), is_required) != 0) return false;
    for (const FeatureCount& count : demand_.constraint.counts) {
      const auto has = [&](const Candidate& candidate) {
        return satisfies(count.expression, nodes_[candidate.node].spec->features);
      };
      const size_t had = count.on_own_nodes ? 0 : std::ranges::count_if(chosen_, has);
      if (take(rest, count.nodes - std::min<size_t>(count.nodes, had), has) != 0) return false;
    }
    return true;
  }

  // How near it comes to an even share of the GPUs, and then of the tasks.
  uint64_t merit_of(const Candidate& candidate) const {
    return uint64_t{std::min(candidate.gpus, even_gpus_)} << 32 |
           std::min(candidate.capacity, even_share_);
  }

  // The required nodes, and then as few as will hold the tasks.
  bool choose_any() {
    Candidates rest = candidates_;
    std::ranges::stable_sort(rest, [&](const Candidate& a, const Candidate& b) {
      if (least_loaded_first_) return nodes_[a.node].free.cpu_slots > nodes_[b.node].free.cpu_slots;
      return merit_of(a) > merit_of(b);
    });
    if (!take_named(rest)) return false;
    const Candidates fixed = chosen_;
    if (range_.least == range_.most && range_.most > 1 && total_gpus_ == 0 &&
        !least_loaded_first_ && !request_.spread && outlook_.order == nullptr) {
      // The number of nodes is given, so small ones will do, and the large ones stay free.
      Candidates in_order = rest;
      std::ranges::sort(in_order, {}, [&](const Candidate& it) {
        return std::pair(nodes_[it.node].spec->weight, it.node);
      });
      if (fill_from(in_order)) return true;
      chosen_ = fixed;
    }
    if (fill_from(rest)) return true;
    // Nodes with an even share of the tasks were too few, but larger ones may make up for that.
    const auto fill_with_largest = [&](uint32_t Candidate::*size) {
      std::ranges::stable_sort(rest, std::greater(), size);
      chosen_ = fixed;
      return fill_from(rest);
    };
    return fill_with_largest(&Candidate::capacity) ||
           (total_gpus_ != 0 && fill_with_largest(&Candidate::gpus));
  }

  bool fill_from(const Candidates& rest) {
    uint64_t tasks = 0;
    uint64_t gpus = 0;
    const auto count = [&](const Candidate& candidate) {
      tasks += candidate.capacity;
      gpus += candidate.gpus;
    };
    const auto holds_all = [&] { return tasks >= request_.tasks && gpus >= total_gpus_; };
    std::ranges::for_each(chosen_, count);
    for (const Candidate& next : rest) {
      if ((chosen_.size() >= wanted_nodes_ && holds_all()) || chosen_.size() >= range_.most) break;
      count(chosen_.emplace_back(next));
    }
    return holds_all() && chosen_.size() >= range_.least && chosen_.size() <= range_.most;
  }

  // --contiguous: neighbours in the configuration.
  bool choose_row() {
    Candidates all = candidates_;
    std::ranges::sort(all, {}, &Candidate::node);
    for (size_t first = 0; first < all.size(); ++first) {
      size_t end = first + 1;
      while (end < all.size() && end - first < range_.most &&
             all[end].node == all[end - 1].node + 1)
        ++end;
      const Candidates row(all.begin() + first, all.begin() + end);
      demand_.inventory->spend(row.size() / 8);
      chosen_.clear();
      if (fill_from(row) && has_all_that_is_named()) return true;
      if (row.size() < range_.most && request_.required_nodes.empty()) first = end - 1;
    }
    return false;
  }

  bool has_all_that_is_named() {
    Candidates row = chosen_;
    const Candidates whole_row = std::exchange(chosen_, {});
    const bool has = take_named(row);
    chosen_ = whole_row;
    return has;
  }

  std::vector<uint32_t> count_tasks() const {
    if (request_.tasks == 0)
      return std::vector<uint32_t>(chosen_.size(), std::max(1U, request_.tasks_per_node));
    if (chosen_.size() == 1) return {request_.tasks};
    const uint32_t group = demand_.gpus.task_group();
    const bool is_even = request_.spread || request_.overcommit ||
                         (request_.tasks_per_gpu != 0 && request_.min_nodes != 0);
    std::vector<Portion> portions;
    for (const Candidate& each : chosen_)
      portions.push_back({offer_of(each.node).least_tasks() / group, each.capacity / group});
    std::vector<uint32_t> counts =
        is_even ? deal_evenly(request_.tasks / group, portions)
                : fill_in_order(request_.tasks / group, portions, range_.least);
    for (uint32_t& tasks : counts) tasks *= group;
    return counts;
  }

  std::vector<uint32_t> count_gpus() const {
    if (total_gpus_ == 0) return {};
    const auto least = static_cast<uint32_t>(demand_.gpus.kind->count);
    std::vector<Portion> portions;
    for (const Candidate& each : chosen_) portions.push_back({least, each.gpus});
    return request_.spread ? deal_evenly(total_gpus_, portions)
                           : fill_in_order(total_gpus_, portions, portions.size());
  }

  const Demand& demand_;
  const Outlook& outlook_;
  std::string_view features_;
  Aim aim_;
  const Resources& request_;
  const std::vector<NodeStock>& nodes_;
  NodeRange range_;
  uint32_t total_gpus_;
  bool least_loaded_first_;
  uint32_t wanted_nodes_ = 1;
  uint32_t even_share_ = 1;
  uint32_t even_gpus_ = 0;
  Candidates candidates_;
  Candidates chosen_;
};

}  // namespace

std::optional<Claims> fit_now(const Demand& demand) {
  const std::vector<NodeStock>& nodes = demand.inventory->nodes();
  return fit(demand, {Horizon::kNow, [&](NodeIndex node) { return &nodes[node].free; }});
}

std::vector<NodeShare> allocate(const Demand& demand, const Claims& claims,
                                const StepsAside& steps_aside) {
  std::vector<NodeShare> shares;
  for (const Claim& claim : claims) {
    const NodeOffer offer(demand, claim.node, demand.inventory->nodes()[claim.node].usable);
    shares.push_back(offer.allocate(claim, steps_aside));
  }
  lay_out_tasks(demand.request(), demand.inventory->config().packs_nodes, shares);
  return shares;
}

bool fits(const Demand& demand, const Outlook& outlook) {
  return std::ranges::any_of(demand.constraint.alternatives, [&](const std::string& features) {
    return Search(demand, outlook, features, Aim::kAny).find_nodes();
  });
}

std::optional<Claims> fit(const Demand& demand, const Outlook& outlook) {
  for (const std::string& features : demand.constraint.alternatives) {
    auto claims = Search(demand, outlook, features, Aim::kBest).run();
    if (!claims) continue;
    const bool may_choose =
        demand.keeps_tasks_by_gpus && outlook.horizon == Horizon::kNow && !outlook.steps_aside;
    auto better = may_choose ? Search(demand, outlook, features, Aim::kByGpus).run() : std::nullopt;
    return better ? std::move(better) : std::move(claims);
  }
  return std::nullopt;
}

}  // namespace bulkhead::control::inline sched
