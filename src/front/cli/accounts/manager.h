// The verbs of sacctmgr.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "front/cli/accounts/sheet.h"

namespace bulkhead::front::inline cli {

struct ManagerCall {
  const CommandLine& line;
  api::Session& session;
  std::vector<std::string> words;  // after the verb
};

// Empty for a word that names none of them.
std::optional<AccountSubject> read_subject(std::string_view word);

Result<> show_accounts(const ManagerCall& call);
Result<> change_accounts(const ManagerCall& call, AccountVerb verb);
Result<> dump_accounts(const ManagerCall& call);
Result<> load_accounts(const ManagerCall& call);

// A line of "sacctmgr show". What it is not about is left empty.
struct ManagerRow {
  std::string cluster;
  const Account* account = nullptr;
  const AccountUser* user = nullptr;
  const Association* association = nullptr;
  const Qos* qos = nullptr;
  std::string account_name;  // indented, in a tree
  std::string coordinators;  // of an account; of a user, the accounts
  std::string qos_list;
  std::string parent_id;
  std::string lineage;
  std::string wckey;
  bool is_default = false;  // the user's default account
};

std::vector<SheetField<ManagerRow>> manager_fields(bool as_tree);
// Of accounts, users, associations or QOS.
Result<> print_manager_document(const CommandLine& line, AccountSubject subject,
                                const std::string& cluster, std::span<const ManagerRow> rows);

}  // namespace bulkhead::front::inline cli
