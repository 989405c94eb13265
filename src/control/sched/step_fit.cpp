#include "control/sched/step_fit.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <queue>
#include <set>
#include <string_view>
#include <tuple>
#include <unordered_map>

#include "control/sched/fit.h"
#include "model/distribution.h"

namespace bulkhead::control::inline sched {
namespace {

// A number for the step's tasks, and after it one for each of its needs: 0 unless that is a total.
using Supply = std::vector<uint64_t>;
constexpr size_t kTasks = 0;
constexpr size_t kFirstNeed = 1;

struct Offer {
  StepRoom room;
  Supply supply;
  bool is_required = false;
};

struct RankedOffer {
  uint64_t supply;
  size_t place;

  bool operator<(const RankedOffer& other) const {
    return std::tie(other.supply, place) < std::tie(supply, other.place);
  }
};
// On top is the offer with the least supply, and of several such the last.
using Ranking = std::priority_queue<RankedOffer>;

class StepFitter {
 public:
  StepFitter(const Job& job, const CreateStep& request, const ClusterConfig& site)
      : job_(job),
        request_(request),
        asked_(request.resources),
        terms_(job, request, site),
        distribution_(parse_distribution(request.layout.distribution).value_or(Distribution())),
        packs_(distribution_.packs.value_or(site.packs_nodes && distribution_.plane_size == 0 &&
                                            distribution_.nodes != Dealing::kCyclic)) {}

  std::optional<Step> fit(const std::vector<const Step*>& running, const NodeDescriber& describe) {
    survey(running, describe);
    if (std::ranges::count_if(offers_, &Offer::is_required) != std::ssize(asked_.required_nodes))
      return std::nullopt;
    count_nodes();
    demand_ = {count_tasks()};
    for (const GresNeed& need : terms_.needs())
      demand_.push_back(need.scope == GresScope::kStep ? need.kind.count : 0);
    std::erase_if(offers_, [](const Offer& offer) {
      return offer.supply[kTasks] == 0 && !offer.is_required;
    });
    if (!choose_nodes()) return std::nullopt;
    return make_step(deal_out_tasks());
  }

 private:
  // In the job's order, but for the required ones, which come first.
  void survey(const std::vector<const Step*>& running, const NodeDescriber& describe) {
    const std::vector<NodeShare>& all = shares_of(job_);
    using Names = std::set<std::string_view>;
    const Names excluded(asked_.excluded_nodes.begin(), asked_.excluded_nodes.end());
    const Names required(asked_.required_nodes.begin(), asked_.required_nodes.end());
    offers_.reserve(all.size());
    for (size_t i = request_.layout.first_node; i < all.size(); ++i) {
      const std::string& name = all[i].node;
      if (all[i].released || excluded.contains(name)) continue;
      offers_.push_back(
          {StepRoom(all[i], describe ? describe(name) : StepNode()), {}, required.contains(name)});
    }
    make_way_for(running);
    for (Offer& offer : offers_) {
      offer.supply.push_back(terms_.most_tasks(offer.room));
      for (const GresNeed& need : terms_.needs()) {
        const bool is_total = need.scope == GresScope::kStep;
        offer.supply.push_back(is_total ? terms_.available(offer.room, need) : 0);
      }
    }
    std::stable_partition(offers_.begin(), offers_.end(), std::mem_fn(&Offer::is_required));
  }

  void make_way_for(const std::vector<const Step*>& running) {
    if (running.empty()) return;
    std::unordered_map<std::string_view, StepRoom*> rooms(offers_.size());
    for (Offer& offer : offers_) rooms.emplace(offer.room.whole->node, &offer.room);
    for (const Step* step : running) {
      for (const NodeShare& used : step->shares) {
        if (const auto room = rooms.find(used.node); room != rooms.end())
          room->second->make_way_for(*step, used, request_.overlap);
      }
    }
  }

  void count_nodes() {
    const size_t required = asked_.required_nodes.size();
    least_ = std::max<size_t>(1, asked_.min_nodes);
    most_ = std::max(asked_.min_nodes, asked_.max_nodes);
    // Without a word about their number, a step has those that it names, or else all.
    if (most_ == 0) most_ = required != 0 ? required : offers_.size();
    if (asked_.min_nodes == 0 && asked_.max_nodes == 0 && asked_.tasks == 0) least_ = most_;
    if (asked_.tasks != 0) most_ = std::min<size_t>(most_, asked_.tasks);
    least_ = std::max({size_t{1}, std::min(least_, most_), required});
    for (const GresNeed& need : terms_.needs()) {
      if (need.scope == GresScope::kStep)
        most_ = std::min<size_t>(most_, std::max<uint64_t>(least_, need.kind.count));
    }
  }

  // A number that was not given follows from what the job has, and not from what is free now.
  uint64_t count_tasks() const {
    if (!request_.layout.hosts.empty()) return request_.layout.hosts.size();
    const bool is_range = least_ < most_;
    const size_t usable = std::ranges::count_if(
        offers_, [](const Offer& offer) { return offer.supply[kTasks] != 0; });
    const size_t nodes = is_range ? std::clamp(usable, least_, most_) : least_;
    uint64_t tasks = asked_.tasks;
    if (tasks == 0 && asked_.tasks_per_node == 0 && asked_.cpus_per_task != 0) {
      for (size_t i = 0; i < std::min(nodes, offers_.size()); ++i)
        tasks += std::max(1U, terms_.tasks_that_fill(offers_[i].room));
    }
    if (tasks == 0) tasks = nodes * std::max(1U, asked_.tasks_per_node);
    uint64_t gpus = 0;
    for (const GresNeed& need : terms_.needs()) {
      if (need.is_gpu() && need.scope == GresScope::kStep) gpus += need.kind.count;
      if (need.is_gpu() && need.scope == GresScope::kNode) gpus += need.kind.count * nodes;
    }
    return std::max(tasks, std::min<uint64_t>(gpus, INT32_MAX) * asked_.tasks_per_gpu);
  }

  // Steps take the nodes in turn, and first those where none runs.
  void order_offers() {
    if (request_.is_relative || request_.layout.first_node != 0) return;
    const NodeShare* first = shares_of(job_).data();
    std::ranges::stable_sort(offers_, {}, [&](const Offer& offer) {
      const bool has_had_turn = offer.room.whole - first < job_.run->next_step_node;
      return std::tuple(!offer.is_required, !offer.room.is_idle, has_had_turn);
    });
  }

  // Leaves only the chosen offers, in the job's order.
  bool choose_nodes() {
    if (offers_.size() < least_ || least_ > most_) return false;
    order_offers();
    const size_t required = asked_.required_nodes.size();
    size_t chosen = packs_ || required != 0 ? least_ : std::min(most_, offers_.size());
    Supply sum(demand_.size());
    const auto count_in = [&](const Offer& offer, auto operation) {
      std::ranges::transform(sum, offer.supply, sum.begin(), operation);
    };
    const auto lacking = [&] {
      return static_cast<size_t>(std::ranges::mismatch(sum, demand_, std::greater_equal()).in1 -
                                 sum.begin());
    };
    for (size_t i = 0; i < chosen; ++i) count_in(offers_[i], std::plus());
    Ranking weakest;
    size_t ranked_by = sum.size();
    for (size_t next = chosen; next < offers_.size() && lacking() < sum.size(); ++next) {
      const size_t what = lacking();
      if (chosen < most_) {
        count_in(offers_[chosen++], std::plus());
        continue;
      }
      if (chosen == required) break;
      if (std::exchange(ranked_by, what) != what) weakest = rank_by(what, required, chosen);
      const size_t place = weakest.top().place;
      Offer& weak = offers_[place];
      if (offers_[next].supply[what] <= weak.supply[what]) continue;
      count_in(weak, std::minus());
      count_in(offers_[next], std::plus());
      std::swap(weak, offers_[next]);
      weakest.pop();
      weakest.push({weak.supply[what], place});
    }
    offers_.erase(offers_.begin() + static_cast<ssize_t>(chosen), offers_.end());
    std::ranges::sort(offers_, {}, [](const Offer& offer) { return offer.room.whole; });
    return lacking() == sum.size();
  }

  Ranking rank_by(size_t what, size_t first, size_t end) const {
    Ranking ranking;
    for (size_t i = first; i < end; ++i) ranking.push({offers_[i].supply[what], i});
    return ranking;
  }

  // Adds to `counts`, `turn` at a time, up to each node's limit. Every node gets a first task.
  template <class Limit>
  void deal(std::vector<uint32_t>& counts, uint32_t turn, Limit limit_of) const {
    uint64_t left = demand_[kTasks] - std::reduce(counts.begin(), counts.end(), uint64_t{0});
    auto owed = static_cast<uint64_t>(std::ranges::count(counts, 0U));
    for (uint64_t before = 0; left > 0 && left != before;) {
      before = left;
      for (size_t i = 0; i < counts.size(); ++i) {
        if (counts[i] == 0 && owed > 0) --owed;
        const uint64_t limit = std::min<uint64_t>(limit_of(offers_[i]), offers_[i].supply[kTasks]);
        const uint64_t dealt = std::min<uint64_t>(
            {turn, limit - std::min<uint64_t>(limit, counts[i]), left - std::min(left, owed)});
        counts[i] += dealt;
        left -= dealt;
      }
    }
  }

  std::vector<uint32_t> deal_out_tasks() const {
    std::vector<uint32_t> counts(offers_.size());
    if (!request_.layout.hosts.empty()) {
      std::map<std::string_view, uint32_t> named;
      for (const std::string& host : request_.layout.hosts) ++named[host];
      deal(counts, UINT32_MAX, [&](const Offer& offer) { return named[offer.room.whole->node]; });
      return counts;
    }
    const uint32_t per_node = asked_.tasks_per_node != 0 ? asked_.tasks_per_node : UINT32_MAX;
    const uint32_t turn = packs_ ? UINT32_MAX : std::max(1U, distribution_.plane_size);
    // Each limit gives way only for the tasks that it leaves over.
    deal(counts, turn,
         [&](const Offer& offer) { return std::min(per_node, terms_.tasks_at_ease(offer.room)); });
    deal(counts, 1, [&](const Offer&) { return per_node; });
    deal(counts, 1, [](const Offer&) { return UINT32_MAX; });
    return counts;
  }

  // The first nodes take all that they can of a total, but leave one for each of the others.
  std::optional<Step> make_step(const std::vector<uint32_t>& tasks) const {
    Step step{.cpus_per_task = terms_.cpus_per_task(),
              .shares_cpus = terms_.shares_cpus(),
              .shares_memory = terms_.shares_memory(),
              .lists_gpus = true,
              .cpus_per_gpu = asked_.cpus_per_task == 0 ? asked_.cpus_per_gpu : 0};
    Supply left = demand_;
    uint64_t cpus_per_task = UINT32_MAX;
    for (size_t i = 0; i < offers_.size(); ++i) {
      if (tasks[i] == 0) return std::nullopt;
      const uint64_t later = offers_.size() - i - 1;
      Supply dealt = {tasks[i]};
      for (size_t need = kFirstNeed; need < left.size(); ++need)
        dealt.push_back(
            std::min(offers_[i].supply[need], left[need] - (left[need] > later ? later : 0)));
      std::ranges::transform(left, dealt, left.begin(), std::minus());
      auto share = terms_.share(offers_[i].room, tasks[i], std::span(dealt).subspan(kFirstNeed));
      if (!share) return std::nullopt;
      cpus_per_task = std::min(cpus_per_task, share->gpus.size() * step.cpus_per_gpu / tasks[i]);
      step.shares.push_back(std::move(*share));
    }
    if (std::ranges::max(left) != 0) return std::nullopt;
    step.cpus_per_task = std::max<uint64_t>(step.cpus_per_task, cpus_per_task);
    return step;
  }

  const Job& job_;
  const CreateStep& request_;
  const Resources& asked_;
  StepTerms terms_;
  Distribution distribution_;
  bool packs_;

  std::vector<Offer> offers_;
  size_t least_ = 1;  // nodes
  size_t most_ = 1;
  Supply demand_;
};

}  // namespace

std::optional<Step> fit_step(const Job& job, const CreateStep& request,
                             const std::vector<const Step*>& running, const ClusterConfig& site,
                             const NodeDescriber& describe) {
  return StepFitter(job, request, site).fit(running, describe);
}

uint32_t node_after(const Job& job, const Step& step) {
  const std::vector<NodeShare>& all = shares_of(job);
  const auto last = std::ranges::find(all, step.shares.back().node, &NodeShare::node);
  return static_cast<size_t>(last - all.begin() + 1) % all.size();
}

}  // namespace bulkhead::control::inline sched
