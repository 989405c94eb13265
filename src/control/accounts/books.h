// Everything that Accounts keeps.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "control/accounts/accounts.h"
#include "control/accounts/fair_tree.h"
#include "control/accounts/limit_check.h"
#include "control/accounts/usage_book.h"

namespace bulkhead::control::inline accounts {

struct AccountBooks {
  AccountBooks(const ClusterConfig& cluster, const std::vector<AccountEntry>& stored,
               UnixTime time);

  // Takes the registry's draft, and has it stored. `resets` are those of EditOutcome.
  void commit(const std::vector<std::pair<bool, uint32_t>>& resets = {});
  // Lets usage decay, and ranks the users afresh.
  void rank();
  // By branch. After a change, the users are ranked when somebody asks.
  const std::vector<FairShare>& fair_shares();
  void charge_running();
  // Root, and whoever started the cluster, need not be added.
  void welcome(const Person& who);
  Authority authority_of(const Person& who) const;
  // In the tree of one cluster, with their sub-accounts, and sorted.
  Names coordinated_by(const AccountUser& user, const std::string& cluster = "") const;
  size_t branch_of(const JobSpec& spec, std::string_view partition) const {
    return control::branch_of(registry, tree, spec, partition);
  }
  LimitCheck check(const JobSpec& spec, const Partition& partition) {
    usage.ensure_counted(now);
    return {config, registry, tree, usage, spec, partition};
  }
  // It exists, and the association, if there is one, may use it.
  bool offers_qos(size_t branch, const std::string& qos) const;
  bool is_under_usage_threshold(const JobSpec& spec, const Partition& partition);

  const ClusterConfig& config;
  UnixTime now;  // the latest that has been told
  Registry registry;
  AccountTree tree;
  UsageBook usage;
  ByName<QosRules> rules;
  QosRules default_rules;
  bool has_limits = false;  // that are enforced
  uint32_t top_qos_priority = 0;
  uint32_t top_association_priority = 0;

  UnixTime last_period;
  bool rank_is_stale = false;
  bool is_stored = false;  // the first records are stored with the first change
  std::vector<AccountChange> unstored;
  std::vector<Transaction> unrecorded;
  // The latest changes, by user and key.
  std::deque<std::pair<std::string, AccountsReply>> answered;

 private:
  // What has run so far is charged, and decays, by the rules that were in force.
  void charge_before_draft(bool resets);
  void follow_associations();
  void count(const Association& association, int sign);
  void index_qos();
  void sum_up();

  std::optional<std::vector<FairShare>> fair_shares_;
  // How many associations have such a thing.
  int64_t with_limits_ = 0;
  int64_t with_limits_on_nodes_ = 0;
  std::map<uint32_t, int64_t> with_priority_;
  bool qos_has_limits_ = false;
  bool qos_limits_nodes_ = false;
};

Decision<AccountsReply> change_accounts(AccountBooks& books, const Person& who,
                                        const AccountsRequest& request);
Decision<AccountsReply> list_accounts(AccountBooks& books, const Person& who,
                                      const AccountsRequest& request);

}  // namespace bulkhead::control::inline accounts
