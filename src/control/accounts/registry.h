// The records that sacctmgr edits, and the tree that they make.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "model/accounts.h"
#include "model/lists.h"

namespace bulkhead::control::inline accounts {

using Names = std::vector<std::string>;
using Terms = std::vector<AccountTerm>;

// Throughout, a cluster is named as in Association::cluster: this one has no name.
struct AssociationKey {
  std::string account;
  std::string user;
  std::string partition;
  std::string cluster;

  bool operator<(const AssociationKey& other) const {
    return std::tie(cluster, account, user, partition) <
           std::tie(other.cluster, other.account, other.user, other.partition);
  }
};
inline AssociationKey key_for(const Association& it) {
  return {it.account, it.user, it.partition, it.cluster};
}
// A cluster's own association, at the top of its tree.
inline bool is_top(const Association& it) { return it.user.empty() && it.parent.empty(); }

std::string default_account_on(const AccountUser& user, const std::string& cluster);
void set_default_account(AccountUser& user, const std::string& cluster, const std::string& account);

template <class T>
using ByName = std::map<std::string, T, std::less<>>;

struct Registry {
  ByName<Account> accounts;
  ByName<AccountUser> users;
  std::map<AssociationKey, Association> associations;
  ByName<Qos> qos;
  AccountsHeader header;

  // The root account, the user root and the QOS normal.
  void seed();
  // Gives it an id.
  Association& add(Association association);
  // As an administrator in the root account.
  void enrol(const std::string& user);

  // The top of its tree, and root's place there.
  void open_cluster(const std::string& cluster);

  // This one first.
  Names clusters() const;
  // The account's own.
  const Association* association_of(const std::string& account,
                                    const std::string& cluster = "") const;
  const Association* parent_of(const Association& association) const;
  // The account and those above it.
  Names lineage_of(const std::string& account, const std::string& cluster = "") const;
  bool has_association(const std::string& user, const std::string& account,
                       const std::string& cluster = "") const;
  // The user coordinates the account, or one above it.
  bool coordinates(const std::string& user, const std::string& account,
                   const std::string& cluster) const;
  // With what it inherits filled in, and a plain list of QOS.
  Association in_force(const Association& association) const;
};

// What is to be stored to make `after` of `before`.
std::vector<AccountChange> changes_between(const Registry& before, const Registry& after);

inline constexpr size_t kNoBranch = SIZE_MAX;

// An association in its place.
struct Branch {
  const Association* own = nullptr;
  Association in_force;
  size_t parent = kNoBranch;
  size_t end = 0;  // just past its last descendant
  uint32_t depth = 0;
};

// A view of a registry, which must outlive it.
class AccountTree {
 public:
  AccountTree() = default;
  explicit AccountTree(const Registry& registry, const std::string& cluster = "");

  // Each account comes before its users, and those before its sub-accounts.
  const std::vector<Branch>& branches() const { return branches_; }
  const Branch& operator[](size_t index) const { return branches_[index]; }
  // The user's association for the partition, or else the one for any. With no user, the account's.
  size_t find(std::string_view account, std::string_view user = "",
              std::string_view partition = "") const;
  // Those named, and all below them, sorted.
  std::vector<std::string> with_sub_accounts(const std::vector<std::string>& accounts) const;

 private:
  std::vector<Branch> branches_;
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, size_t> index_;
};

}  // namespace bulkhead::control::inline accounts
