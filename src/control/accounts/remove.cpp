// sacctmgr delete.
#include <algorithm>

#include "control/accounts/editor.h"
#include "model/lists.h"

namespace bulkhead::control::inline accounts {
namespace {

constexpr std::string_view kUsersGone = "Deleting users (No Associations)...";

std::string line_of_user(const AccountEditor& editor, const AssociationKey& key) {
  return format("C = {:<10} A = {:<10} U = {:<9}{}", editor.name_of_cluster(key.cluster),
                key.account, key.user, key.partition.empty() ? "" : " P = " + key.partition);
}

// The records of its accounts and users stay, as in Slurm.
Result<> remove_clusters(AccountEditor& editor, const AccountFilter& filter) {
  Registry& draft = editor.draft();
  BH_TRY(editor.require(Authority::kAdministrator, "delete a cluster"));
  if (admits(filter.clusters, ""))
    return fail("The cluster cannot be removed from its own controller");
  Names names = draft.clusters();
  std::erase_if(names, [&](const std::string& name) { return !holds(filter.clusters, name); });
  for (const std::string& cluster : names) {
    for (const AssociationKey& key : editor.keys_on(cluster)) draft.associations.erase(key);
    editor.clear_default_accounts(cluster);
  }
  editor.report("Deleting clusters...", names);
  return {};
}

Result<> remove_accounts(AccountEditor& editor, const AccountFilter& filter) {
  Registry& draft = editor.draft();
  const std::vector<Association*> chosen = editor.select(filter, false);
  ByName<Names> by_cluster;
  for (const Association* own : chosen) {
    if (is_top(*own)) return fail("You are not allowed to remove the root account.");
    BH_TRY(editor.require_charge_of(own->parent, own->cluster));
    by_cluster[own->cluster].push_back(own->account);
  }
  Names names = editor.select_accounts(filter, chosen);
  if (filter.clusters.empty()) {
    for (const std::string& name : names) BH_TRY(editor.require_charge_everywhere(name));
  }
  std::vector<AssociationKey> keys;
  Names lines;
  for (const auto& [cluster, tops] : by_cluster) {
    AssociationList below;
    for (const std::string& account : draft.with_sub_accounts(tops, cluster)) {
      names.push_back(account);
      draft.add_associations_in(account, cluster, below);
    }
    draft.sort_as_tree(below);
    for (const Association* own : below) {
      const Association& it = *own;
      keys.push_back(key_for(it));
      lines.push_back(it.user.empty() ? editor.describe(it) : line_of_user(editor, keys.back()));
    }
  }
  BH_LET(const Names users, editor.delete_associations(keys));
  if (filter.clusters.empty()) {
    editor.report("Deleting accounts...", editor.delete_unused_accounts(std::move(names)));
  }
  if (!editor.outcome().changed) editor.report("Deleting account associations...", lines);
  editor.report(kUsersGone, users);
  return {};
}

Result<> remove_wckeys(AccountEditor& editor, const AccountFilter& filter) {
  BH_TRY(editor.require(Authority::kOperator, "take a WCKey away"));
  Names lines;
  for (const std::string& name : editor.select_users(filter)) {
    AccountUser& user = editor.draft().users.edit(name);
    for (const std::string& key : filter.wckeys) {
      if (!holds(user.wckeys, key)) continue;
      BH_TRY(editor.configure({{"WCKeys", key, '-'}}, nullptr, nullptr, &user));
      lines.push_back(format("C = {:<10} W = {:<20} U = {:<9}", editor.cluster(), key, name));
    }
  }
  editor.report("Deleting user WCKeys...", lines);
  return {};
}

Result<> remove_users(AccountEditor& editor, const AccountFilter& filter) {
  if (!filter.wckeys.empty()) return remove_wckeys(editor, filter);
  Registry& draft = editor.draft();
  std::vector<AssociationKey> keys;
  Names lines;
  for (const Association* own : editor.select(filter, true)) {
    BH_TRY(editor.require_charge_of(own->account, own->cluster));
    lines.push_back(line_of_user(editor, keys.emplace_back(key_for(*own))));
  }
  if (filter.narrows_associations() || !filter.clusters.empty()) {
    BH_LET(const Names users, editor.delete_associations(keys));
    editor.report("Deleting user associations...", lines);
    editor.report(kUsersGone, users);
    return {};
  }
  for (const AssociationKey& key : keys) draft.associations.erase(key);
  const Names names = editor.select_users(filter);
  for (const std::string& name : names) {
    const Authority least = std::max(draft.users.at(name).authority, Authority::kOperator);
    BH_TRY(editor.require(least, "delete the user " + name));
  }
  for (const std::string& name : names) draft.users.erase(name);
  editor.report("Deleting users...", names);
  return {};
}

Result<> remove_qos(AccountEditor& editor, const AccountFilter& filter) {
  Registry& draft = editor.draft();
  BH_TRY(editor.require(Authority::kAdministrator, "change a QOS"));
  const Names names = editor.select_qos(filter);
  for (const std::string& name : names) {
    const Names mentions = {name, '+' + name, '-' + name};
    std::vector<AssociationKey> holders;
    for (const auto& [key, association] : draft.associations) {
      if (association.default_qos == name) {
        return fail("Please remove the default QOS '{}' from this association first:\n {}", name,
                    editor.describe(association));
      }
      if (holds_any(association.qos, mentions)) holders.push_back(key);
    }
    // Not the way of "qos-=": what has no list left inherits again.
    for (const AssociationKey& key : holders) {
      for (const std::string& mention : mentions)
        std::erase(draft.associations.edit(key).qos, mention);
    }
    draft.qos.erase(name);
    for (const std::string& other : editor.select_qos({})) {
      if (holds(draft.qos.at(other).preempts, name))
        std::erase(draft.qos.edit(other).preempts, name);
    }
  }
  editor.report("Deleting QOS(s)...", names);
  return {};
}

}  // namespace

Result<> carry_out_remove(AccountEditor& editor, const AccountCommand& command) {
  if (command.where.empty()) return fail("No conditions given to remove, not executing.");
  BH_LET(const AccountFilter filter, read_filter(command, editor.cluster()));
  switch (command.subject) {
    case AccountSubject::kAccount:
      return remove_accounts(editor, filter);
    case AccountSubject::kUser:
      return remove_users(editor, filter);
    case AccountSubject::kQos:
      return remove_qos(editor, filter);
    case AccountSubject::kCoordinator: {
      const Names users = filter.users.empty() ? editor.select_users({}) : filter.users_as_typed;
      Names accounts = filter.accounts;
      for (const std::string& name : filter.users) {
        const AccountUser* user = find_in(editor.draft().users, name);
        if (user != nullptr && filter.accounts.empty())
          accounts.insert(accounts.end(), user->coordinates.begin(), user->coordinates.end());
      }
      sort_without_repeats(accounts);
      return editor.change_coordinators(users, accounts, false);
    }
    case AccountSubject::kCluster:
      return remove_clusters(editor, filter);
    default:
      return fail("An association is deleted through its account or its user");
  }
}

}  // namespace bulkhead::control::inline accounts
