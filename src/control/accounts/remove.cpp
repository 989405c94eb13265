// sacctmgr delete.
#include <algorithm>

#include "control/accounts/editor.h"
#include "model/lists.h"

namespace bulkhead::control::inline accounts {
namespace {

Result<> remove_accounts(AccountEditor& editor, const AccountFilter& filter) {
  Registry& draft = editor.draft();
  Names names;
  for (const Association* own : editor.select(filter, false)) {
    if (own->parent.empty()) return fail("You are not allowed to remove the root account.");
    BH_TRY(editor.require_charge_of(own->parent));
    names.push_back(own->account);
  }
  if (names.empty()) return {};
  names = AccountTree(draft).with_sub_accounts(names);
  for (const std::string& name : names) draft.accounts.erase(name);
  std::erase_if(draft.associations,
                [&](const auto& it) { return !draft.accounts.contains(it.second.account); });
  editor.report("Deleting accounts...", names);
  editor.report("Deleting users (No Associations)...", editor.settle_users());
  return {};
}

Result<> remove_users(AccountEditor& editor, const AccountFilter& filter) {
  Registry& draft = editor.draft();
  Names lines;
  const std::vector<Association*> chosen = editor.select(filter, true);
  for (const Association* own : chosen) BH_TRY(editor.require_charge_of(own->account));
  for (const Association* own : chosen) {
    lines.push_back(format("C = {:<10} A = {:<10} U = {:<9}{}", editor.cluster(), own->account,
                           own->user, own->partition.empty() ? "" : " P = " + own->partition));
    draft.associations.erase(key_for(*own));
  }
  if (filter.narrows_associations()) {
    editor.report("Deleting user associations...", lines);
    if (!lines.empty()) editor.report("Deleting users (No Associations)...", editor.settle_users());
    return {};
  }
  Names names;
  for (const auto& [name, user] : draft.users) {
    if (!filter.passes(user)) continue;
    BH_TRY(
        editor.require(std::max(user.authority, Authority::kOperator), "delete the user " + name));
    names.push_back(name);
  }
  for (const std::string& name : names) draft.users.erase(name);
  editor.report("Deleting users...", names);
  return {};
}

Result<> remove_qos(AccountEditor& editor, const AccountFilter& filter) {
  Registry& draft = editor.draft();
  BH_TRY(editor.require(Authority::kAdministrator, "change a QOS"));
  Names names;
  for (const auto& [name, qos] : draft.qos) {
    if (!filter.other_cluster && filter.passes(qos)) names.push_back(name);
  }
  for (const std::string& name : names) {
    for (auto& [key, association] : draft.associations) {
      if (association.default_qos == name) {
        return fail("Please remove the default QOS '{}' from this association first:\n {}", name,
                    editor.describe(association));
      }
      // Not the way of "qos-=": what has no list left inherits again.
      for (const char* prefix : {"", "+", "-"}) std::erase(association.qos, prefix + name);
    }
    draft.qos.erase(name);
    for (auto& [other, qos] : draft.qos) std::erase(qos.preempts, name);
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
      if (filter.other_cluster) return {};
      Names users = filter.users;
      Names accounts = filter.accounts;
      for (const auto& [name, user] : editor.draft().users) {
        if (filter.users.empty()) users.push_back(name);
        if (filter.accounts.empty() && holds(filter.users, name)) {
          accounts.insert(accounts.end(), user.coordinates.begin(), user.coordinates.end());
        }
      }
      sort_without_repeats(accounts);
      return editor.change_coordinators(users, accounts, false);
    }
    case AccountSubject::kCluster:
      return fail("The cluster cannot be removed from its own controller");
    default:
      return fail("An association is deleted through its account or its user");
  }
}

}  // namespace bulkhead::control::inline accounts
