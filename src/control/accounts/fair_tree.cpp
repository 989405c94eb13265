#include "control/accounts/fair_tree.h"

#include <algorithm>
#include <limits>

namespace bulkhead::control::inline accounts {
namespace {

constexpr double kInfinite = std::numeric_limits<double>::infinity();

class Ranking {
 public:
  Ranking(const AccountTree& tree, const std::vector<double>& usage)
      : tree_(tree), shares_(usage.size()), children_(usage.size()) {
    // The children of an account with Fairshare=parent compete with its siblings.
    for (size_t i = 1; i < usage.size(); ++i) {
      if (!is_user(i) && defers(i)) continue;
      size_t parent = tree[i].parent;
      while (parent != 0 && defers(parent)) parent = tree[parent].parent;
      children_[parent].push_back(i);
      users_ += is_user(i);
    }
    shares_[0].usage = 1;
    for (size_t i = 0; i < usage.size(); ++i) divide_among_children(i, usage);
    rank_ = next_rank_ = users_;
  }

  std::vector<FairShare> finish() && {
    descend(children_[0]);
    return std::move(shares_);
  }

 private:
  bool is_user(size_t i) const { return !tree_[i].own->user.empty(); }
  bool defers(size_t i) const { return tree_[i].own->shares == kParentShares; }

  void divide_among_children(size_t parent, const std::vector<double>& usage) {
    double total = 0;
    for (const size_t i : children_[parent]) total += defers(i) ? 0 : tree_[i].own->shares;
    for (const size_t i : children_[parent]) {
      FairShare& own = shares_[i];
      own.usage = usage[parent] > 0 ? usage[i] / usage[parent] : 0;
      if (defers(i)) {
        own.shares = shares_[parent].shares;
        own.level = kInfinite;
      } else if (tree_[i].own->shares != 0) {
        own.shares = tree_[i].own->shares / total;
        own.level = own.usage > 0 ? own.shares / own.usage : kInfinite;
      }
    }
  }

  // Users that tie share a rank, also with the best user of an account that ties with them.
  // Accounts that tie are ranked as one.
  void descend(std::vector<size_t> level) {
    std::ranges::sort(level,
                      [&](size_t a, size_t b) { return shares_[a].level > shares_[b].level; });
    for (size_t first = 0, last = 0; first < level.size(); first = last) {
      std::vector<size_t> below;
      const size_t unranked = next_rank_;
      for (; last < level.size() && ties(level[first], level[last]); ++last) {
        const size_t i = level[last];
        below.insert(below.end(), children_[i].begin(), children_[i].end());
        if (!is_user(i)) continue;
        shares_[i].factor = static_cast<double>(rank_) / static_cast<double>(users_);
        --next_rank_;
      }
      descend(std::move(below));
      if (next_rank_ != unranked) rank_ = next_rank_;
    }
  }

  // Equal usage can differ in its last bits, after sums and decay.
  bool ties(size_t higher, size_t lower) const {
    return shares_[lower].level >= shares_[higher].level * (1 - 1e-12);
  }

  const AccountTree& tree_;
  std::vector<FairShare> shares_;
  std::vector<std::vector<size_t>> children_;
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
