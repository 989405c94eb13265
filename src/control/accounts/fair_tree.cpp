#include "control/accounts/fair_tree.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>

namespace bulkhead::control::inline accounts {
namespace {

constexpr double kInfinite = std::numeric_limits<double>::infinity();

class Ranking {
 public:
  Ranking(const AccountTree& tree, const std::vector<double>& usage)
      : usage_(usage), shares_(usage.size()), members_(usage.size()) {
    // The children of an account with Fairshare=parent compete with its siblings.
    for (size_t i = 1; i < usage.size(); ++i) {
      if (!tree[i].is_here) continue;
      Member& member = members_[i];
      member.shares = tree[i].in_force.shares;
      member.is_user = !tree[i].in_force.user.empty();
      if (!member.is_user && member.shares == kParentShares) continue;
      size_t parent = tree[i].parent;
      while (parent != 0 && tree[parent].in_force.shares == kParentShares)
        parent = tree[parent].parent;
      member.next_sibling = std::exchange(members_[parent].first_child, i);
      users_ += member.is_user ? 1 : 0;
    }
    shares_[0].usage = 1;
    rank_ = next_rank_ = users_;
  }

  std::vector<FairShare> finish() && {
    divide_among_children(0);
    descend(0);
    return std::move(shares_);
  }

 private:
  struct Member {
    size_t first_child = kNoBranch;
    size_t next_sibling = kNoBranch;
    uint32_t shares = 0;
    bool is_user = false;
  };

  // Adds them to the unranked.
  void divide_among_children(size_t parent) {
    const size_t first = members_[parent].first_child;
    double total = 0;
    for (size_t i = first; i != kNoBranch; i = members_[i].next_sibling)
      total += members_[i].shares == kParentShares ? 0 : members_[i].shares;
    for (size_t i = first; i != kNoBranch; i = members_[i].next_sibling) {
      FairShare& own = shares_[i];
      own.usage = usage_[parent] > 0 ? usage_[i] / usage_[parent] : 0;
      if (members_[i].shares == kParentShares) {
        own.shares = shares_[parent].shares;
        own.level = kInfinite;
      } else if (members_[i].shares != 0) {
        own.shares = members_[i].shares / total;
        own.level = own.usage > 0 ? own.shares / own.usage : kInfinite;
      }
      unranked_.push_back(i);
    }
  }

  // Ranks those from `begin` on, and takes them out. Users that tie share a rank, also with the
  // best user of an account that ties with them. Accounts that tie are ranked as one.
  void descend(size_t begin) {
    const size_t end = unranked_.size();
    std::sort(unranked_.begin() + begin, unranked_.end(),
              [&](size_t a, size_t b) { return shares_[a].level > shares_[b].level; });
    for (size_t first = begin, last = begin; first < end; first = last) {
      const size_t rank_before = next_rank_;
      for (; last < end && ties(unranked_[first], unranked_[last]); ++last) {
        const size_t i = unranked_[last];
        divide_among_children(i);
        if (!members_[i].is_user) continue;
        shares_[i].factor = static_cast<double>(rank_) / static_cast<double>(users_);
        --next_rank_;
      }
      descend(end);
      if (next_rank_ != rank_before) rank_ = next_rank_;
    }
    unranked_.resize(begin);
  }

  // Equal usage can differ in its last bits, after sums and decay.
  bool ties(size_t higher, size_t lower) const {
    return shares_[lower].level >= shares_[higher].level * (1 - 1e-12);
  }

  const std::vector<double>& usage_;
  std::vector<FairShare> shares_;
  std::vector<Member> members_;
  std::vector<size_t> unranked_;
  size_t users_ = 0;
  size_t rank_ = 0;       // of the next user
  size_t next_rank_ = 0;  // once the present tie is over
};

}  // namespace

std::vector<FairShare> rank_by_fair_tree(const AccountTree& tree,
                                         const std::vector<double>& usage) {
  return Ranking(tree, usage).finish();
}

}  // namespace bulkhead::control::inline accounts
