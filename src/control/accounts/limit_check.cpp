#include "control/accounts/limit_check.h"

#include <algorithm>
#include <cmath>

#include "control/accounts/vocabulary.h"

namespace bulkhead::control::inline accounts {
namespace {

using enum LimitKind;

const Tally& tally_for(const ByName<Tally>& tallies, const std::string& name) {
  static const Tally nothing;
  const Tally* tally = find_in(tallies, name);
  return tally != nullptr ? *tally : nothing;
}

bool has_flag(const Qos* qos, uint32_t flag) { return qos != nullptr && (qos->flags & flag) != 0; }

bool counts_submissions(LimitKind kind) {
  return kind == kGrpSubmit || kind == kMaxSubmitPerAccount || kind == kMaxSubmit;
}

bool is_per_account(LimitKind kind) {
  return kind == kMaxJobsPerAccount || kind == kMaxSubmitPerAccount || kind == kMaxTresPerAccount ||
         kind == kMaxTresRunMinsPerAccount;
}

bool is_broken(const Breach& it) {
  constexpr double kRounding = 1e-6;
  const LimitKind kind = it.bound.limit->kind;
  if (kind == kMinTres) return it.wanted < it.allowed;
  if (it.wanted > 0) return it.taken + it.wanted > it.allowed + kRounding;
  // Without "safe", a job may start for as long as any of a budget is left.
  return (kind == kGrpWall || kind == kGrpTresMins) && it.taken >= it.allowed;
}

void count_shared_nodes_once(Breach& breach, std::span<const NodeShare> shares) {
  const ByName<int64_t>& held = breach.bound.tally->jobs_by_node;
  breach.taken = static_cast<double>(held.size());
  const auto is_held = [&](const NodeShare& share) { return held.contains(share.node); };
  const double shared =
      shares.empty() ? breach.taken : static_cast<double>(std::ranges::count_if(shares, is_held));
  breach.wanted = std::max(0.0, breach.wanted - shared);
}

bool is_of_one_job(LimitKind kind) {
  return kind == kMaxWall || kind == kMaxTresMins || kind == kMaxTres || kind == kMinTres ||
         kind == kMaxTresPerNode;
}

// The lower names the reason, where a job breaks several limits.
std::tuple<bool, bool, ptrdiff_t> rank_at_start(const Bound& bound) {
  constexpr LimitKind kOrder[] = {
      kGrpJobs,        kGrpWall, kMaxJobsPerAccount, kMaxJobs,        kMaxWall,
      kGrpTresMins,    kGrpTres, kGrpTresRunMins,    kMaxTresMins,    kMaxTres,
      kMaxTresPerNode, kMinTres, kMaxTresPerAccount, kMaxTresPerUser, kMaxTresRunMinsPerAccount,
      kMaxTresRunMins};
  const LimitKind kind = bound.limit->kind;
  return {counts_tres(kind), bound.qos == nullptr, std::ranges::find(kOrder, kind) - kOrder};
}

std::pair<bool, ptrdiff_t> rank_at_submission(const Bound& bound) {
  constexpr LimitKind kOrder[] = {
      kMaxTresPerUser, kMaxTresPerAccount,   kGrpTres,  kGrpSubmit, kMaxTresMins,
      kGrpTresMins,    kGrpTresRunMins,      kMaxWall,  kGrpWall,   kMaxTres,
      kMaxTresPerNode, kMaxSubmitPerAccount, kMaxSubmit};
  return {bound.qos == nullptr, std::ranges::find(kOrder, bound.limit->kind) - kOrder};
}

}  // namespace

LimitCheck::LimitCheck(const ClusterConfig& config, const Registry& registry,
                       const AccountTree& tree, const UsageBook& book, const JobSpec& spec,
                       const Partition& partition)
    : config_(config),
      tree_(tree),
      book_(book),
      spec_(spec),
      partition_(partition),
      branch_(branch_of(registry, tree, spec, partition.name)),
      own_qos_(find_in(registry.qos, spec.qos)) {
  if (partition.qos != spec.qos) qos_[0] = find_in(registry.qos, partition.qos);
  qos_[1] = own_qos_;
  if (has_flag(own_qos_, kOverPartQos)) std::swap(qos_[0], qos_[1]);
}

// By one of the first QOS in order of precedence, which has the same limit.
bool LimitCheck::is_overridden(const AccountLimit& limit, size_t by_first) const {
  return std::any_of(qos_.begin(), qos_.begin() + by_first, [&](const Qos* qos) {
    return qos != nullptr && find_limit(qos->limits, limit.kind, limit.tres) != nullptr;
  });
}

template <class Visit>
void LimitCheck::for_each_bound(Visit visit) const {
  for (size_t i = 0; i < qos_.size(); ++i) {
    if (qos_[i] == nullptr || qos_[i]->limits.empty()) continue;
    const QosTallies& tallies = book_.of_qos(qos_[i]->name);
    for (const AccountLimit& limit : qos_[i]->limits) {
      if (is_overridden(limit, i)) continue;
      const Tally& tally = is_group_limit(limit.kind) ? tallies.all
                           : is_per_account(limit.kind)
                               ? tally_for(tallies.by_account, spec_.account)
                               : tally_for(tallies.by_user, spec_.user);
      visit(Bound{&limit, qos_[i], nullptr, &tally});
    }
  }
  for (size_t i = branch_; i != kNoBranch; i = tree_[i].parent) {
    for (const AccountLimit& limit : tree_[i].in_force.limits) {
      if ((i == branch_ || is_group_limit(limit.kind)) && !is_overridden(limit, qos_.size())) {
        visit(Bound{&limit, nullptr, tree_[i].own, &book_.of_branch(i)});
      }
    }
  }
}

bool LimitCheck::denies_on_limit() const {
  return has_flag(qos_[0], kDenyOnLimit) || has_flag(qos_[1], kDenyOnLimit);
}

double LimitCheck::requested(const Tres& tres, std::string_view name) const {
  if (const uint64_t* amount = find_in(tres, name)) return static_cast<double>(*amount);
  if (name != "billing") return 0;
  return static_cast<double>(billing_of(tres, partition_, config_.priority));
}

// With `safe`, a budget must have room for the whole job.
Breach LimitCheck::measure(const Bound& bound, const Tres& tres, bool safe) const {
  const AccountLimit& limit = *bound.limit;
  const Tally& tally = *bound.tally;
  const double amount = limit.tres.empty() ? 0 : requested(tres, limit.tres);
  const double minutes = spec_.time_limit_minutes.value_or(0);
  const double charged = minutes * usage_factor_;

  const auto promised = [&] { return amount_of(tally.promised_seconds, limit.tres) / 60; };
  const auto result = [&](double taken, double wanted) {
    double allowed = static_cast<double>(limit.value);
    if (bound.qos == nullptr && own_qos_ != nullptr &&
        (limit.kind == kGrpTres || limit.kind == kMaxTres)) {
      allowed = std::floor(allowed * own_qos_->limit_factor.value_or(1));
    }
    return Breach{bound, allowed, taken, wanted};
  };
  switch (limit.kind) {
    case kGrpJobs:
    case kMaxJobs:
    case kMaxJobsPerAccount:
      return result(static_cast<double>(tally.running), 1);
    case kGrpWall:
      return result(tally.wall_seconds / 60, safe ? charged : 0);
    case kMaxWall:
      return result(0, minutes);
    case kGrpTresMins: {
      const double used = amount_of(tally.used_seconds, limit.tres) / 60;
      if (amount == 0) return Breach{bound, 1};
      return safe ? result(used + promised(), amount * charged) : result(used, 0);
    }
    case kGrpTres:
    case kMaxTresPerAccount:
    case kMaxTresPerUser:
      return result(amount_of(tally.held, limit.tres), amount);
    case kGrpTresRunMins:
    case kMaxTresRunMins:
    case kMaxTresRunMinsPerAccount:
      return result(promised(), amount * charged);
    case kMaxTresMins:
      return result(0, amount * charged);
    case kMaxTres:
    case kMinTres:
      return result(0, amount);
    case kMaxTresPerNode:
      return result(0, std::floor(amount / std::max(1.0, requested(tres, "node"))));
    default:
      return result(0, 0);
  }
}

std::optional<Breach> LimitCheck::at_start(const Tres& tres, uint32_t alongside,
                                           std::span<const NodeShare> shares,
                                           Wanted* together) const {
  const bool safe = config_.enforcement.safe || has_flag(own_qos_, kUsageFactorSafe);
  std::optional<Breach> first;
  for_each_bound([&](const Bound& bound) {
    if (first && rank_at_start(first->bound) <= rank_at_start(bound)) return;
    Breach breach = measure(bound, tres, safe);
    if (counts_shared_nodes(*bound.limit)) count_shared_nodes_once(breach, shares);
    if (!is_of_one_job(bound.limit->kind)) {
      breach.taken += alongside * breach.wanted;
      if (together != nullptr) {
        double& earlier = (*together)[{bound.limit, bound.tally}];
        breach.taken += std::exchange(earlier, earlier + breach.wanted);
      }
    }
    if (is_broken(breach)) first = breach;
  });
  return first;
}

std::optional<Breach> LimitCheck::at_submission(uint32_t new_jobs) const {
  const bool denies = denies_on_limit();
  const Tres tres = denies ? requested_tres(spec_.resources) : Tres{};
  const Tally nothing;
  std::optional<Breach> first;
  for_each_bound([&](const Bound& bound) {
    if (first && rank_at_submission(first->bound) <= rank_at_submission(bound)) return;
    const LimitKind kind = bound.limit->kind;
    Breach breach{bound, static_cast<double>(bound.limit->value)};
    if (counts_submissions(kind)) {
      breach.taken = static_cast<double>(bound.tally->live);
      breach.wanted = new_jobs;
    } else if (denies && (counts_tres(kind) || is_duration(kind))) {
      // Only what could never start is refused.
      breach = measure({bound.limit, bound.qos, bound.association, &nothing}, tres, true);
      breach.bound = bound;
    } else {
      return;
    }
    if (is_broken(breach)) first = breach;
  });
  return first;
}

std::optional<uint32_t> LimitCheck::most_minutes() const {
  const bool denies = denies_on_limit();
  const Tres tres = denies ? requested_tres(spec_.resources) : Tres{};
  double most = kNoTimeLimit;
  for_each_bound([&](const Bound& bound) {
    const AccountLimit& limit = *bound.limit;
    const auto value = static_cast<double>(limit.value);
    if (is_duration(limit.kind)) most = std::min(most, value);
    if (denies && (limit.kind == kMaxTresMins || limit.kind == kGrpTresMins ||
                   limit.kind == kGrpTresRunMins)) {
      const double rate = requested(tres, limit.tres) * usage_factor_;
      if (rate > 0) most = std::min(most, value / rate);
    }
  });
  if (most >= kNoTimeLimit) return std::nullopt;
  return std::max(1U, static_cast<uint32_t>(most));
}

std::optional<uint32_t> LimitCheck::most_nodes() const {
  std::optional<uint32_t> most;
  for_each_bound([&](const Bound& bound) {
    const AccountLimit& limit = *bound.limit;
    if (!counts_shared_nodes(limit) && (limit.kind != kMaxTres || limit.tres != "node")) return;
    const double allowed = measure(bound, {}, false).allowed;
    most = static_cast<uint32_t>(std::min<double>(allowed, most.value_or(UINT32_MAX)));
  });
  return most;
}

}  // namespace bulkhead::control::inline accounts
