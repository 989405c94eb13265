// A draft of the registry in one person's hands: what they may change, and a report of what they
// did.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/result.h"
#include "control/accounts/filter.h"
#include "control/accounts/registry.h"
#include "model/cluster.h"

namespace bulkhead::control::inline accounts {

inline constexpr size_t kDeepestAccount = 64;

struct EditOutcome {
  std::string report;
  bool changed = false;
  std::vector<std::pair<bool, uint32_t>> resets;  // RawUsage=0: whether of a QOS, and the id
};

class AccountEditor {
 public:
  AccountEditor(const ClusterConfig& config, Registry& draft, std::string person,
                Authority authority)
      : config_(config), draft_(draft), person_(std::move(person)), authority_(authority) {}

  Registry& draft() { return draft_; }
  const std::string& cluster() const { return config_.name; }
  const std::string& person() const { return person_; }
  EditOutcome& outcome() { return outcome_; }

  // A refusal for want of authority has the code EACCES.
  Result<> require(Authority least, std::string_view action) const;
  Result<> require_charge_of(const std::string& account) const;
  Result<> check_user_change(const AccountUser& before, const AccountUser& after) const;
  Result<> check_tres_exist(const Terms& terms) const;

  // Applies every term to the first of the records, of those that are not null, that has its key.
  Result<> configure(const Terms& terms, Association* association, Account* account = nullptr,
                     AccountUser* user = nullptr);
  Result<> configure(const Terms& terms, Qos& qos);
  Result<> place_under(Association& association, const std::string& parent);
  Result<Association*> create_account(const std::string& name, const std::string& parent);
  Result<Association*> create_association(const std::string& user, const std::string& account,
                                          const std::string& partition);
  Result<Qos*> create_qos(const std::string& name);
  Result<> change_coordinators(const Names& users, const Names& accounts, bool adds);
  Names settle_users();
  Result<> clean();

  std::vector<Association*> select(const AccountFilter& filter, bool of_users);
  void report(std::string_view heading, const Names& lines);
  std::string describe(const Association& association) const;

 private:
  Result<> check_within_parent(const Association& before, const Association& after) const;

  const ClusterConfig& config_;
  Registry& draft_;
  std::string person_;
  Authority authority_;
  EditOutcome outcome_;
  Registry cleaned_;  // what a clean load began with, for the ids of what comes back
};

// sacctmgr's commands. After a failure the draft is to be thrown away.
Result<> carry_out_add(AccountEditor& editor, const AccountCommand& command);
Result<> carry_out_modify(AccountEditor& editor, const AccountCommand& command);
Result<> carry_out_remove(AccountEditor& editor, const AccountCommand& command);
Result<> carry_out_load(AccountEditor& editor, const AccountCommand& command);

}  // namespace bulkhead::control::inline accounts
