// The records that sacctmgr edits.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "control/accounts/records.h"
#include "model/accounts.h"
#include "model/lists.h"

namespace bulkhead::control::inline accounts {

using Names = std::vector<std::string>;
using Terms = std::vector<AccountTerm>;

// As tuples compare, but most parts of these keys are empty, and cost no call.
template <size_t kParts>
bool precedes(const std::array<std::string_view, kParts>& a,
              const std::array<std::string_view, kParts>& b) {
  for (size_t i = 0; i < kParts; ++i) {
    if (const int order = a[i].compare(b[i]); order != 0) return order < 0;
  }
  return false;
}

// Throughout, a cluster is named as in Association::cluster: this one has no name.
struct AssociationView {
  std::string_view account;
  std::string_view user;
  std::string_view partition;
  std::string_view cluster;

  bool operator==(const AssociationView&) const = default;
  bool operator<(const AssociationView& other) const {
    return precedes<4>({cluster, account, user, partition},
                       {other.cluster, other.account, other.user, other.partition});
  }
};

struct AssociationKey {
  std::string account;
  std::string user;
  std::string partition;
  std::string cluster;

  operator AssociationView() const { return {account, user, partition, cluster}; }
};

inline AssociationKey owned(const AssociationView& it) {
  return {owned(it.account), owned(it.user), owned(it.partition), owned(it.cluster)};
}

inline AssociationView view_of(const Association& it) {
  return {it.account, it.user, it.partition, it.cluster};
}

inline AssociationKey key_for(const Association& it) { return owned(view_of(it)); }

// Of the account's own association that is next above it.
inline AssociationView view_of_parent(const Association& it) {
  return {it.user.empty() ? it.parent : it.account, "", "", it.cluster};
}

// A cluster's own association, at the top of its tree.
inline bool is_top(const Association& it) { return it.user.empty() && it.parent.empty(); }

// With what it inherits filled in, and a plain list of QOS. `parent` is so already.
Association inherit(Association own, const Association& parent);

std::string default_account_on(const AccountUser& user, const std::string& cluster);
void set_default_account(AccountUser& user, const std::string& cluster, const std::string& account);

template <class T>
using ByName = std::map<std::string, T, std::less<>>;

using AssociationList = std::vector<const Association*>;

// Keeps the associations of one user together, and those of the accounts below one parent.
struct KinOrder {
  using is_transparent = void;
  using Place = std::array<std::string_view, 5>;

  static Place place_of(const Place& place) { return place; }
  static Place place_of(const Association* it) {
    return {it->user, it->cluster, it->parent, it->account, it->partition};
  }
  template <class A, class B>
  bool operator()(const A& a, const B& b) const {
    return precedes(place_of(a), place_of(b));
  }
};

// Every change is part of a draft, which lasts until settle() or undo().
struct Registry {
  Records<Account> accounts;
  Records<AccountUser> users;
  Records<Association, AssociationView, std::set<const Association*, KinOrder>> associations;
  Records<Qos> qos;
  AccountsHeader header;

  // The root account, the user root and the QOS normal.
  void seed();
  // Gives it an id.
  Association& add(Association association);
  // As an administrator in the root account.
  void enrol(const std::string& user);
  // The top of its tree, and root's place there.
  void open_cluster(const std::string& cluster);

  // What is to be stored of the draft.
  std::vector<AccountChange> changes() const;
  // What is to be stored if nothing is yet.
  std::vector<AccountChange> everything() const;
  // Shows the records from before the draft, or the draft again. The header stays.
  void flip();
  void settle();
  void undo(const AccountsHeader& former);

  // This one first.
  Names clusters() const;
  // The account's own.
  const Association* association_of(std::string_view account, std::string_view cluster = "") const;
  const Association* parent_of(const Association& association) const;
  // On every cluster.
  AssociationList associations_of_user(std::string_view user) const;
  // Adds the account's own, and then its users'.
  void add_associations_in(std::string_view account, std::string_view cluster,
                           AssociationList& list) const;
  // The account and those above it.
  Names lineage_of(const std::string& account, const std::string& cluster = "") const;
  // Those named that the cluster has, and all below them, sorted.
  Names with_sub_accounts(const Names& names, const std::string& cluster) const;
  bool has_association(const std::string& user, const std::string& account,
                       const std::string& cluster = "") const;
  // The user coordinates the account, or one above it.
  bool coordinates(const std::string& user, const std::string& account,
                   const std::string& cluster) const;
  Association in_force(const Association& association) const;

  // In the order of the tree: each account comes before its users, and those before its
  // sub-accounts. `visit` gets the depth below `top`, and returns whether to go further down.
  void walk(const Association& top,
            const std::function<bool(const Association&, size_t depth)>& visit) const;
  // In that order, and the clusters by name, where this one counts as `own_name`.
  void sort_as_tree(AssociationList& list, std::string_view own_name = "") const;
};

}  // namespace bulkhead::control::inline accounts
