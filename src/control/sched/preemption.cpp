#include "control/sched/preemption.h"

#include <algorithm>
#include <map>

#include "control/sched/cpu_limits.h"
#include "model/het_job.h"
#include "model/lists.h"

namespace bulkhead::control::inline sched {
namespace {

uint32_t tier_of(const SiteView& site, const Job& job) {
  const PartitionStock* partition = site.inventory.find_partition(partition_of(job));
  return partition != nullptr ? partition->spec->priority_tier : UINT32_MAX;
}

// What one tenant could give up.
struct Offering {
  const Holding* holding;
  Amounts room;
  PreemptMode mode;  // kOff: it is leaving anyway
  bool costs;        // it has not been asked to give way yet
};

class Preemptor {
 public:
  Preemptor(const SiteView& site, const Plan& plan, const Demand& demand, UnixTime now,
            Length length)
      : site_(site),
        plan_(plan),
        demand_(demand),
        length_(length),
        span_{now, now + length.expected} {}

  std::optional<Preemption> run() {
    std::vector<std::pair<int64_t, NodeIndex>> costs;
    for (const NodeIndex node : demand_.partition->nodes) {
      if (!plan_.bars(demand_, node, span_.from, length_)) costs.emplace_back(cost_of(node), node);
    }
    if (offerings_.empty()) return std::nullopt;
    std::ranges::stable_sort(costs, [](auto a, auto b) { return a.first < b.first; });
    std::vector<NodeIndex> order;
    for (const auto& [cost, node] : costs) order.push_back(node);
    const auto at_best = [&](NodeIndex node) {
      return room_with(node, [](auto&) { return true; });
    };
    const auto claims = fit(demand_, {Horizon::kLater, at_best, &order});
    if (!claims) return std::nullopt;
    order.clear();
    for (const Claim& claim : *claims) {
      choose_victims(claim);
      order.push_back(claim.node);
    }
    return conclude(*claims, order);
  }

 private:
  // How the job would give way. kOff: it is leaving anyway. Nothing: it will not.
  std::optional<PreemptMode> mode_of(const Job& job) const {
    if (job.outcome || job.run->preempt_time != 0) return PreemptMode::kOff;
    if (!is_het(job)) return own_mode_of(job);
    // Its components give way together, as the first would, and only if each of them has to.
    std::optional<PreemptMode> first;
    for (JobId id = leader_of(job); id < leader_of(job) + job.spec->het.components; ++id) {
      const Holding* component = find_in(site_.inventory.holdings(), id);
      if (component == nullptr) continue;
      const auto mode = own_mode_of(*component->job);
      if (!mode) return std::nullopt;
      if (!first) first = mode;
    }
    return first;
  }

  std::optional<PreemptMode> own_mode_of(const Job& job) const {
    if (!is_below(site_, job, *demand_.partition->spec, demand_.spec->qos)) return std::nullopt;
    const PreemptTerms terms = preempt_terms(site_, job);
    if (terms.mode == PreemptMode::kOff || terms.exempt_until > span_.from) return std::nullopt;
    return terms.mode;
  }

  static Offering offering_of(const Tenant& tenant, PreemptMode mode) {
    const Holding* holding = tenant.holding;
    if (mode != PreemptMode::kSuspend)
      return {holding, tenant.held, mode, mode != PreemptMode::kOff};
    // A suspended job keeps its memory and its devices.
    return {holding, {tenant.held.cpu_slots}, mode, holding->cpu_use == CpuUse::kRuns};
  }

  // Gathers the node's offerings, in the order in which they would be taken.
  int64_t cost_of(NodeIndex node) {
    const NodeStock& stock = site_.inventory.nodes()[node];
    site_.inventory.spend(2 + 4 * stock.tenants.size());
    std::vector<Offering> offerings;
    for (const Tenant& tenant : stock.tenants) {
      if (tenant.is_returned()) continue;
      const auto mode = mode_of(*tenant.holding->job);
      if (!mode) continue;
      offerings.push_back(offering_of(tenant, *mode));
      offerings.back().room.cpu_slots = unbarred_slots(demand_, node, tenant);
    }
    const auto worth = [&](const Offering& offering) {
      const Job& job = *offering.holding->job;
      return std::tuple(offering.costs, tier_of(site_, job), job.run->priority,
                        -job.run->start_time);
    };
    std::ranges::sort(offerings, {}, worth);
    int64_t cost = 0;
    for (const Offering& offering : offerings) cost += offering.costs ? offering.room.cpu_slots : 0;
    if (!offerings.empty()) offerings_[node] = std::move(offerings);
    const NodeOffer offer(demand_, node, stock.usable);
    const Amounts* for_nothing = room_with(node, [](const Offering& each) { return !each.costs; });
    const uint32_t enough = (least_tasks(demand_.request()) - 1) / node_range(demand_).least + 1;
    const Capacity free = offer.capacity(*for_nothing);
    const bool has_gpus = uint64_t{free.gpus} * node_range(demand_).least >= demand_.gpus.total;
    return free.tasks >= enough && has_gpus ? 0 : cost;
  }

  template <class Counts>
  const Amounts* room_with(NodeIndex node, Counts counts) {
    scratch_ = site_.inventory.nodes()[node].free;
    plan_.subtract_promises(node, span_, scratch_);
    scratch_.cpu_slots -= idle_barred_slots(demand_, node);
    const auto offerings = offerings_.find(node);
    if (offerings == offerings_.end()) return &scratch_;
    for (const Offering& offering : offerings->second) {
      if (counts(offering)) scratch_.add(offering.room);
    }
    return &scratch_;
  }

  const Amounts* room_with_chosen(NodeIndex node) {
    return room_with(node,
                     [&](const Offering& it) { return chosen_.contains(it.holding->job->id); });
  }

  // Takes offerings until the claim fits, and then spares those that turn out not to be needed.
  void choose_victims(const Claim& claim) {
    const auto fits = [&] { return room_with_chosen(claim.node)->covers(claim.held); };
    std::vector<const Offering*> added;
    for (const Offering& offering : offerings_[claim.node]) {
      if (fits()) break;
      if (chosen_.emplace(offering.holding->job->id, &offering).second) added.push_back(&offering);
    }
    for (auto offering = added.rbegin(); offering != added.rend(); ++offering) {
      auto entry = chosen_.extract((*offering)->holding->job->id);
      if (!fits()) chosen_.insert(std::move(entry));
    }
  }

  // Suspensions wait until the jobs that have to leave have left.
  std::optional<Preemption> conclude(const Claims& at_best, const std::vector<NodeIndex>& nodes) {
    if (chosen_.empty()) return std::nullopt;
    const bool must_wait = std::ranges::any_of(
        chosen_, [](const auto& entry) { return entry.second->mode != PreemptMode::kSuspend; });
    Preemption preemption{.must_wait = must_wait};
    for (const auto& [id, offering] : chosen_) {
      if (offering->costs && must_wait == (offering->mode != PreemptMode::kSuspend)) {
        preemption.victims.push_back({id, offering->mode});
      }
    }

    const StepsAside steps_aside = [&](const Holding& holding) {
      return chosen_.contains(holding.job->id);
    };
    const auto room_of = [&](NodeIndex node) { return room_with_chosen(node); };
    auto claims = must_wait ? at_best : fit(demand_, {Horizon::kNow, room_of, &nodes, steps_aside});
    if (!claims) return std::nullopt;
    preemption.shares = allocate(demand_, *claims, steps_aside);
    preemption.claims = std::move(*claims);
    return preemption;
  }

  const SiteView& site_;
  const Plan& plan_;
  const Demand& demand_;
  Length length_;
  Span span_;
  std::map<NodeIndex, std::vector<Offering>> offerings_;
  std::map<JobId, const Offering*> chosen_;
  Amounts scratch_;
};

}  // namespace

bool might_preempt(const SiteView& site, const Partition& partition, const std::string& qos) {
  const ClusterConfig& config = site.config;
  if (config.preemption.by == PreemptBy::kQos) return !site.accounts.rules_of(qos).preempts.empty();
  const auto is_lower = [&](const Partition& other) {
    return other.priority_tier < partition.priority_tier;
  };
  return config.preemption.by == PreemptBy::kPartition &&
         std::ranges::any_of(config.partitions, is_lower);
}

bool is_below(const SiteView& site, const Job& running, const Partition& partition,
              const std::string& qos) {
  return site.config.preemption.by == PreemptBy::kQos
             ? holds(site.accounts.rules_of(qos).preempts, running.spec->qos)
             : tier_of(site, running) < partition.priority_tier;
}

std::optional<Preemption> plan_preemption(const SiteView& site, const Plan& plan,
                                          const Demand& demand, UnixTime now, Length length) {
  if (!might_preempt(site, *demand.partition->spec, demand.spec->qos)) return std::nullopt;
  return Preemptor(site, plan, demand, now, length).run();
}

PreemptTerms preempt_terms(const SiteView& site, const Job& running) {
  const PreemptPolicy& policy = site.config.preemption;
  if (policy.by == PreemptBy::kNothing) return {};
  const QosRules& qos = site.accounts.rules_of(running.spec->qos);
  PreemptTerms terms{qos.preempt_mode.value_or(policy.mode), qos.grace_seconds};
  const PartitionStock* partition = site.inventory.find_partition(partition_of(running));
  if (policy.by == PreemptBy::kPartition && partition != nullptr) {
    terms = {partition->spec->preempt_mode.value_or(policy.mode), partition->spec->grace_seconds};
  }
  if (terms.mode == PreemptMode::kCancel || terms.mode == PreemptMode::kRequeue) {
    terms.exempt_until =
        running.run->start_time + qos.exempt_seconds.value_or(policy.exempt_seconds);
  }
  return terms;
}

}  // namespace bulkhead::control::inline sched
