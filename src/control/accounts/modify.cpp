// sacctmgr modify.
#include <algorithm>
#include <iterator>
#include <utility>

#include "base/text.h"
#include "control/accounts/editor.h"
#include "control/accounts/settings.h"
#include "control/accounts/vocabulary.h"
#include "model/lists.h"

namespace bulkhead::control::inline accounts {
namespace {

// Takes out the terms that such a record has a key for.
template <class Record>
Result<Terms> take_terms_for(Terms& terms) {
  Terms taken;
  for (AccountTerm& term : std::exchange(terms, {})) {
    Record scratch;
    BH_LET(const bool known, apply_setting(scratch, term));
    (known ? taken : terms).push_back(std::move(term));
  }
  return taken;
}

Result<bool> take_usage_reset(Terms& terms) {
  const Names values = take_items(terms, "Raw|Usage");
  if (values.empty() || values == Names{"0"}) return !values.empty();
  return fail("RawUsage can only be set to 0");
}

Result<> modify_associations(AccountEditor& editor, const std::vector<Association*>& chosen,
                             Terms terms, std::string_view heading) {
  Registry& draft = editor.draft();
  BH_LET(const bool resets, take_usage_reset(terms));
  if (resets) BH_TRY(editor.require(Authority::kOperator, "reset usage"));
  if (terms.empty() && !resets) return {};
  // A mistake is named even where nothing is selected.
  for (const AccountTerm& term : terms) {
    Association scratch;
    BH_LET(const bool known, apply_setting(scratch, term, draft));
    if (!known) return editor.configure({term}, nullptr);
  }
  Names lines;
  Names accounts;
  for (Association* it : chosen) {
    if (is_top(*it)) {
      BH_TRY(editor.require(Authority::kOperator, "change the root account"));
    }
    BH_TRY(editor.require_charge_of(it->user.empty() ? it->parent : it->account, it->cluster));
    BH_TRY(editor.configure(terms, it));
    lines.push_back(editor.describe(*it));
    if (!resets || !it->cluster.empty()) continue;
    editor.outcome().resets.emplace_back(false, it->id);
    if (it->user.empty()) accounts.push_back(it->account);
  }
  // An account's usage is that of the users below it.
  AssociationList below;
  for (const std::string& account : draft.with_sub_accounts(accounts, ""))
    draft.add_associations_in(account, "", below);
  for (const Association* it : below)
    editor.outcome().resets.emplace_back(false, draft.associations.edit(key_for(*it)).id);
  editor.report(heading, lines);
  return {};
}

Result<> modify_accounts(AccountEditor& editor, const AccountFilter& filter, Terms terms) {
  BH_LET(const Terms of_account, take_terms_for<Account>(terms));
  const Names parent = take_items(terms, "Par|ent");
  // "where user=" picks users' associations in the accounts.
  const bool of_users = !filter.users.empty() && !holds(filter.users, "");
  if (of_users && !parent.empty()) return fail("A user's association has no Parent to set");
  const std::vector<Association*> chosen = editor.select(filter, of_users);
  const Names names = of_account.empty() ? Names() : editor.select_accounts(filter, chosen);
  for (const std::string& name : names) {
    BH_TRY(editor.require_charge_everywhere(name));
    BH_TRY(editor.configure(of_account, nullptr, &editor.draft().accounts.edit(name)));
  }
  Names moved;
  for (Association* own : chosen) {
    if (parent.empty()) break;
    BH_TRY(editor.require_charge_of(own->parent, own->cluster));
    moved.push_back(editor.describe(*own));
    BH_TRY(editor.place_under(*own, to_lower(join(parent, ","))));
  }
  constexpr std::string_view kHeading = "Modified account associations...";
  editor.report("Modified accounts...", names);
  if (terms.empty()) editor.report(kHeading, moved);
  return modify_associations(editor, chosen, std::move(terms), kHeading);
}

Result<> rename_user(AccountEditor& editor, const std::string& from, const std::string& to) {
  Registry& draft = editor.draft();
  BH_TRY(editor.require(Authority::kAdministrator, "rename a user"));
  BH_TRY(check_name("user", to));
  if (draft.users.contains(to)) return fail("There is already a user '{}'", to);
  draft.users.put(to, draft.users.at(from)).name = to;
  for (const Association* own : draft.associations_of_user(from)) {
    Association renamed = *own;
    draft.associations.erase(key_for(renamed));
    renamed.user = to;
    draft.associations.put(key_for(renamed), renamed);
  }
  draft.users.erase(from);
  return {};
}

// On the clusters that are named, or else on each where the user is in the account.
Result<> change_default_account(AccountEditor& editor, const Names& named, AccountUser& user,
                                const std::string& account) {
  const auto has_it = [&](const std::string& cluster) {
    return editor.draft().has_association(user.name, account, cluster);
  };
  Names clusters = named;
  if (named.empty()) {
    std::ranges::copy_if(editor.draft().clusters(), std::back_inserter(clusters), has_it);
    if (clusters.empty()) clusters.emplace_back();
  }
  for (const std::string& cluster : clusters) {
    if (!has_it(cluster)) {
      return fail(
          "Can't modify because these users aren't associated with new default account "
          "'{}'...\n U = {} C = {}",
          account, user.name, editor.name_of_cluster(cluster));
    }
    set_default_account(user, cluster, account);
  }
  return {};
}

Result<> modify_users(AccountEditor& editor, const AccountFilter& filter, Terms terms) {
  Registry& draft = editor.draft();
  BH_LET(const std::optional<std::string> default_account, take_default_account(terms));
  BH_LET(const Terms of_user, take_terms_for<AccountUser>(terms));
  const Names new_name = take_items(terms, "NewN|ame");
  const std::vector<Association*> chosen = editor.select(filter, true);
  Names names;
  if (!of_user.empty() || !new_name.empty() || default_account) {
    for (const Association* it : chosen) names.push_back(it->user);
    if (!filter.narrows_associations() && filter.clusters.empty())
      std::ranges::copy(editor.select_users(filter), std::back_inserter(names));
    sort_without_repeats(names);
  }
  for (const std::string& name : names) {
    AccountUser& user = draft.users.edit(name);
    const AccountUser before = user;
    if (name != editor.person())
      BH_TRY(editor.require(Authority::kOperator, "change another user"));
    BH_TRY(editor.configure(of_user, nullptr, nullptr, &user));
    if (default_account)
      BH_TRY(change_default_account(editor, filter.clusters, user, *default_account));
    BH_TRY(editor.check_user_change(before, user));
  }
  editor.report("Modified users...", names);
  BH_TRY(modify_associations(editor, chosen, std::move(terms), "Modified user associations..."));
  if (new_name.empty() || names.empty()) return {};
  if (names.size() > 1) return fail("NewName is for one user at a time");
  return rename_user(editor, names[0], join(new_name, ","));
}

Result<> modify_qos(AccountEditor& editor, const AccountFilter& filter, Terms terms) {
  BH_TRY(editor.require(Authority::kAdministrator, "change a QOS"));
  BH_LET(const bool resets, take_usage_reset(terms));
  Qos scratch;
  BH_TRY(editor.configure(terms, scratch));
  const Names names = editor.select_qos(filter);
  for (const std::string& name : names) {
    Qos& qos = editor.draft().qos.edit(name);
    BH_TRY(editor.configure(terms, qos));
    if (resets && admits(filter.clusters, "")) editor.outcome().resets.emplace_back(true, qos.id);
  }
  editor.report("Modified qos...", names);
  return {};
}

}  // namespace

Result<> carry_out_modify(AccountEditor& editor, const AccountCommand& command) {
  if (command.set.empty()) return fail("You didn't give me anything to set");
  BH_LET(AccountFilter filter, read_filter(command, editor.cluster()));
  switch (command.subject) {
    case AccountSubject::kAccount:
      return modify_accounts(editor, filter, command.set);
    case AccountSubject::kUser:
      return modify_users(editor, filter, command.set);
    case AccountSubject::kQos:
      return modify_qos(editor, filter, command.set);
    case AccountSubject::kCluster:
      BH_TRY(editor.require(Authority::kAdministrator, "change the cluster's defaults"));
      filter.accounts = {kRootAccount};
      return modify_associations(editor, editor.select(filter, false), command.set,
                                 "Modified cluster defaults for associations...");
    default:
      return fail("Only an account, a cluster, a job, a QOS or a user can be modified");
  }
}

}  // namespace bulkhead::control::inline accounts
