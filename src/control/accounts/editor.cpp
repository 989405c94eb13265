#include "control/accounts/editor.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "control/accounts/settings.h"
#include "control/accounts/vocabulary.h"
#include "model/lists.h"

namespace bulkhead::control::inline accounts {
namespace {

Failure forbidden(const std::string& why) {
  return Failure(Error{"Access/permission denied: " + why, EACCES});
}

Failure unknown_option(const AccountTerm& term) {
  return fail("Unknown option: {}={}\nUse keyword 'where' to modify condition", term.key,
              term.value);
}

bool has_tres(const ClusterConfig& config, const std::string& tres) {
  const auto has = [&](const std::vector<Counted>& list, const std::string& prefix) {
    return std::ranges::any_of(list, [&](const Counted& it) {
      return equals_ignoring_case(tres, prefix + it.name) ||
             equals_ignoring_case(tres, prefix + it.name + ":" + it.type);
    });
  };
  if (tres.starts_with("license/")) return has(config.licenses, "license/");
  if (!tres.starts_with("gres/") || holds(config.gres_types, tres.substr(5))) return true;
  return std::ranges::any_of(config.nodes,
                             [&](const NodeSpec& node) { return has(node.gres, "gres/"); });
}

}  // namespace

Result<> AccountEditor::require(Authority least, std::string_view action) const {
  if (covers(authority_, least)) return {};
  return forbidden(format("only an {} may {}", to_lower(format_authority(least)), action));
}

Result<> AccountEditor::require_charge_of(const std::string& account,
                                          const std::string& cluster) const {
  if (covers(authority_, Authority::kOperator) || draft_.coordinates(person_, account, cluster))
    return {};
  return forbidden(
      format("you are not an operator, or a coordinator of the account '{}'", account));
}

Result<> AccountEditor::require_charge_everywhere(const std::string& account) const {
  if (!has_any_association(account)) return require_charge_of(account, "");
  for (const std::string& cluster : draft_.clusters()) {
    if (draft_.association_of(account, cluster) != nullptr)
      BH_TRY(require_charge_of(account, cluster));
  }
  return {};
}

bool AccountEditor::has_any_association(const std::string& account) const {
  return std::ranges::any_of(draft_.clusters(), [&](const std::string& cluster) {
    return draft_.association_of(account, cluster) != nullptr;
  });
}

Result<> AccountEditor::check_user_change(const AccountUser& before,
                                          const AccountUser& after) const {
  if (before == after) return {};
  if (before.authority != after.authority) {
    BH_TRY(require(std::max({before.authority, after.authority, Authority::kOperator}),
                   "give or take that AdminLevel"));
  }
  if (before.name == person_ && before.wckeys == after.wckeys) return {};
  return require(Authority::kOperator, "change that about a user");
}

// A coordinator shares out what the account has, and cannot grant more.
Result<> AccountEditor::check_within_parent(const Association& before,
                                            const Association& after) const {
  if (covers(authority_, Authority::kOperator)) return {};
  const Association& parent = *draft_.parent_of(after);
  for (const AccountLimit& limit : after.limits) {
    if (holds(before.limits, limit)) continue;
    for (const Association* above = &parent; above != nullptr; above = draft_.parent_of(*above)) {
      const AccountLimit* ceiling = find_limit(above->limits, limit.kind, limit.tres);
      if (ceiling == nullptr) continue;
      if (limit.value <= ceiling->value) break;
      return forbidden(format("a coordinator cannot raise {} above the {} of the account '{}'",
                              name_of(limit.kind, false), format_limit({*ceiling}, limit.kind),
                              above->account));
    }
  }
  const Association offered = draft_.in_force(parent);
  if (after.priority != before.priority && after.priority > offered.priority.value_or(0))
    return forbidden("a coordinator cannot raise Priority above the account's");
  const Names held = draft_.in_force(before).qos;
  for (const std::string& name : draft_.in_force(after).qos) {
    if (!holds(offered.qos, name) && !holds(held, name)) {
      return forbidden(
          format("the account '{}' does not have the QOS '{}' to give", parent.account, name));
    }
  }
  return {};
}

// A load is not held to this, so that a site can try its accounts on a smaller cluster.
Result<> AccountEditor::check_tres_exist(const Terms& terms) const {
  for (const AccountTerm& term : terms) {
    const LimitName* name = find_limit_name(term.key);
    if (name == nullptr) continue;
    std::vector<AccountLimit> limits;
    BH_TRY(set_limit(limits, *name, term));
    for (const AccountLimit& limit : limits) {
      if (!has_tres(config_, limit.tres)) return fail("no TRES known by type {}", limit.tres);
    }
  }
  return {};
}

Result<> AccountEditor::configure(const Terms& terms, Association* association, Account* account,
                                  AccountUser* user) {
  const Association before = association != nullptr ? *association : Association{};
  for (const AccountTerm& term : terms) {
    Result<bool> known = false;
    if (account != nullptr) known = apply_setting(*account, term);
    if (user != nullptr) known = apply_setting(*user, term);
    if (known && !*known && association != nullptr) {
      known = apply_setting(*association, term, draft_);
    }
    if (!known) return Failure(known.error());
    if (!*known) return unknown_option(term);
  }
  if (association == nullptr || *association == before) return {};
  return check_within_parent(before, *association);
}

Result<> AccountEditor::configure(const Terms& terms, Qos& qos) {
  for (const AccountTerm& term : terms) {
    BH_LET(const bool known, apply_setting(qos, term, draft_));
    if (!known) return unknown_option(term);
  }
  return {};
}

Result<> AccountEditor::check_place(const Association& association,
                                    const std::string& parent) const {
  const std::string& cluster = association.cluster;
  if (draft_.association_of(parent, cluster) == nullptr) {
    return fail("Parent account '{}' doesn't exist on cluster {}", parent,
                name_of_cluster(cluster));
  }
  BH_TRY(require_charge_of(parent, cluster));
  const Names lineage = draft_.lineage_of(parent, cluster);
  if (holds(lineage, association.account)) {
    return fail("The account '{}' cannot go under '{}', which is itself or below it",
                association.account, parent);
  }
  if (lineage.size() >= kDeepestAccount)
    return fail("Accounts may be nested at most {} deep", kDeepestAccount);
  return {};
}

Result<> AccountEditor::place_under(Association& association, const std::string& parent) {
  BH_TRY(check_place(association, parent));
  draft_.associations.reindex(association, [&] { association.parent = parent; });
  return {};
}

Result<Association*> AccountEditor::create_cluster(const std::string& cluster) {
  // Most changes are made on every cluster.
  constexpr size_t kMostClusters = 100;
  BH_TRY(require(Authority::kAdministrator, "add a cluster"));
  BH_TRY(check_name("cluster", name_of_cluster(cluster)));
  if (draft_.clusters().size() >= kMostClusters)
    return fail("The accounts can hold at most {} clusters", kMostClusters);
  draft_.open_cluster(cluster);
  return &draft_.associations.edit({kRootAccount, "", "", cluster});
}

Result<Association*> AccountEditor::create_account(const std::string& name,
                                                   const std::string& parent,
                                                   const std::string& cluster) {
  BH_TRY(check_name("account", name));
  if (draft_.accounts.contains(name)) BH_TRY(require_charge_everywhere(name));
  Association association{.account = name, .parent = parent, .cluster = cluster};
  BH_TRY(check_place(association, parent));
  if (!draft_.accounts.contains(name))
    draft_.accounts.put(name, {name, name, parent == kRootAccount ? name : parent});
  return &draft_.add(std::move(association));
}

Result<Association*> AccountEditor::create_association(const AssociationKey& key) {
  const auto& [account, user, partition, cluster] = key;
  BH_TRY(check_name("user", user));
  if (!partition.empty()) BH_TRY(check_name("partition", partition));
  if (draft_.association_of(account, cluster) == nullptr)
    return fail("This account '{}' doesn't exist on cluster {}.", account,
                name_of_cluster(cluster));
  BH_TRY(require_charge_of(account, cluster));
  AccountUser& record = draft_.users.edit(user);
  record.name = user;
  if (default_account_on(record, cluster).empty()) set_default_account(record, cluster, account);
  return &draft_.add(
      {.account = account, .user = user, .partition = partition, .cluster = cluster});
}

Result<Qos*> AccountEditor::create_qos(const std::string& name) {
  BH_TRY(require(Authority::kAdministrator, "change a QOS"));
  BH_TRY(check_name("QOS", name));
  return &draft_.qos.put(name, {.id = draft_.header.next_qos++, .name = name, .description = name});
}

Result<> AccountEditor::change_coordinators(const Names& users, const Names& accounts, bool adds) {
  for (const std::string& account : accounts) {
    if (!draft_.accounts.contains(account))
      return fail("You specified a non-existent account '{}'.", account);
    BH_TRY(require_charge_everywhere(account));
  }
  Names changed;
  for (const std::string& name : users) {
    if (!draft_.users.contains(name)) return fail("You specified a non-existent user '{}'.", name);
    if (!adds && draft_.users.at(name).coordinates.empty()) continue;
    AccountUser* user = &draft_.users.edit(name);
    const size_t before = user->coordinates.size();
    for (const std::string& account : accounts) {
      std::erase(user->coordinates, account);
      if (adds) user->coordinates.push_back(account);
    }
    sort_without_repeats(user->coordinates);
    if (user->coordinates.size() != before) changed.push_back(name);
  }
  if (changed.empty()) return {};
  report(adds ? "Adding Coordinator User(s)" : "Removing Coordinators with user name", changed);
  report(adds ? "To Account(s) and all sub-accounts" : "From Account(s)", accounts);
  return {};
}

Result<Names> AccountEditor::delete_associations(const std::vector<AssociationKey>& keys) {
  std::set<std::pair<std::string, std::string>> places;  // of users on clusters
  for (const AssociationKey& key : keys) {
    draft_.associations.erase(key);
    if (!key.user.empty()) places.emplace(key.user, key.cluster);
  }
  Names gone;
  for (const auto& [name, cluster] : places) {
    AccountUser& user = draft_.users.edit(name);
    const std::string account = default_account_on(user, cluster);
    if (draft_.has_association(name, account, cluster)) continue;
    const AssociationList kept = draft_.associations_of_user(name);
    if (!account.empty() && std::ranges::count(kept, cluster, &Association::cluster) != 0) {
      return fail(
          "Error with request: You can not remove the default account of a user\n"
          " C = {:<15} A = {:<10} U = {}\n"
          "Give the user another default account first, or delete all of the user's associations.",
          name_of_cluster(cluster), account, name);
    }
    set_default_account(user, cluster, "");
    // A coordinator cannot take away what an operator has given.
    const bool is_protected = !covers(authority_, user.authority) ||
                              (authority_ == Authority::kUser && !user.coordinates.empty());
    if (!is_protected && kept.empty()) gone.push_back(name);
  }
  drop_repeats(gone);
  for (const std::string& name : gone) draft_.users.erase(name);
  return gone;
}

Names AccountEditor::delete_unused_accounts(Names accounts) {
  sort_without_repeats(accounts);
  std::erase_if(accounts, [&](const std::string& name) { return has_any_association(name); });
  for (const std::string& name : accounts) draft_.accounts.erase(name);
  const auto is_gone = [&](const std::string& name) { return !draft_.accounts.contains(name); };
  Names coordinators;
  for (const auto& [name, user] : draft_.users) {
    if (std::ranges::any_of(user.coordinates, is_gone)) coordinators.push_back(name);
  }
  for (const std::string& name : coordinators)
    std::erase_if(draft_.users.edit(name).coordinates, is_gone);
  return accounts;
}

void AccountEditor::clear_default_accounts(const std::string& cluster) {
  for (const std::string& name : select_users({})) {
    if (!default_account_on(draft_.users.at(name), cluster).empty())
      set_default_account(draft_.users.edit(name), cluster, "");
  }
}

void AccountEditor::report(std::string_view heading, const Names& lines) {
  if (lines.empty()) return;
  outcome_.changed = true;
  outcome_.report += format(" {}\n  {}\n", heading, join(lines, "\n  "));
}

std::string AccountEditor::describe(const Association& it) const {
  const std::string cluster = format("C = {:<10} A = ", name_of_cluster(it.cluster));
  if (it.user.empty()) return cluster + it.account + (it.parent.empty() ? "" : " of " + it.parent);
  return format("{}{:<20} U = {:<9}{}", cluster, it.account, it.user,
                it.partition.empty() ? "" : " P = " + it.partition);
}

}  // namespace bulkhead::control::inline accounts
