// sacctmgr delete.
#include <algorithm>

#include "base/text.h"
#include "control/accounts/editor.h"
#include "control/accounts/vocabulary.h"
#include "model/lists.h"

namespace bulkhead {

Result<> AccountEditor::remove(const AccountCommand& command) {
  if (command.where.empty()) return fail("No conditions given to remove, not executing.");
  BH_LET(const AccountFilter filter, read_filter(command, config_.name));
  switch (command.subject) {
    case AccountSubject::kAccount:
      return remove_accounts(filter);
    case AccountSubject::kUser:
      return remove_users(filter);
    case AccountSubject::kQos:
      return remove_qos(filter);
    case AccountSubject::kCoordinator: {
      if (filter.other_cluster) return {};
      Names users = filter.users;
      Names accounts = filter.accounts;
      for (const auto& [name, user] : draft_.users) {
        if (filter.users.empty()) users.push_back(name);
        if (filter.accounts.empty() && holds(filter.users, name)) {
          accounts.insert(accounts.end(), user.coordinates.begin(), user.coordinates.end());
        }
      }
      sort_without_repeats(accounts);
      return change_coordinators(users, accounts, false);
    }
    case AccountSubject::kCluster:
      return fail("The cluster cannot be removed from its own controller");
    default:
      return fail("An association is deleted through its account or its user");
  }
}

// Deletes the users who have no association left, and gives their names. Where a user's default
// account has gone, another of the user's takes its place.
std::vector<std::string> AccountEditor::settle_users() {
  ByName<std::string> some_account;
  for (const auto& [key, it] : draft_.associations) some_account.try_emplace(it.user, it.account);
  Names gone;
  for (auto& [name, user] : draft_.users) {
    std::erase_if(user.coordinates, [&](const auto& it) { return !draft_.accounts.contains(it); });
    if (draft_.has_association(name, user.default_account)) continue;
    const std::string* other = find_in(some_account, name);
    user.default_account = other != nullptr ? *other : "";
    // A coordinator cannot take away what an operator has given.
    const bool is_protected = !covers(authority_, user.authority) ||
                              (authority_ == Authority::kUser && !user.coordinates.empty());
    if (other == nullptr && !is_protected) gone.push_back(name);
  }
  for (const std::string& name : gone) draft_.users.erase(name);
  return gone;
}

Result<> AccountEditor::remove_accounts(const AccountFilter& filter) {
  Names names;
  for (const Association* own : select(filter, false)) {
    if (own->parent.empty()) return fail("You are not allowed to remove the root account.");
    BH_TRY(require_charge_of(own->parent));
    names.push_back(own->account);
  }
  if (names.empty()) return {};
  names = AccountTree(draft_).with_sub_accounts(names);
  for (const std::string& name : names) draft_.accounts.erase(name);
  std::erase_if(draft_.associations,
                [&](const auto& it) { return !draft_.accounts.contains(it.second.account); });
  report("Deleting accounts...", names);
  report("Deleting users (No Associations)...", settle_users());
  return {};
}

Result<> AccountEditor::remove_users(const AccountFilter& filter) {
  Names lines;
  const std::vector<Association*> chosen = select(filter, true);
  for (const Association* own : chosen) BH_TRY(require_charge_of(own->account));
  for (const Association* own : chosen) {
    lines.push_back(format("C = {:<10} A = {:<10} U = {:<9}{}", config_.name, own->account,
                           own->user, own->partition.empty() ? "" : " P = " + own->partition));
    draft_.associations.erase(key_for(*own));
  }
  if (filter.narrows_associations()) {
    report("Deleting user associations...", lines);
    if (!lines.empty()) report("Deleting users (No Associations)...", settle_users());
    return {};
  }
  Names names;
  for (const auto& [name, user] : draft_.users) {
    if (!filter.passes(user)) continue;
    BH_TRY(require(std::max(user.authority, Authority::kOperator), "delete the user " + name));
    names.push_back(name);
  }
  for (const std::string& name : names) draft_.users.erase(name);
  report("Deleting users...", names);
  return {};
}

Result<> AccountEditor::remove_qos(const AccountFilter& filter) {
  BH_TRY(require(Authority::kAdministrator, "change a QOS"));
  Names names;
  for (const auto& [name, qos] : draft_.qos) {
    if (!filter.other_cluster && filter.passes(qos)) names.push_back(name);
  }
  for (const std::string& name : names) {
    for (auto& [key, association] : draft_.associations) {
      if (association.default_qos == name) {
        return fail("Please remove the default QOS '{}' from this association first:\n {}", name,
                    describe(association));
      }
      // Not the way of "qos-=": what has no list left inherits again.
      for (const char* prefix : {"", "+", "-"}) std::erase(association.qos, prefix + name);
    }
    draft_.qos.erase(name);
    for (auto& [other, qos] : draft_.qos) std::erase(qos.preempts, name);
  }
  report("Deleting QOS(s)...", names);
  return {};
}

// The QOS stay, since a dump of an older Slurm has none.
Result<> AccountEditor::clean() {
  BH_TRY(require(Authority::kAdministrator, "load a file"));
  cleaned_ = draft_;
  draft_ = {};
  draft_.seed();
  draft_.qos = cleaned_.qos;
  draft_.header = cleaned_.header;
  if (!draft_.qos.contains(kNormalQos)) draft_.associations.at({kRootAccount, "", ""}).qos.clear();
  Association& of_root = draft_.associations.at({kRootAccount, "root", ""});
  const Association* former = find_in(cleaned_.associations, key_for(of_root));
  of_root.id = former != nullptr ? former->id : draft_.header.next_association++;
  // Whoever loads the file keeps a place, and with it any running jobs.
  const Association* own =
      find_in(cleaned_.associations, AssociationKey{kRootAccount, person_, ""});
  if (own != nullptr && person_ != of_root.user) {
    draft_.enrol(person_);
    draft_.associations.at(key_for(*own)).id = own->id;
  }
  return {};
}

}  // namespace bulkhead
