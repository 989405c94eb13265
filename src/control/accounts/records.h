// Records by key, which are changed in place. What a draft touches is set aside, so that it can be
// compared and put back at a cost that follows the draft and not the number of records.
#pragma once

#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "model/lists.h"

namespace bulkhead::control::inline accounts {

inline std::string owned(std::string_view name) { return std::string(name); }

struct NoIndex {
  void insert(const void* /*record*/) {}
  void erase(const void* /*record*/) {}
};

// `View` is a key that owns nothing. `Index` is a set of pointers to the records, in another order.
// A record that has been set aside keeps its address until settle().
template <class Record, class View = std::string_view, class Index = NoIndex>
class Records {
  using Key = decltype(owned(View()));
  struct KeyOrder {
    using is_transparent = void;
    bool operator()(const View& a, const View& b) const { return a < b; }
  };
  using Map = std::map<Key, Record, KeyOrder>;
  using Node = typename Map::node_type;

 public:
  auto begin() const { return records_.begin(); }
  auto end() const { return records_.end(); }
  auto find(const View& key) const { return records_.find(key); }
  auto lower_bound(const View& key) const { return records_.lower_bound(key); }
  bool contains(const View& key) const { return records_.contains(key); }
  size_t size() const { return records_.size(); }
  const Index& index() const { return index_; }

  const Record& at(const View& key) const {
    const Record* record = find_in(records_, key);
    if (record == nullptr) throw std::out_of_range("the accounts lack a record");
    return *record;
  }

  // As it was stored, and no part of a draft.
  void restore(Key key, const Record& record) {
    const auto [at, is_new] = records_.try_emplace(std::move(key), record);
    if (is_new) {
      index_.insert(&at->second);
    } else {
      reindex(at->second, [&record, &kept = at->second] { kept = record; });
    }
  }

  Record& put(const Key& key, Record record) {
    erase(key);
    return insert(key, std::move(record));
  }

  void erase(const Key& key) {
    Node node = take(key);
    former_.try_emplace(key, std::move(node));
  }

  // Makes the record if it is missing. Change what the index reads only through reindex().
  Record& edit(const Key& key) {
    Record* record = find_in(records_, key);
    if (record != nullptr && former_.contains(key)) return *record;
    return put(key, record != nullptr ? *record : Record{});
  }

  template <class Change>
  void reindex(Record& edited, Change change) {
    index_.erase(&edited);
    change();
    index_.insert(&edited);
  }

  // In order of the keys. `visit` gets the record before and after the draft; either may be null.
  template <class Visit>
  void for_each_touched(Visit visit) const {
    for (const auto& [key, node] : former_)
      visit(node ? &std::as_const(node.mapped()) : nullptr, find_in(records_, key));
  }

  // The same, for those that differ.
  template <class Visit>
  void for_each_change(Visit visit) const {
    for_each_touched([&](const Record* before, const Record* after) {
      const bool has_both = before != nullptr && after != nullptr;
      if (has_both ? !(*before == *after) : before != after) visit(before, after);
    });
  }

  // Exchanges the draft for what it has set aside.
  void flip() {
    for (auto& [key, node] : former_) {
      Node other = std::exchange(node, take(key));
      if (other) index_.insert(&records_.insert(std::move(other)).position->second);
    }
  }

  void settle() { former_.clear(); }

 private:
  Node take(const Key& key) {
    Node node = records_.extract(key);
    if (node) index_.erase(&node.mapped());
    return node;
  }

  Record& insert(const Key& key, Record record) {
    Record& inserted = records_.emplace(key, std::move(record)).first->second;
    index_.insert(&inserted);
    return inserted;
  }

  Map records_;
  Index index_;
  std::map<Key, Node, KeyOrder> former_;  // an empty node: there was no such record
};

}  // namespace bulkhead::control::inline accounts
