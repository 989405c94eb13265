// Carries out sacctmgr's changes on a draft of the registry, as far as the person may make them.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/result.h"
#include "control/accounts/filter.h"
#include "control/accounts/registry.h"
#include "model/cluster.h"

namespace bulkhead {

inline constexpr size_t kDeepestAccount = 64;

struct EditOutcome {
  std::string report;
  bool changed = false;
  std::vector<std::pair<bool, uint32_t>> resets;  // RawUsage=0: whether of a QOS, and the id
};

class AccountEditor {
 public:
  // After a failure the draft is to be thrown away.
  AccountEditor(const ClusterConfig& config, Registry& draft, std::string person,
                Authority authority)
      : config_(config), draft_(draft), person_(std::move(person)), authority_(authority) {}

  // A refusal for want of authority has the code EACCES.
  Result<> carry_out(const AccountCommand& command);
  EditOutcome& outcome() { return outcome_; }

 private:
  using Terms = std::vector<AccountTerm>;
  using Names = std::vector<std::string>;

  // editor.cpp
  Result<> require(Authority least, std::string_view action) const;
  Result<> require_charge_of(const std::string& account) const;
  Result<> check_user_change(const AccountUser& before, const AccountUser& after) const;
  Result<> check_within_parent(const Association& before, const Association& after) const;
  Result<> check_tres_exist(const Terms& terms) const;
  // Applies every term to the first of the records, of those that are not null, that has its key.
  Result<> configure(const Terms& terms, Association* association, Account* account = nullptr,
                     AccountUser* user = nullptr);
  Result<> configure(const Terms& terms, Qos& qos);
  Result<> place_under(Association& association, const std::string& parent);
  std::vector<Association*> select(const AccountFilter& filter, bool of_users);
  void report(std::string_view heading, const Names& lines);
  std::string describe(const Association& association) const;

  // add.cpp
  Result<> add(const AccountCommand& command);
  Result<> add_accounts(const Names& names, Terms terms);
  Result<> add_users(const Names& names, Terms terms);
  Result<> add_qos(const Names& names, const Terms& terms);
  Result<> change_coordinators(const Names& users, const Names& accounts, bool adds);
  Result<> load(const AccountCommand& command);
  Result<Association*> create_account(const std::string& name, const std::string& parent);
  Result<Association*> create_association(const std::string& user, const std::string& account,
                                          const std::string& partition);
  Result<Qos*> create_qos(const std::string& name);

  // modify.cpp
  Result<> modify(const AccountCommand& command);
  Result<> modify_accounts(const AccountFilter& filter, Terms terms);
  Result<> modify_users(const AccountFilter& filter, Terms terms);
  Result<> modify_associations(const std::vector<Association*>& chosen, Terms terms,
                               std::string_view heading);
  Result<> modify_qos(const AccountFilter& filter, Terms terms);
  Result<> rename_user(const std::string& from, const std::string& to);

  // remove.cpp
  Result<> remove(const AccountCommand& command);
  Result<> remove_accounts(const AccountFilter& filter);
  Result<> remove_users(const AccountFilter& filter);
  Result<> remove_qos(const AccountFilter& filter);
  Names settle_users();
  Result<> clean();

  const ClusterConfig& config_;
  Registry& draft_;
  std::string person_;
  Authority authority_;
  EditOutcome outcome_;
  Registry cleaned_;  // what a clean load began with, for the ids of what comes back
};

}  // namespace bulkhead
