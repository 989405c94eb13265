#include "control/accounts/registry.h"

#include <algorithm>

#include "control/accounts/vocabulary.h"

namespace bulkhead::control::inline accounts {
namespace {

Association inherit(Association own, const Association& parent) {
  if (!own.priority) own.priority = parent.priority;
  if (own.default_qos.empty()) own.default_qos = parent.default_qos;
  for (const AccountLimit& limit : parent.limits) {
    if (!is_group_limit(limit.kind) && find_limit(own.limits, limit.kind, limit.tres) == nullptr) {
      own.limits.push_back(limit);
    }
  }
  std::ranges::sort(own.limits, {}, [](const auto& it) { return std::tie(it.kind, it.tres); });
  if (!own.qos.empty() && own.qos[0].find_first_of("+-") != 0) return own;
  Names allowed = parent.qos;
  for (const std::string& change : own.qos) {
    std::erase(allowed, change.substr(1));
    if (change.starts_with('+')) allowed.push_back(change.substr(1));
  }
  sort_without_repeats(allowed);
  own.qos = std::move(allowed);
  return own;
}

template <class Map>
void compare(const Map& before, const Map& after, std::vector<AccountChange>& changes) {
  for (const auto& [key, old] : before) {
    const auto* now = find_in(after, key);
    if (now == nullptr || (!(*now == old) && key_of({*now}) != key_of({old}))) {
      changes.push_back({{old}, true});
    }
  }
  for (const auto& [key, now] : after) {
    const auto* old = find_in(before, key);
    if (old == nullptr || !(*old == now)) changes.push_back({{now}});
  }
}

}  // namespace

std::string default_account_on(const AccountUser& user, const std::string& cluster) {
  if (cluster.empty()) return user.default_account;
  const auto found = std::ranges::find(user.other_defaults, cluster, &DefaultElsewhere::cluster);
  return found != user.other_defaults.end() ? found->account : "";
}

void set_default_account(AccountUser& user, const std::string& cluster,
                         const std::string& account) {
  if (cluster.empty()) {
    user.default_account = account;
    return;
  }
  std::vector<DefaultElsewhere>& list = user.other_defaults;
  std::erase_if(list, [&](const DefaultElsewhere& it) { return it.cluster == cluster; });
  if (!account.empty()) list.push_back({cluster, account});
  std::ranges::sort(list, {}, &DefaultElsewhere::cluster);
}

void Registry::seed() {
  header.next_association = 1;
  header.next_qos = 2;
  accounts[kRootAccount] = {kRootAccount, "default root account", kRootAccount};
  qos[kNormalQos] = {.id = 1, .name = kNormalQos, .description = "Normal QOS default"};
  open_cluster("");
}

Association& Registry::add(Association association) {
  association.id = header.next_association++;
  return associations[key_for(association)] = association;
}

void Registry::enrol(const std::string& user) {
  AccountUser& record = users[user];
  record.name = user;
  record.default_account = kRootAccount;
  record.authority = Authority::kAdministrator;
  if (!has_association(user, kRootAccount)) add({.account = kRootAccount, .user = user});
}

void Registry::open_cluster(const std::string& cluster) {
  Association& top = add({.account = kRootAccount, .cluster = cluster});
  if (qos.contains(kNormalQos)) top.qos = {kNormalQos};
  const AccountUser root{.name = "root", .authority = Authority::kAdministrator};
  set_default_account(users.try_emplace(root.name, root).first->second, cluster, kRootAccount);
  add({.account = kRootAccount, .user = root.name, .cluster = cluster});
}

Names Registry::clusters() const {
  Names names;
  for (auto at = associations.begin(); at != associations.end();
       at = associations.lower_bound({.cluster = names.back() + '\0'})) {
    names.push_back(at->first.cluster);
  }
  return names;
}

const Association* Registry::association_of(const std::string& account,
                                            const std::string& cluster) const {
  return find_in(associations, AssociationKey{account, "", "", cluster});
}

const Association* Registry::parent_of(const Association& association) const {
  return association_of(association.user.empty() ? association.parent : association.account,
                        association.cluster);
}

Names Registry::lineage_of(const std::string& account, const std::string& cluster) const {
  Names lineage{account};
  for (const Association* at = association_of(account, cluster);
       at != nullptr && !at->parent.empty(); at = parent_of(*at)) {
    lineage.push_back(at->parent);
  }
  return lineage;
}

bool Registry::has_association(const std::string& user, const std::string& account,
                               const std::string& cluster) const {
  const auto next = associations.lower_bound({account, user, "", cluster});
  return next != associations.end() && next->first.account == account && next->first.user == user &&
         next->first.cluster == cluster;
}

bool Registry::coordinates(const std::string& user, const std::string& account,
                           const std::string& cluster) const {
  const AccountUser* record = find_in(users, user);
  if (record == nullptr) return false;
  return std::ranges::any_of(lineage_of(account, cluster), [&](const std::string& name) {
    const Account* above = find_in(accounts, name);
    return holds(record->coordinates, name) ||
           (above != nullptr && above->users_coordinate && has_association(user, name, cluster));
  });
}

Association Registry::in_force(const Association& association) const {
  const Association* parent = parent_of(association);
  return inherit(association, parent != nullptr ? in_force(*parent) : Association{});
}

std::vector<AccountChange> changes_between(const Registry& before, const Registry& after) {
  std::vector<AccountChange> changes;
  compare(before.accounts, after.accounts, changes);
  compare(before.users, after.users, changes);
  compare(before.associations, after.associations, changes);
  compare(before.qos, after.qos, changes);
  return changes;
}

AccountTree::AccountTree(const Registry& registry, const std::string& cluster) {
  std::map<std::string_view, std::vector<const Association*>> children;
  for (const bool users : {true, false}) {
    for (auto at = registry.associations.lower_bound({.cluster = cluster});
         at != registry.associations.end() && at->first.cluster == cluster; ++at) {
      const Association& it = at->second;
      if (it.user.empty() != users) children[users ? it.account : it.parent].push_back(&it);
    }
  }
  if (cluster.empty()) branches_.reserve(registry.associations.size());
  std::vector<std::pair<const Association*, size_t>> pending = {
      {registry.association_of(kRootAccount, cluster), kNoBranch}};
  while (!pending.empty()) {
    const auto [own, parent] = pending.back();
    pending.pop_back();
    const size_t index = branches_.size();
    const bool is_root = parent == kNoBranch;
    Association in_force = is_root ? inherit(*own, {}) : inherit(*own, branches_[parent].in_force);
    branches_.push_back(
        {own, std::move(in_force), parent, index + 1, is_root ? 0 : branches_[parent].depth + 1});
    index_[{own->account, own->user, own->partition}] = index;
    if (!own->user.empty()) continue;
    const auto& below = children[own->account];
    for (auto child = below.rbegin(); child != below.rend(); ++child) {
      pending.emplace_back(*child, index);
    }
  }
  for (size_t i = branches_.size() - 1; i > 0; --i) {
    size_t& end = branches_[branches_[i].parent].end;
    end = std::max(end, branches_[i].end);
  }
}

size_t AccountTree::find(std::string_view account, std::string_view user,
                         std::string_view partition) const {
  auto found = index_.find({account, user, partition});
  if (found == index_.end() && !partition.empty()) found = index_.find({account, user, ""});
  return found == index_.end() ? kNoBranch : found->second;
}

Names AccountTree::with_sub_accounts(const Names& accounts) const {
  Names all;
  for (const std::string& account : accounts) {
    const size_t top = find(account);
    if (top == kNoBranch) continue;
    for (size_t i = top; i < branches_[top].end; ++i) {
      if (branches_[i].own->user.empty()) all.push_back(branches_[i].own->account);
    }
  }
  sort_without_repeats(all);
  return all;
}

}  // namespace bulkhead::control::inline accounts
