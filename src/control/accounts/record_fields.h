// The settings of a record, as a dump has them and in its order.
#pragma once

#include <string>
#include <vector>

#include "model/accounts.h"

namespace bulkhead::control::inline accounts {

struct RecordField {
  std::string key;
  std::string value;  // a text is between apostrophes
};
using RecordFields = std::vector<RecordField>;

// These leave out the names, and what is not set.
RecordFields fields_of(const Account& account);
// With the default account on `cluster`.
RecordFields fields_of(const AccountUser& user, const std::string& cluster);
RecordFields fields_of(const Association& it);
RecordFields fields_of(const Qos& qos);

}  // namespace bulkhead::control::inline accounts
