#include "control/accounts/books.h"

#include <algorithm>

#include "base/overloaded.h"
#include "control/accounts/vocabulary.h"

namespace bulkhead::control::inline accounts {
namespace {

// An earlier release does not see other clusters' associations, and may have deleted what they
// name.
void drop_dangling_associations(Registry& registry) {
  const auto dangles = [&](const auto& entry) {
    const Association& it = entry.second;
    if (it.cluster.empty()) return false;
    return !registry.accounts.contains(it.account) ||
           (!it.user.empty() && !registry.users.contains(it.user)) ||
           (!is_top(it) && registry.parent_of(it) == nullptr);
  };
  while (std::erase_if(registry.associations, dangles) > 0) {
  }
}

}  // namespace

AccountBooks::AccountBooks(const ClusterConfig& cluster, const std::vector<AccountEntry>& stored,
                           UnixTime time)
    : config(cluster), now(time), usage(cluster, registry, tree, time), last_period(time) {
  const Overloaded keep{
      [&](const Account& it) { registry.accounts[it.name] = it; },
      [&](const AccountUser& it) { registry.users[it.name] = it; },
      [&](const Association& it) { registry.associations[key_for(it)] = it; },
      [&](const Qos& it) { registry.qos[it.name] = it; },
      [&](const RecordedUsage& it) { usage.restore(it); },
      [&](const AccountsHeader& it) { registry.header = it; },
  };
  for (const AccountEntry& entry : stored) std::visit(keep, entry.body);
  is_stored = registry.association_of(kRootAccount) != nullptr;
  if (!is_stored) registry.seed();
  if (registry.clusters().size() > 1) {
    const Registry loaded = registry;
    drop_dangling_associations(registry);
    unstored = changes_between(loaded, registry);
  }
  index();
}

void AccountBooks::commit(Registry draft) {
  const Registry nothing;
  std::ranges::move(changes_between(is_stored ? registry : nothing, draft),
                    std::back_inserter(unstored));
  unstored.push_back({{draft.header}});
  is_stored = true;
  registry = std::move(draft);
  index();
}

void AccountBooks::index() {
  tree = AccountTree(registry);
  rules.clear();
  accounts_of_coordinators.clear();
  for (const auto& [name, account] : registry.accounts) {
    if (account.users_coordinate) accounts_of_coordinators.push_back(name);
  }
  has_limits = false;
  top_qos_priority = top_association_priority = 0;
  for (const auto& [name, qos] : registry.qos) {
    rules[name] = {.preempts = qos.preempts,
                   .preempt_mode = qos.preempt_mode,
                   .grace_seconds = qos.grace_seconds,
                   .exempt_seconds = qos.exempt_seconds,
                   .reserves = (qos.flags & kNoReserve) == 0,
                   .overrides_time_limit = (qos.flags & kPartitionTimeLimit) != 0,
                   .requires_reservation = (qos.flags & kRequiresReservation) != 0,
                   .priority = qos.priority};
    has_limits |= !qos.limits.empty() || qos.usage_threshold;
    top_qos_priority = std::max(top_qos_priority, qos.priority);
  }
  for (const auto& [key, it] : registry.associations) {
    if (!it.cluster.empty()) break;
    has_limits |= !it.limits.empty();
    top_association_priority = std::max(top_association_priority, it.priority.value_or(0));
  }
  has_limits &= config.enforcement.limits;
  rank();
}

void AccountBooks::rank() {
  usage.recount(now);
  std::vector<double> billed(tree.branches().size());
  for (size_t i = 0; i < billed.size(); ++i) {
    billed[i] = amount_of(usage.of_branch(i).used_seconds, "billing");
  }
  fair_shares = rank_by_fair_tree(tree, billed);
}

void AccountBooks::charge_running() {
  if (!usage.has_running_jobs()) return;
  usage.charge_running(now);
  registry.header.charged_until = now;
  unstored.push_back({{registry.header}});
}

void AccountBooks::welcome(const Person& who) {
  if (!who.is_admin || who.name.empty()) return;
  const AccountUser* user = find_in(registry.users, who.name);
  if (user != nullptr && !user->default_account.empty()) return;
  Registry draft = registry;
  draft.enrol(who.name);
  commit(std::move(draft));
}

bool AccountBooks::offers_qos(size_t branch, const std::string& qos) const {
  return registry.qos.contains(qos) &&
         (branch == kNoBranch || holds(tree[branch].in_force.qos, qos));
}

bool AccountBooks::is_under_usage_threshold(const JobSpec& spec, const Partition& partition) const {
  const Qos* qos = find_in(registry.qos, spec.qos);
  if (qos == nullptr || !qos->usage_threshold) return false;
  const size_t branch = branch_of(spec, partition.name);
  return branch != kNoBranch && fair_shares[branch].factor < *qos->usage_threshold;
}

Names AccountBooks::coordinated_by(const AccountUser& user, const AccountTree& of_cluster) const {
  Names accounts = user.coordinates;
  for (const std::string& account : accounts_of_coordinators) {
    if (registry.has_association(user.name, account, of_cluster[0].own->cluster))
      accounts.push_back(account);
  }
  return of_cluster.with_sub_accounts(accounts);
}

Authority AccountBooks::authority_of(const Person& who) const {
  if (who.is_admin) return Authority::kAdministrator;
  const AccountUser* user = find_in(registry.users, who.name);
  return user != nullptr ? user->authority : Authority::kUser;
}

}  // namespace bulkhead::control::inline accounts
