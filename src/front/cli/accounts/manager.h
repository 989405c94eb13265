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
Result<> modify_jobs(const ManagerCall& call);
Result<> show_transactions(const ManagerCall& call);
Result<> show_events(const ManagerCall& call);
Result<> show_reserved_periods(const ManagerCall& call);
Result<> show_problems(const ManagerCall& call);
Result<> show_tres(const ManagerCall& call);
Result<> show_configuration(const ManagerCall& call);
Result<> ping_accounts(const ManagerCall& call);

// The words after the entity, less "where".
std::vector<AccountTerm> read_conditions(const ManagerCall& call);
// The list of format=, or else `usual`.
std::string take_format(std::vector<AccountTerm>& terms, const std::string& usual);
// The conditions and the settings after the entity. A word alone is a Name.
AccountCommand read_change(const ManagerCall& call, AccountVerb verb);
// Asks, unless --immediate is given, and says so if the changes are discarded.
Result<bool> is_confirmed(const ManagerCall& call);

// A line of "sacctmgr show". What it is not about is left empty.
struct ManagerRow {
  std::string cluster;
  const Account* account = nullptr;
  const AccountUser* user = nullptr;
  const Association* association = nullptr;
  const Qos* qos = nullptr;
  std::string account_name;  // indented, in a tree
  std::string coordinators;  // of an account; of a user, the accounts
  std::string default_account;
  std::string qos_list;
  std::string parent;
  std::string parent_id;
  std::string lineage;
  std::string wckey;
  bool is_default = false;  // the user's default account
};

std::vector<SheetField<ManagerRow>> manager_fields(bool as_tree);
// Of accounts, users, associations, clusters or QOS, or of the WCKeys that the rows have.
Result<> print_manager_document(const CommandLine& line, AccountSubject subject, bool of_wckeys,
                                const std::string& cluster, std::span<const ManagerRow> rows);

}  // namespace bulkhead::front::inline cli
