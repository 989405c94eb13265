#include "control/accounts/tree.h"

#include <functional>
#include <tuple>
#include <utility>

#include "control/accounts/vocabulary.h"

namespace bulkhead::control::inline accounts {
namespace {

auto heritage_of(const Association& it) {
  return std::tie(it.priority, it.default_qos, it.qos, it.limits);
}

}  // namespace

size_t AccountTree::KeyHash::operator()(const AssociationView& key) const {
  size_t hash = 0;
  for (const std::string_view part : {key.account, key.user, key.partition, key.cluster})
    hash = 31 * hash + (part.empty() ? 0 : std::hash<std::string_view>()(part));
  return hash;
}

AccountTree::AccountTree(const Registry& registry) {
  branches_.reserve(registry.associations.size());
  index_.reserve(registry.associations.size());
  for (const std::string& cluster : registry.clusters()) {
    if (const Association* top = registry.association_of(kRootAccount, cluster))
      graft(registry, *top);
  }
  has_strays_ = index_.size() != registry.associations.size();
}

bool AccountTree::follow(const Registry& registry) {
  if (has_strays_) {
    *this = AccountTree(registry);
    return false;
  }
  registry.associations.for_each_touched([&](const Association* before, const Association* after) {
    if (before == nullptr) return;
    auto entry = index_.extract(view_of(*before));
    if (after == nullptr) return vacate(entry.mapped());
    entry.key() = view_of(*after);
    branches_[entry.mapped()].own = after;
    index_.insert(std::move(entry));
  });
  // In any order: what comes before its parent is reached again from there.
  registry.associations.for_each_change([&](const Association*, const Association* after) {
    if (after != nullptr) graft(registry, *after);
  });
  return true;
}

void AccountTree::graft(const Registry& registry, const Association& top) {
  registry.walk(top, [this](const Association& own, size_t) { return refresh(own); });
}

bool AccountTree::refresh(const Association& own) {
  const size_t parent = is_top(own) ? kNoBranch : find_exactly(view_of_parent(own));
  if (parent == kNoBranch && !is_top(own)) return false;
  const size_t known = find_exactly(view_of(own));
  Branch& branch = branches_[known != kNoBranch ? known : occupy(own)];
  Association in_force = is_top(own) ? inherit(own, {}) : inherit(own, branches_[parent].in_force);
  const uint32_t depth = is_top(own) ? 0 : branches_[parent].depth + 1;
  const bool passes_on = known == kNoBranch || depth != branch.depth ||
                         heritage_of(in_force) != heritage_of(branch.in_force);
  if (known == kNoBranch || own.parent != branch.in_force.parent) orders_.clear();
  branch = {&own, parent, depth, own.cluster.empty(), std::move(in_force)};
  return passes_on;
}

size_t AccountTree::occupy(const Association& own) {
  if (vacant_.empty()) {
    vacant_.push_back(branches_.size());
    branches_.emplace_back();
  }
  const size_t index = index_[view_of(own)] = vacant_.back();
  vacant_.pop_back();
  with_partition_ += own.partition.empty() ? 0 : 1;
  return index;
}

void AccountTree::vacate(size_t index) {
  with_partition_ -= branches_[index].own->partition.empty() ? 0 : 1;
  branches_[index] = {};
  vacant_.push_back(index);
  orders_.clear();
}

const std::vector<size_t>& AccountTree::in_order(const Registry& registry,
                                                 const std::string& cluster) const {
  std::vector<size_t>& order = orders_[cluster];
  const Association* top = registry.association_of(kRootAccount, cluster);
  if (!order.empty() || top == nullptr) return order;
  registry.walk(*top, [&](const Association& own, size_t) {
    order.push_back(find_exactly(view_of(own)));
    return true;
  });
  return order;
}

size_t AccountTree::find_exactly(const AssociationView& key) const {
  const size_t* found = find_in(index_, key);
  return found != nullptr ? *found : kNoBranch;
}

size_t AccountTree::find(std::string_view account, std::string_view user,
                         std::string_view partition) const {
  const bool may_have_own = with_partition_ != 0 && !partition.empty();
  const size_t own = may_have_own ? find_exactly({account, user, partition}) : kNoBranch;
  return own != kNoBranch ? own : find_exactly({account, user});
}

}  // namespace bulkhead::control::inline accounts
