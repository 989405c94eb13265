#include "control/sched/fit.h"

#include <algorithm>
#include <bit>

namespace bulkhead::control::inline sched {
namespace {

struct Candidate {
  NodeIndex node;
  uint32_t capacity;  // in tasks
  uint32_t gpus;
};

using Candidates = std::vector<Candidate>;

// For one of the constraint's alternatives, chooses among the nodes that could take a part of the
// job, and deals its tasks out to them.
class Search {
 public:
  Search(const Demand& demand, const Outlook& outlook, std::string_view features)
      : demand_(demand),
        outlook_(outlook),
        features_(features),
        request_(demand.request()),
        nodes_(demand.inventory->nodes()),
        range_(node_range(demand)),
        total_gpus_(demand.gpus.total),
        least_loaded_first_(demand.partition->spec->least_loaded_first ||
                            demand.inventory->config().least_loaded_first) {
    // A range of nodes is a wish for as many as can be had.
    const bool wants_most =
        (request_.tasks == 0 && total_gpus_ == 0) || request_.spread || request_.max_nodes != 0;
    wanted_nodes_ = wants_most ? range_.most : range_.least;
    even_share_ = std::max(1U, (request_.tasks + wanted_nodes_ - 1) / std::max(1U, wanted_nodes_));
    if (total_gpus_ != 0) even_gpus_ = (total_gpus_ - 1) / std::max(1U, wanted_nodes_) + 1;
  }

  std::optional<Claims> run() {
    if (range_.least > range_.most) return std::nullopt;
    gather();
    if (chosen_.empty() && !choose()) return std::nullopt;
    std::ranges::sort(chosen_, {}, &Candidate::node);
    const std::vector<uint32_t> counts = count_tasks();
    std::vector<uint32_t> gpus;
    if (total_gpus_ != 0) {
      for (const Candidate& candidate : chosen_) gpus.push_back(candidate.gpus);
      gpus = deal_tasks(total_gpus_, gpus);
    }
    Claims claims;
    for (size_t i = 0; i < chosen_.size(); ++i) {
      const NodeIndex node = chosen_[i].node;
      claims.push_back(
          offer_of(node).claim(counts[i], gpus.empty() ? 0 : gpus[i], *outlook_.room_of(node)));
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
    const Capacity capacity = outlook_.horizon == Horizon::kNow
                                  ? offer.capacity_now(*room, outlook_.steps_aside)
                                  : offer.capacity(*room);
    if (capacity.tasks == 0 || !offer.is_suitable()) return {};
    return satisfies(features_, nodes_[node].spec->features) ? capacity : Capacity();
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
    for (size_t word = 0; word < partition.open.size(); ++word) {
      for (uint64_t bits = partition.open[word]; bits != 0; bits &= bits - 1) {
        if (!look(partition.nodes[word * 64 + std::countr_zero(bits)])) return;
      }
    }
  }

  // Stops as soon as later nodes could not give a better choice.
  void gather() {
    const bool needs_all = !request_.required_nodes.empty() || request_.contiguous ||
                           !demand_.constraint.counts.empty() || least_loaded_first_;
    uint32_t ample = 0;
    uint64_t capacity = 0;
    size_t next_try = wanted_nodes_;
    for_each_node([&](NodeIndex node) {
      const bool is_heavier =
          !candidates_.empty() &&
          nodes_[node].spec->weight > nodes_[candidates_.back().node].spec->weight;
      if (is_heavier && !needs_all && capacity >= request_.tasks &&
          candidates_.size() >= next_try) {
        if (choose()) return false;
        next_try = candidates_.size() + candidates_.size() / 4 + 1;
      }
      const auto [tasks, gpus] = capacity_of(node);
      if (tasks == 0) return true;
      candidates_.push_back({node, tasks, gpus});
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

  // The required nodes, and those that the constraint counts.
  bool take_named(Candidates& rest) {
    const auto is_required = [&](const Candidate& candidate) {
      return std::ranges::binary_search(request_.required_nodes, nodes_[candidate.node].spec->name);
    };
    if (take(rest, request_.required_nodes.size(), is_required) != 0) return false;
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
    const uint32_t group = demand_.gpus.task_group();
    std::vector<uint32_t> counts;
    for (const Candidate& candidate : chosen_) counts.push_back(candidate.capacity / group);
    if (demand_.inventory->config().packs_nodes) {
      uint32_t spare = request_.tasks / group - counts.size();
      for (uint32_t& groups : counts) {
        groups = 1 + std::min(spare, groups - 1);
        spare -= groups - 1;
      }
    } else {
      counts = deal_tasks(request_.tasks / group, counts);
    }
    for (uint32_t& tasks : counts) tasks *= group;
    return counts;
  }

  const Demand& demand_;
  const Outlook& outlook_;
  std::string_view features_;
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

NodeRange node_range(const Demand& demand) {
  const Resources& request = demand.request();
  const Partition& partition = *demand.partition->spec;
  uint32_t least = std::max(least_nodes(request), partition.min_nodes);
  uint32_t apart = 0;
  for (const FeatureCount& count : demand.constraint.counts) {
    least = std::max(least, count.on_own_nodes ? apart += count.nodes : count.nodes);
  }
  uint32_t most = std::max(least, request.max_nodes);
  if (request.min_nodes == 0 && request.max_nodes == 0)
    most = std::max({least, request.tasks, demand.gpus.total});
  if (request.tasks != 0) most = std::min(most, request.tasks);
  return {least, std::min({most, partition.max_nodes.value_or(most), demand.gpus.most_nodes})};
}

std::optional<Claims> fit_now(const Demand& demand) {
  const std::vector<NodeStock>& nodes = demand.inventory->nodes();
  return fit(demand, {Horizon::kNow, [&](NodeIndex node) { return &nodes[node].free; }});
}

bool fits_when_idle(const Demand& demand) {
  const std::vector<NodeStock>& nodes = demand.inventory->nodes();
  return fit(demand, {Horizon::kLater, [&](NodeIndex node) { return &nodes[node].usable; }})
      .has_value();
}

bool fits_ever(const Inventory& inventory, const PartitionStock& partition, const JobSpec& spec) {
  const auto whole = [&](NodeIndex node) { return &inventory.nodes()[node].whole; };
  return fit(Demand(inventory, partition, spec), {Horizon::kEver, whole}).has_value();
}

std::vector<NodeShare> allocate(const Demand& demand, const Claims& claims,
                                const StepsAside& steps_aside) {
  std::vector<NodeShare> shares;
  for (const Claim& claim : claims) {
    const NodeOffer offer(demand, claim.node, demand.inventory->nodes()[claim.node].usable);
    shares.push_back(offer.allocate(claim, steps_aside));
  }
  return shares;
}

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

std::optional<Claims> fit(const Demand& demand, const Outlook& outlook) {
  for (const std::string& features : demand.constraint.alternatives) {
    if (auto claims = Search(demand, outlook, features).run()) return claims;
  }
  return std::nullopt;
}

}  // namespace bulkhead::control::inline sched
