// The "where" of a sacctmgr command.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "control/accounts/registry.h"

namespace bulkhead::control::inline accounts {

// A record passes if it matches something in every list that is not empty.
struct AccountFilter {
  std::vector<std::string> accounts;
  std::vector<std::string> users;  // "" is an account's own association
  std::vector<std::string> partitions;
  std::vector<std::string> parents;
  std::vector<std::string> ids;
  std::vector<std::string> qos;
  std::vector<std::string> default_qos;
  std::vector<std::string> default_accounts;
  std::vector<std::string> default_wckeys;
  std::vector<std::string> descriptions;
  std::vector<std::string> organizations;
  std::vector<std::string> preempt_modes;
  std::optional<Authority> authority;
  bool other_cluster = false;  // nothing passes
  bool with_sub_accounts = false;
  bool with_associations = false;
  bool raw = false;  // as stored, with nothing inherited

  bool passes(const Account& account) const;
  bool passes(const AccountUser& user) const;
  bool passes(const Qos& it) const;
  // Also applies the conditions on its user and its account.
  bool passes(const Association& association, const Registry& registry) const;
  // It tells one association of a user from another.
  bool narrows_associations() const;
};

Result<AccountFilter> read_filter(const AccountCommand& command, const std::string& cluster);

}  // namespace bulkhead::control::inline accounts
