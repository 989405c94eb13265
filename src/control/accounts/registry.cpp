#include "control/accounts/registry.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "control/accounts/vocabulary.h"

namespace bulkhead::control::inline accounts {
namespace {

template <class Table>
void add_changes(const Table& table, std::vector<AccountChange>& changes) {
  // The removals come first, since a renamed record is stored under the same key.
  table.for_each_change([&](const auto* before, const auto* after) {
    if (before != nullptr && (after == nullptr || key_of({*after}) != key_of({*before})))
      changes.push_back({{*before}, true});
  });
  table.for_each_change([&](const auto*, const auto* after) {
    if (after != nullptr) changes.push_back({{*after}});
  });
}

template <class Self, class Visit>
void for_each_table(Self& registry, Visit visit) {
  visit(registry.accounts);
  visit(registry.users);
  visit(registry.associations);
  visit(registry.qos);
}

}  // namespace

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
  accounts.put(kRootAccount, {kRootAccount, "default root account", kRootAccount});
  qos.put(kNormalQos, {.id = 1, .name = kNormalQos, .description = "Normal QOS default"});
  open_cluster("");
}

Association& Registry::add(Association association) {
  association.id = header.next_association++;
  const AssociationKey key = key_for(association);
  return associations.put(key, std::move(association));
}

void Registry::enrol(const std::string& user) {
  AccountUser& record = users.edit(user);
  record.name = user;
  record.default_account = kRootAccount;
  record.authority = Authority::kAdministrator;
  if (!has_association(user, kRootAccount)) add({.account = kRootAccount, .user = user});
}

void Registry::open_cluster(const std::string& cluster) {
  Association& top = add({.account = kRootAccount, .cluster = cluster});
  if (qos.contains(kNormalQos)) top.qos = {kNormalQos};
  const AccountUser root{.name = "root", .authority = Authority::kAdministrator};
  if (!users.contains(root.name)) users.put(root.name, root);
  set_default_account(users.edit(root.name), cluster, kRootAccount);
  add({.account = kRootAccount, .user = root.name, .cluster = cluster});
}

std::vector<AccountChange> Registry::changes() const {
  std::vector<AccountChange> changes;
  for_each_table(*this, [&](const auto& table) { add_changes(table, changes); });
  return changes;
}

std::vector<AccountChange> Registry::everything() const {
  std::vector<AccountChange> changes;
  for_each_table(*this, [&](const auto& table) {
    for (const auto& entry : table) changes.push_back({{entry.second}});
  });
  return changes;
}

void Registry::flip() {
  for_each_table(*this, [](auto& table) { table.flip(); });
}

void Registry::settle() {
  for_each_table(*this, [](auto& table) { table.settle(); });
}

void Registry::undo(const AccountsHeader& former) {
  flip();
  settle();
  header = former;
}

Names Registry::clusters() const {
  Names names;
  for (auto at = associations.begin(); at != associations.end();
       at = associations.lower_bound({.cluster = names.back() + '\0'})) {
    names.push_back(at->first.cluster);
  }
  return names;
}

const Association* Registry::association_of(std::string_view account,
                                            std::string_view cluster) const {
  return find_in(associations, AssociationView{account, "", "", cluster});
}

const Association* Registry::parent_of(const Association& association) const {
  return find_in(associations, view_of_parent(association));
}

AssociationList Registry::associations_of_user(std::string_view user) const {
  AssociationList list;
  const auto& kin = associations.index();
  for (auto at = kin.lower_bound(KinOrder::Place{user}); at != kin.end() && (*at)->user == user;
       ++at) {
    list.push_back(*at);
  }
  return list;
}

void Registry::add_associations_in(std::string_view account, std::string_view cluster,
                                   AssociationList& list) const {
  for (auto at = associations.lower_bound({account, "", "", cluster});
       at != associations.end() && at->first.account == account && at->first.cluster == cluster;
       ++at) {
    list.push_back(&at->second);
  }
}

Names Registry::lineage_of(const std::string& account, const std::string& cluster) const {
  Names lineage{account};
  for (const Association* at = association_of(account, cluster);
       at != nullptr && !at->parent.empty(); at = parent_of(*at)) {
    lineage.push_back(at->parent);
  }
  return lineage;
}

Names Registry::with_sub_accounts(const Names& names, const std::string& cluster) const {
  std::set<std::string_view> all;
  for (const std::string& name : names) {
    const Association* top = association_of(name, cluster);
    if (top == nullptr) continue;
    walk(*top, [&](const Association& it, size_t) {
      return it.user.empty() && all.insert(it.account).second;
    });
  }
  return {all.begin(), all.end()};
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

void Registry::walk(const Association& top,
                    const std::function<bool(const Association&, size_t depth)>& visit) const {
  const auto& kin = associations.index();
  std::vector<std::pair<const Association*, size_t>> pending = {{&top, 0}};
  AssociationList below;
  while (!pending.empty()) {
    const auto [own, depth] = pending.back();
    pending.pop_back();
    if (!visit(*own, depth) || !own->user.empty()) continue;
    below.clear();
    add_associations_in(own->account, own->cluster, below);
    for (auto at = kin.lower_bound(KinOrder::Place{"", own->cluster, own->account});
         at != kin.end() && view_of_parent(**at) == view_of(*own) && (*at)->user.empty(); ++at) {
      below.push_back(*at);
    }
    // The first is its own.
    for (size_t i = below.size() - 1; i > 0; --i) pending.emplace_back(below[i], depth + 1);
  }
}

void Registry::sort_as_tree(AssociationList& list, std::string_view own_name) const {
  if (list.size() < 2) return;
  using Place = std::tuple<std::string_view, Names, std::string_view, std::string_view>;
  std::map<Place, const Association*> sorted;
  for (const Association* it : list) {
    Names path = lineage_of(it->account, it->cluster);
    std::ranges::reverse(path);
    const std::string_view cluster = it->cluster.empty() ? own_name : it->cluster;
    sorted.emplace(Place(cluster, std::move(path), it->user, it->partition), it);
  }
  list.clear();
  for (const auto& [place, it] : sorted) list.push_back(it);
}

}  // namespace bulkhead::control::inline accounts
