// Everything that Accounts keeps.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "control/accounts/accounts.h"
#include "control/accounts/fair_tree.h"
#include "control/accounts/limit_check.h"
#include "control/accounts/usage_book.h"

namespace bulkhead::control::inline accounts {

struct AccountBooks {
  AccountBooks(const ClusterConfig& cluster, const std::vector<AccountEntry>& stored,
               UnixTime time);

  // Puts a draft in the registry's place, and has the difference stored.
  void commit(Registry draft);
  // Derives everything from the registry.
  void index();
  void rank();
  void charge_running();
  // Root, and whoever started the cluster, need not be added.
  void welcome(const Person& who);
  Authority authority_of(const Person& who) const;
  // In the tree of one cluster, with their sub-accounts, and sorted.
  Names coordinated_by(const AccountUser& user, const AccountTree& of_cluster) const;
  size_t branch_of(const JobSpec& spec, std::string_view partition) const {
    return control::branch_of(registry, tree, spec, partition);
  }
  LimitCheck check(const JobSpec& spec, const Partition& partition) const {
    return {config, registry, tree, usage, spec, partition};
  }
  // It exists, and the association, if there is one, may use it.
  bool offers_qos(size_t branch, const std::string& qos) const;
  bool is_under_usage_threshold(const JobSpec& spec, const Partition& partition) const;

  const ClusterConfig& config;
  UnixTime now;  // the latest that has been told
  Registry registry;
  AccountTree tree;
  UsageBook usage;
  std::vector<FairShare> fair_shares;  // by branch
  ByName<QosRules> rules;
  QosRules default_rules;
  Names accounts_of_coordinators;  // Flags=UsersAreCoords
  bool has_limits = false;         // that are enforced
  uint32_t top_qos_priority = 0;
  uint32_t top_association_priority = 0;

  UnixTime last_period;
  bool rank_is_stale = false;
  bool is_stored = false;  // the first records are stored with the first change
  std::vector<AccountChange> unstored;
  std::vector<Transaction> unrecorded;
  // The latest changes, by user and key.
  std::deque<std::pair<std::string, AccountsReply>> answered;
};

Decision<AccountsReply> change_accounts(AccountBooks& books, const Person& who,
                                        const AccountsRequest& request);
Decision<AccountsReply> list_accounts(AccountBooks& books, const Person& who,
                                      const AccountsRequest& request);

}  // namespace bulkhead::control::inline accounts
