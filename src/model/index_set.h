#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bulkhead::inline model {

inline constexpr uint32_t kLargestIndex = 4'000'000;

struct IndexRange {
  uint32_t first = 0;
  uint32_t last = 0;  // a member
  uint32_t stride = 1;
  bool operator==(const IndexRange&) const = default;
};

// The task numbers of an array. A million tasks in one range take twelve bytes.
struct IndexSet {
  std::vector<IndexRange> ranges;  // ascending and apart

  // "1,4-5,10-20:2", in any order. Nothing if it is malformed or passes kLargestIndex.
  static std::optional<IndexSet> parse(std::string_view text);
  static IndexSet of(std::vector<uint32_t> values);

  bool empty() const { return ranges.empty(); }
  uint32_t size() const;
  uint32_t front() const { return ranges.front().first; }
  uint32_t back() const { return ranges.back().last; }
  bool contains(uint32_t value) const;
  // Whether the ranges keep the promises above: for sets that come from a peer.
  bool well_formed() const;
  std::vector<uint32_t> values() const;
  std::string to_string() const;

  uint32_t pop_front();
  IndexSet intersection(const IndexSet& other) const;
  IndexSet difference(const IndexSet& other) const;

  bool operator==(const IndexSet&) const = default;
};

// These work on a few tasks of a large array, at a cost that does not grow with the array.
bool share_a_task(const IndexSet& a, const IndexSet& b);
// Removes from `from` those of `wanted` that it has, and returns them.
IndexSet take_tasks(IndexSet& from, const IndexSet& wanted);

}  // namespace bulkhead::inline model
