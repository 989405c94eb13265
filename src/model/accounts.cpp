#include "model/accounts.h"

namespace bulkhead {

std::string key_of(const AccountEntry& entry) { return std::get<Account>(entry.body).name; }

}  // namespace bulkhead
