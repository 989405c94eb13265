#include "control/accounts/editor.h"

#include <algorithm>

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

Result<> AccountEditor::require_charge_of(const std::string& account) const {
  if (covers(authority_, Authority::kOperator) || draft_.coordinates(person_, account)) return {};
  return forbidden(
      format("you are not an operator, or a coordinator of the account '{}'", account));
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

Result<> AccountEditor::place_under(Association& association, const std::string& parent) {
  if (!draft_.accounts.contains(parent))
    return fail("Parent account '{}' doesn't exist on cluster {}", parent, config_.name);
  BH_TRY(require_charge_of(parent));
  const Names lineage = draft_.lineage_of(parent);
  if (holds(lineage, association.account)) {
    return fail("The account '{}' cannot go under '{}', which is itself or below it",
                association.account, parent);
  }
  if (lineage.size() >= kDeepestAccount)
    return fail("Accounts may be nested at most {} deep", kDeepestAccount);
  association.parent = parent;
  return {};
}

Result<Association*> AccountEditor::create_account(const std::string& name,
                                                   const std::string& parent) {
  BH_TRY(check_name("account", name));
  Association association{.account = name};
  BH_TRY(place_under(association, parent));
  draft_.accounts[name] = {name, name, parent == kRootAccount ? name : parent};
  Association& added = draft_.add(std::move(association));
  if (const auto* former = find_in(cleaned_.associations, key_for(added))) added.id = former->id;
  return &added;
}

Result<Association*> AccountEditor::create_association(const std::string& user,
                                                       const std::string& account,
                                                       const std::string& partition) {
  BH_TRY(check_name("user", user));
  if (!partition.empty()) BH_TRY(check_name("partition", partition));
  if (!draft_.accounts.contains(account)) return fail("This account '{}' doesn't exist.", account);
  BH_TRY(require_charge_of(account));
  AccountUser& record = draft_.users.try_emplace(user, AccountUser{user}).first->second;
  if (record.default_account.empty()) record.default_account = account;
  Association& added = draft_.add({.account = account, .user = user, .partition = partition});
  if (const auto* former = find_in(cleaned_.associations, key_for(added))) added.id = former->id;
  return &added;
}

Result<Qos*> AccountEditor::create_qos(const std::string& name) {
  BH_TRY(require(Authority::kAdministrator, "change a QOS"));
  BH_TRY(check_name("QOS", name));
  return &(draft_.qos[name] = {.id = draft_.header.next_qos++, .name = name, .description = name});
}

Result<> AccountEditor::change_coordinators(const Names& users, const Names& accounts, bool adds) {
  for (const std::string& account : accounts) {
    if (!draft_.accounts.contains(account))
      return fail("You specified a non-existent account '{}'.", account);
    BH_TRY(require_charge_of(account));
  }
  Names changed;
  for (const std::string& name : users) {
    AccountUser* user = find_in(draft_.users, name);
    if (user == nullptr) return fail("You specified a non-existent user '{}'.", name);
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

// Deletes the users who have no association left, and gives their names. Where a user's default
// account has gone, another of the user's takes its place.
Names AccountEditor::settle_users() {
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

std::vector<Association*> AccountEditor::select(const AccountFilter& filter, bool of_users) {
  std::vector<Association*> chosen;
  for (auto& [key, association] : draft_.associations) {
    if (association.user.empty() != of_users && filter.passes(association, draft_)) {
      chosen.push_back(&association);
    }
  }
  return chosen;
}

void AccountEditor::report(std::string_view heading, const Names& lines) {
  if (lines.empty()) return;
  outcome_.changed = true;
  outcome_.report += format(" {}\n  {}\n", heading, join(lines, "\n  "));
}

std::string AccountEditor::describe(const Association& it) const {
  const std::string cluster = format("C = {:<10} A = ", config_.name);
  if (it.user.empty()) return cluster + it.account + (it.parent.empty() ? "" : " of " + it.parent);
  return format("{}{:<20} U = {:<9}{}", cluster, it.account, it.user,
                it.partition.empty() ? "" : " P = " + it.partition);
}

}  // namespace bulkhead::control::inline accounts
