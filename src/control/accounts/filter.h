// The "where" of a sacctmgr command.
#pragma once

#include <optional>
#include <string>

#include "base/result.h"
#include "control/accounts/registry.h"

namespace bulkhead::control::inline accounts {

// A record passes if it matches something in every list that is not empty.
struct AccountFilter {
  Names accounts;  // sorted
  Names users;     // sorted; "" is an account's own association
  Names users_as_typed;
  Names partitions;
  Names parents;
  Names ids;
  Names qos;
  Names default_qos;
  Names default_accounts;
  Names default_wckeys;
  Names descriptions;
  Names organizations;
  Names preempt_modes;
  Names wckeys;
  Names clusters;  // "" is this one
  std::optional<Authority> authority;
  bool with_sub_accounts = false;
  bool with_associations = false;
  bool raw = false;  // as stored, with nothing inherited

  bool passes(const Account& account) const;
  bool passes(const AccountUser& user) const;
  bool passes(const Qos& it) const;
  // Also applies the conditions on its user and its account.
  bool passes(const Association& association, const Registry& registry) const;
  // All that can pass and some more, in order of their keys. Nothing if the names do not narrow
  // them down.
  std::optional<AssociationList> candidates(const Registry& registry) const;

  // It tells one association of a user from another on the same cluster.
  bool narrows_associations() const;
  // Only an account with an association can pass.
  bool needs_association_of_account() const;
};

// Those with the names, which are sorted, or all if there is no name. `visit` returns whether to go
// on.
template <class Record, class Visit>
void for_each_named(const Records<Record>& records, const Names& names, Visit visit) {
  for (const std::string& name : names) {
    const Record* record = find_in(records, name);
    if (record != nullptr && !visit(*record)) return;
  }
  if (!names.empty()) return;
  for (const auto& [name, record] : records) {
    if (!visit(record)) return;
  }
}

// As in Association::cluster, on the cluster `own`.
std::string cluster_key(std::string_view name, const std::string& own);
Result<AccountFilter> read_filter(const AccountCommand& command, const std::string& cluster);

}  // namespace bulkhead::control::inline accounts
