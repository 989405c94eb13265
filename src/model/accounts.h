// Accounts, users, associations and QOS, as they are stored and sent.
#pragma once

#include <string>
#include <variant>

namespace bulkhead {

struct Account {
  std::string name;
};

// One stored record.
struct AccountEntry {
  std::variant<Account> body;
};

// The same for every version of one record, and for no other.
std::string key_of(const AccountEntry& entry);

struct AccountChange {
  AccountEntry entry;
  bool removed = false;
};

// What sacctmgr and sshare ask.
struct AccountsRequest {};

struct AccountsReply {};

}  // namespace bulkhead
