#include "control/accounts/books.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "base/overloaded.h"
#include "control/accounts/vocabulary.h"

namespace bulkhead::control::inline accounts {
namespace {

// An earlier release does not see other clusters' associations, and may have deleted what they
// name.
void drop_dangling_associations(Registry& registry) {
  const auto dangles = [&](const Association& it) {
    if (it.cluster.empty()) return false;
    return !registry.accounts.contains(it.account) ||
           (!it.user.empty() && !registry.users.contains(it.user)) ||
           (!is_top(it) && registry.parent_of(it) == nullptr);
  };
  std::vector<AssociationKey> keys;
  do {
    keys.clear();
    for (const auto& [key, it] : registry.associations) {
      if (dangles(it)) keys.push_back(key);
    }
    for (const AssociationKey& key : keys) registry.associations.erase(key);
  } while (!keys.empty());
}

}  // namespace

AccountBooks::AccountBooks(const ClusterConfig& cluster, const std::vector<AccountEntry>& stored,
                           UnixTime time)
    : config(cluster), now(time), usage(cluster, registry, tree, time), last_period(time) {
  const Overloaded keep{
      [&](const Account& it) { registry.accounts.restore(it.name, it); },
      [&](const AccountUser& it) { registry.users.restore(it.name, it); },
      [&](const Association& it) { registry.associations.restore(key_for(it), it); },
      [&](const Qos& it) { registry.qos.restore(it.name, it); },
      [&](const RecordedUsage& it) { usage.restore(it); },
      [&](const AccountsHeader& it) { registry.header = it; },
  };
  for (const AccountEntry& entry : stored) std::visit(keep, entry.body);
  is_stored = registry.association_of(kRootAccount) != nullptr;
  if (!is_stored) registry.seed();
  registry.settle();
  if (registry.clusters().size() > 1) drop_dangling_associations(registry);
  unstored = registry.changes();
  registry.settle();
  tree = AccountTree(registry);
  for (const auto& [key, it] : registry.associations) count(it, 1);
  index_qos();
  sum_up();
}

void AccountBooks::commit(const std::vector<std::pair<bool, uint32_t>>& resets) {
  charge_before_draft(!resets.empty());
  for (const auto& [of_qos, id] : resets) usage.reset(of_qos, id);
  std::ranges::move(is_stored ? registry.changes() : registry.everything(),
                    std::back_inserter(unstored));
  unstored.emplace_back().entry.body = registry.header;
  is_stored = true;
  bool has_other_qos = false;
  registry.qos.for_each_change([&](const Qos* before, const Qos* after) {
    has_other_qos = true;
    if (before != nullptr && (after == nullptr || after->id != before->id))
      usage.reset(true, before->id);
  });
  if (has_other_qos) index_qos();
  registry.users.for_each_change([&](const AccountUser* before, const AccountUser* after) {
    if (usage.has_jobs_of((before != nullptr ? before : after)->name)) usage.lose_count();
  });
  follow_associations();
  sum_up();
  registry.settle();
  if (!usage.is_counted()) fair_shares_.reset();
  if (fair_shares_) fair_shares_->resize(tree.branches().size());
}

void AccountBooks::charge_before_draft(bool resets) {
  bool matters = resets;
  std::vector<const Qos*> former_qos;
  registry.qos.for_each_change([&](const Qos* before, const Qos*) {
    matters = true;
    if (before != nullptr) former_qos.push_back(before);
  });
  registry.users.for_each_change([&](const AccountUser* before, const AccountUser* after) {
    matters |= usage.has_running_jobs_of((before != nullptr ? before : after)->name);
  });
  registry.associations.for_each_change([&](const Association* before, const Association* after) {
    matters |= usage.has_running_jobs_of((before != nullptr ? before : after)->user);
  });
  if (!matters) return;
  registry.flip();
  if (usage.keeps_usage()) charge_running();
  for (const Qos* qos : former_qos) usage.bring_up_to_date(*qos, now);
  registry.flip();
}

void AccountBooks::follow_associations() {
  std::set<uint32_t> gone;
  std::vector<uint32_t> kept;
  registry.associations.for_each_change([&](const Association* before, const Association* after) {
    if (before != nullptr) count(*before, -1);
    if (after != nullptr) count(*after, 1);
    if (before != nullptr && after != nullptr && before->id == after->id) {
      if (before->parent != after->parent) usage.lose_count();
      if (before->shares != after->shares) fair_shares_.reset();
      return;
    }
    const std::string& user = (before != nullptr ? before : after)->user;
    if (usage.has_jobs_of(user)) usage.lose_count();
    if (!user.empty()) fair_shares_.reset();
    if (after != nullptr) kept.push_back(after->id);
    if (before == nullptr) return;
    gone.insert(before->id);
    usage.vacate(tree.find_exactly(view_of(*before)), before->id);
  });
  // A renamed user's associations keep their ids, and so their usage.
  for (const uint32_t id : kept) gone.erase(id);
  for (const uint32_t id : gone) usage.reset(false, id);
  if (!tree.follow(registry)) usage.lose_count();
}

void AccountBooks::count(const Association& association, int sign) {
  if (std::ranges::any_of(association.limits, counts_shared_nodes)) with_limits_on_nodes_ += sign;
  if (!association.cluster.empty()) return;
  if (!association.limits.empty()) with_limits_ += sign;
  const uint32_t priority = association.priority.value_or(0);
  if ((with_priority_[priority] += sign) == 0) with_priority_.erase(priority);
}

void AccountBooks::index_qos() {
  usage.lose_count();
  rules.clear();
  qos_has_limits_ = qos_limits_nodes_ = false;
  top_qos_priority = 0;
  for (const auto& [name, qos] : registry.qos) {
    rules[name] = {.preempts = qos.preempts,
                   .preempt_mode = qos.preempt_mode,
                   .grace_seconds = qos.grace_seconds,
                   .exempt_seconds = qos.exempt_seconds,
                   .reserves = (qos.flags & kNoReserve) == 0,
                   .overrides_time_limit = (qos.flags & kPartitionTimeLimit) != 0,
                   .requires_reservation = (qos.flags & kRequiresReservation) != 0,
                   .priority = qos.priority};
    qos_has_limits_ |= !qos.limits.empty() || qos.usage_threshold;
    qos_limits_nodes_ |= std::ranges::any_of(qos.limits, counts_shared_nodes);
    top_qos_priority = std::max(top_qos_priority, qos.priority);
  }
}

void AccountBooks::sum_up() {
  has_limits = config.enforcement.limits && (qos_has_limits_ || with_limits_ > 0);
  top_association_priority = with_priority_.empty() ? 0 : with_priority_.rbegin()->first;
  usage.follow_tree(qos_limits_nodes_ || with_limits_on_nodes_ > 0);
}

void AccountBooks::rank() {
  usage.lose_count();
  fair_shares_.reset();
  fair_shares();
}

const std::vector<FairShare>& AccountBooks::fair_shares() {
  if (fair_shares_) return *fair_shares_;
  usage.ensure_counted(now);
  std::vector<double> billed(tree.branches().size());
  for (size_t i = 0; i < billed.size(); ++i)
    billed[i] = amount_of(usage.of_branch(i).used_seconds, "billing");
  return fair_shares_.emplace(rank_by_fair_tree(tree, billed));
}

void AccountBooks::charge_running() {
  if (!usage.has_running_jobs()) return;
  usage.charge_running(now);
  registry.header.charged_until = now;
  unstored.emplace_back().entry.body = registry.header;
}

void AccountBooks::welcome(const Person& who) {
  if (!who.is_admin || who.name.empty()) return;
  const AccountUser* user = find_in(registry.users, who.name);
  if (user != nullptr && !user->default_account.empty()) return;
  registry.enrol(who.name);
  commit();
}

bool AccountBooks::offers_qos(size_t branch, const std::string& qos) const {
  return registry.qos.contains(qos) &&
         (branch == kNoBranch || holds(tree[branch].in_force.qos, qos));
}

bool AccountBooks::is_under_usage_threshold(const JobSpec& spec, const Partition& partition) {
  const Qos* qos = find_in(registry.qos, spec.qos);
  if (qos == nullptr || !qos->usage_threshold) return false;
  const size_t branch = branch_of(spec, partition.name);
  return branch != kNoBranch && fair_shares()[branch].factor < *qos->usage_threshold;
}

Names AccountBooks::coordinated_by(const AccountUser& user, const std::string& cluster) const {
  Names accounts = user.coordinates;
  for (const Association* it : registry.associations_of_user(user.name)) {
    const Account* account = find_in(registry.accounts, it->account);
    if (it->cluster == cluster && account != nullptr && account->users_coordinate)
      accounts.push_back(it->account);
  }
  return registry.with_sub_accounts(accounts, cluster);
}

Authority AccountBooks::authority_of(const Person& who) const {
  if (who.is_admin) return Authority::kAdministrator;
  const AccountUser* user = find_in(registry.users, who.name);
  return user != nullptr ? user->authority : Authority::kUser;
}

}  // namespace bulkhead::control::inline accounts
