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
  // RawUsage=0: whether of a QOS, and the id. The draft has touched their records.
  std::vector<std::pair<bool, uint32_t>> resets;
};

class AccountEditor {
 public:
  AccountEditor(const ClusterConfig& config, Registry& draft, std::string person,
                Authority authority)
      : config_(config), draft_(draft), person_(std::move(person)), authority_(authority) {}

  Registry& draft() { return draft_; }
  const std::string& cluster() const { return config_.name; }
  // For people, of an Association::cluster.
  const std::string& name_of_cluster(const std::string& key) const {
    return key.empty() ? config_.name : key;
  }
  const std::string& person() const { return person_; }
  EditOutcome& outcome() { return outcome_; }

  // A refusal for want of authority has the code EACCES.
  Result<> require(Authority least, std::string_view action) const;
  Result<> require_charge_of(const std::string& account, const std::string& cluster) const;
  // For the account's record, which all clusters share.
  Result<> require_charge_everywhere(const std::string& account) const;
  Result<> check_user_change(const AccountUser& before, const AccountUser& after) const;
  Result<> check_tres_exist(const Terms& terms) const;

  // Applies every term to the first of the records, of those that are not null, that has its key.
  Result<> configure(const Terms& terms, Association* association, Account* account = nullptr,
                     AccountUser* user = nullptr);
  Result<> configure(const Terms& terms, Qos& qos);
  Result<> place_under(Association& association, const std::string& parent);
  Result<Association*> create_cluster(const std::string& cluster);
  // These two make the record of the account or the user too, if there is none.
  Result<Association*> create_account(const std::string& name, const std::string& parent,
                                      const std::string& cluster);
  Result<Association*> create_association(const AssociationKey& key);
  Result<Qos*> create_qos(const std::string& name);
  Result<> change_coordinators(const Names& users, const Names& accounts, bool adds);
  // Fails if a user would keep associations on a cluster, but not the default one. Deletes the
  // users who have none left anywhere, and gives their names.
  Result<Names> delete_associations(const std::vector<AssociationKey>& keys);
  // Deletes those of the accounts that have no association left, and gives their names.
  Names delete_unused_accounts(Names accounts);
  void clear_default_accounts(const std::string& cluster);

  // They become part of the draft.
  std::vector<Association*> select(const AccountFilter& filter, bool of_users);
  // The accounts of `chosen`, and those that pass with no association. Sorted.
  Names select_accounts(const AccountFilter& filter, const std::vector<Association*>& chosen) const;
  // These two go by the records alone. Sorted.
  Names select_users(const AccountFilter& filter) const;
  Names select_qos(const AccountFilter& filter) const;
  std::vector<AssociationKey> keys_on(const std::string& cluster) const;
  void report(std::string_view heading, const Names& lines);
  // A line of the report that tells of no change.
  void remark(const std::string& line) { outcome_.report += line + '\n'; }
  std::string describe(const Association& association) const;

 private:
  bool has_any_association(const std::string& account) const;
  Result<> check_place(const Association& association, const std::string& parent) const;
  Result<> check_within_parent(const Association& before, const Association& after) const;

  const ClusterConfig& config_;
  Registry& draft_;
  std::string person_;
  Authority authority_;
  EditOutcome outcome_;
};

// sacctmgr's commands. After a failure the draft is to be undone.
Result<> carry_out_add(AccountEditor& editor, const AccountCommand& command);
Result<> carry_out_modify(AccountEditor& editor, const AccountCommand& command);
Result<> carry_out_remove(AccountEditor& editor, const AccountCommand& command);

}  // namespace bulkhead::control::inline accounts
