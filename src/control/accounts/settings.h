// The "set" of a sacctmgr command, applied to one record.
#pragma once

#include <optional>
#include <string>

#include "base/result.h"
#include "control/accounts/registry.h"

namespace bulkhead::control::inline accounts {

// `kind` is for the error: "account".
Result<> check_name(std::string_view kind, const std::string& name);

// It is set for each cluster, so apply_setting() does not know it.
Result<std::optional<std::string>> take_default_account(Terms& terms);

// Each gives false, and changes nothing, for a key that such a record does not have.
Result<bool> apply_setting(Account& account, const AccountTerm& term);
Result<bool> apply_setting(AccountUser& user, const AccountTerm& term);
Result<bool> apply_setting(Association& association, const AccountTerm& term,
                           const Registry& registry);
Result<bool> apply_setting(Qos& qos, const AccountTerm& term, const Registry& registry);

}  // namespace bulkhead::control::inline accounts
