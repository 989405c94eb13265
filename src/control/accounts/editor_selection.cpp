// The records that a command's conditions select.
#include <optional>

#include "control/accounts/editor.h"
#include "model/lists.h"

namespace bulkhead::control::inline accounts {

std::vector<Association*> AccountEditor::select(const AccountFilter& filter, bool of_users) {
  AssociationList passing;
  const auto consider = [&](const Association& it) {
    if (it.user.empty() != of_users && filter.passes(it, draft_)) passing.push_back(&it);
  };
  if (const std::optional<AssociationList> candidates = filter.candidates(draft_)) {
    for (const Association* it : *candidates) consider(*it);
  } else {
    for (const auto& [key, it] : draft_.associations) consider(it);
  }
  std::vector<Association*> chosen;
  for (const Association* it : passing) chosen.push_back(&draft_.associations.edit(key_for(*it)));
  return chosen;
}

Names AccountEditor::select_accounts(const AccountFilter& filter,
                                     const std::vector<Association*>& chosen) const {
  Names names;
  for (const Association* it : chosen) names.push_back(it->account);
  if (!filter.needs_association_of_account()) {
    for_each_named(draft_.accounts, filter.accounts, [&](const Account& account) {
      if (filter.passes(account)) names.push_back(account.name);
      return true;
    });
  }
  sort_without_repeats(names);
  return names;
}

Names AccountEditor::select_users(const AccountFilter& filter) const {
  Names names;
  for_each_named(draft_.users, filter.users, [&](const AccountUser& user) {
    if (filter.passes(user)) names.push_back(user.name);
    return true;
  });
  return names;
}

Names AccountEditor::select_qos(const AccountFilter& filter) const {
  Names names;
  for (const auto& [name, qos] : draft_.qos) {
    if (filter.passes(qos)) names.push_back(name);
  }
  return names;
}

std::vector<AssociationKey> AccountEditor::keys_on(const std::string& cluster) const {
  std::vector<AssociationKey> keys;
  for (auto at = draft_.associations.lower_bound({.cluster = cluster});
       at != draft_.associations.end() && at->first.cluster == cluster; ++at) {
    keys.push_back(at->first);
  }
  return keys;
}

}  // namespace bulkhead::control::inline accounts
