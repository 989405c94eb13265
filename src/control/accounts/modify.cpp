// sacctmgr modify.
#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "control/accounts/editor.h"
#include "control/accounts/settings.h"
#include "control/accounts/vocabulary.h"
#include "model/lists.h"

namespace bulkhead {
namespace {

// Takes out the terms that such a record has a key for.
template <class Record>
Result<std::vector<AccountTerm>> take_terms_for(std::vector<AccountTerm>& terms) {
  std::vector<AccountTerm> taken;
  for (AccountTerm& term : std::exchange(terms, {})) {
    Record scratch;
    BH_LET(const bool known, apply_setting(scratch, term));
    (known ? taken : terms).push_back(std::move(term));
  }
  return taken;
}

Result<bool> take_usage_reset(std::vector<AccountTerm>& terms) {
  const std::vector<std::string> values = take_items(terms, "Raw|Usage");
  if (values.empty() || values == std::vector<std::string>{"0"}) return !values.empty();
  return fail("RawUsage can only be set to 0");
}

}  // namespace

Result<> AccountEditor::modify(const AccountCommand& command) {
  if (command.set.empty()) return fail("You didn't give me anything to set");
  BH_LET(AccountFilter filter, read_filter(command, config_.name));
  switch (command.subject) {
    case AccountSubject::kAccount:
      return modify_accounts(filter, command.set);
    case AccountSubject::kUser:
      return modify_users(filter, command.set);
    case AccountSubject::kQos:
      return modify_qos(filter, command.set);
    case AccountSubject::kCluster:
      BH_TRY(require(Authority::kAdministrator, "change the cluster's defaults"));
      filter.accounts = {kRootAccount};
      return modify_associations(select(filter, false), command.set,
                                 "Modified cluster defaults for associations...");
    default:
      return fail("Only an account, a cluster, a QOS or a user can be modified");
  }
}

Result<> AccountEditor::modify_associations(const std::vector<Association*>& chosen, Terms terms,
                                            std::string_view heading) {
  BH_LET(const bool resets, take_usage_reset(terms));
  if (resets) BH_TRY(require(Authority::kOperator, "reset usage"));
  if (terms.empty() && !resets) return {};
  // A mistake is named even where nothing is selected.
  for (const AccountTerm& term : terms) {
    Association scratch;
    BH_LET(const bool known, apply_setting(scratch, term, draft_));
    if (!known) return configure({term}, nullptr);
  }
  Names lines;
  std::set<std::string> accounts;
  for (Association* it : chosen) {
    if (it->parent.empty() && it->user.empty()) {
      BH_TRY(require(Authority::kOperator, "change the root account"));
    }
    BH_TRY(require_charge_of(it->user.empty() ? it->parent : it->account));
    BH_TRY(configure(terms, it));
    lines.push_back(describe(*it));
    if (resets) outcome_.resets.emplace_back(false, it->id);
    if (resets && it->user.empty()) accounts.insert(it->account);
  }
  // An account's usage is that of the users below it.
  for (const auto& [key, it] : draft_.associations) {
    if (accounts.empty()) break;
    for (const std::string& account : draft_.lineage_of(it.account)) {
      if (accounts.contains(account)) outcome_.resets.emplace_back(false, it.id);
    }
  }
  report(heading, lines);
  return {};
}

Result<> AccountEditor::modify_accounts(const AccountFilter& filter, Terms terms) {
  BH_LET(const Terms of_account, take_terms_for<Account>(terms));
  const Names parent = take_items(terms, "Par|ent");
  const std::vector<Association*> chosen = select(filter, false);
  Names names;
  Names moved;
  for (Association* own : chosen) {
    if (!of_account.empty()) {
      BH_TRY(require_charge_of(own->account));
      BH_TRY(configure(of_account, nullptr, &draft_.accounts[own->account]));
      names.push_back(own->account);
    }
    if (!parent.empty()) {
      BH_TRY(require_charge_of(own->parent));
      moved.push_back(describe(*own));
      BH_TRY(place_under(*own, to_lower(join(parent, ","))));
    }
  }
  constexpr std::string_view kHeading = "Modified account associations...";
  report("Modified accounts...", names);
  if (terms.empty()) report(kHeading, moved);
  return modify_associations(chosen, std::move(terms), kHeading);
}

Result<> AccountEditor::modify_users(const AccountFilter& filter, Terms terms) {
  BH_LET(const Terms of_user, take_terms_for<AccountUser>(terms));
  const Names new_name = take_items(terms, "NewN|ame");
  const std::vector<Association*> chosen = select(filter, true);
  Names names;
  if (!of_user.empty() || !new_name.empty()) {
    for (const Association* it : chosen) names.push_back(it->user);
    for (const auto& [name, user] : draft_.users) {
      if (!filter.narrows_associations() && filter.passes(user)) names.push_back(name);
    }
    sort_without_repeats(names);
  }
  for (const std::string& name : names) {
    AccountUser& user = draft_.users[name];
    const AccountUser before = user;
    if (name != person_) BH_TRY(require(Authority::kOperator, "change another user"));
    BH_TRY(configure(of_user, nullptr, nullptr, &user));
    BH_TRY(check_user_change(before, user));
    if (user.default_account != before.default_account &&
        !draft_.has_association(name, user.default_account)) {
      return fail(
          "Can't modify because these users aren't associated with new default account "
          "'{}'...\n U = {} C = {}",
          user.default_account, name, config_.name);
    }
  }
  report("Modified users...", names);
  BH_TRY(modify_associations(chosen, std::move(terms), "Modified user associations..."));
  if (new_name.empty() || names.empty()) return {};
  if (names.size() > 1) return fail("NewName is for one user at a time");
  return rename_user(names[0], join(new_name, ","));
}

Result<> AccountEditor::rename_user(const std::string& from, const std::string& to) {
  BH_TRY(require(Authority::kAdministrator, "rename a user"));
  BH_TRY(check_name("user", to));
  if (draft_.users.contains(to)) return fail("There is already a user '{}'", to);
  (draft_.users[to] = draft_.users[from]).name = to;
  for (Association* own : select({.users = {from}}, true)) {
    auto node = draft_.associations.extract(key_for(*own));
    std::get<1>(node.key()) = node.mapped().user = to;
    draft_.associations.insert(std::move(node));
  }
  draft_.users.erase(from);
  return {};
}

Result<> AccountEditor::modify_qos(const AccountFilter& filter, Terms terms) {
  BH_TRY(require(Authority::kAdministrator, "change a QOS"));
  BH_LET(const bool resets, take_usage_reset(terms));
  Qos scratch;
  BH_TRY(configure(terms, scratch));
  Names names;
  for (auto& [name, qos] : draft_.qos) {
    if (!filter.passes(qos)) continue;
    BH_TRY(configure(terms, qos));
    if (resets) outcome_.resets.emplace_back(true, qos.id);
    names.push_back(name);
  }
  report("Modified qos...", names);
  return {};
}

}  // namespace bulkhead
