// Each association in its place, with what it inherits: what the jobs look up.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "control/accounts/registry.h"

namespace bulkhead::control::inline accounts {

inline constexpr size_t kNoBranch = SIZE_MAX;

struct Branch {
  const Association* own = nullptr;  // null: the place is vacant
  size_t parent = kNoBranch;
  uint32_t depth = 0;
  bool is_here = false;  // it is of this cluster, and not vacant
  Association in_force;
};

// A view of a registry, which must outlive it. During a draft it shows what was before.
class AccountTree {
 public:
  AccountTree() = default;
  explicit AccountTree(const Registry& registry);

  // Takes up a draft that is about to be settled. False if it may have renumbered the branches.
  bool follow(const Registry& registry);

  // Of all clusters. The first is this cluster's top, and the rest are in no order.
  const std::vector<Branch>& branches() const { return branches_; }
  const Branch& operator[](size_t index) const { return branches_[index]; }
  // As Registry::walk() has them. It is kept until the tree changes its shape.
  const std::vector<size_t>& in_order(const Registry& registry, const std::string& cluster) const;

  size_t find_exactly(const AssociationView& key) const;
  // The user's association for the partition, or else the one for any. With no user, the account's.
  size_t find(std::string_view account, std::string_view user = "",
              std::string_view partition = "") const;

 private:
  struct KeyHash {
    size_t operator()(const AssociationView& key) const;
  };

  void graft(const Registry& registry, const Association& top);
  // Returns whether those below it inherit anything else now.
  bool refresh(const Association& own);
  size_t occupy(const Association& own);
  void vacate(size_t index);

  std::vector<Branch> branches_;
  std::vector<size_t> vacant_;
  std::unordered_map<AssociationView, size_t, KeyHash> index_;
  size_t with_partition_ = 0;
  bool has_strays_ = false;  // associations whose parent a damaged store has lost
  mutable ByName<std::vector<size_t>> orders_;  // by cluster
};

}  // namespace bulkhead::control::inline accounts
