#include "model/task_sets.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

namespace bulkhead::inline model {
namespace {

// With more cuts than this, it is cheaper to build both sets anew.
constexpr size_t kMostCuts = 256;

using IndexRanges = std::vector<IndexRange>;

// Those that reach into [first, last].
template <class Ranges>
auto ranges_within(Ranges& ranges, uint32_t first, uint32_t last) {
  const auto begin = std::partition_point(ranges.begin(), ranges.end(),
                                          [&](const IndexRange& it) { return it.last < first; });
  return std::pair(begin, std::partition_point(begin, ranges.end(), [&](const IndexRange& it) {
                     return it.first <= last;
                   }));
}

std::optional<IndexRange> clip_range(IndexRange range, int64_t first, int64_t last) {
  if (last < range.first || first > range.last) return std::nullopt;
  const uint32_t stride = range.stride;
  if (last < range.last) range.last = last - (last - range.first) % stride;
  if (first > range.first) range.first += (first - range.first + stride - 1) / stride * stride;
  if (range.first > range.last) return std::nullopt;
  if (range.first == range.last) range.stride = 1;
  return range;
}

bool ranges_meet(IndexRange sparse, IndexRange dense) {
  if (sparse.stride < dense.stride) std::swap(sparse, dense);
  const auto common = clip_range(sparse, dense.first, dense.last);
  if (!common) return false;
  for (uint32_t task = common->first; task <= common->last; task += common->stride) {
    if ((task - dense.first) % dense.stride == 0) return true;
  }
  return false;
}

// Ranges without gaps. Nothing if there are too many.
std::optional<IndexRanges> as_cuts(const IndexSet& set) {
  IndexRanges cuts;
  for (const IndexRange& range : set.ranges) {
    for (uint32_t first = range.first; first <= range.last;) {
      if (cuts.size() == kMostCuts) return std::nullopt;
      cuts.push_back({first, range.stride == 1 ? range.last : first});
      first = cuts.back().last + range.stride;
    }
  }
  return cuts;
}

void cut_out(IndexRanges& from, const IndexRange& cut, IndexRanges& taken) {
  const auto [begin, end] = ranges_within(from, cut.first, cut.last);
  if (begin == end) return;
  for (auto range = begin; range != end; ++range) {
    if (const auto inside = clip_range(*range, cut.first, cut.last)) taken.push_back(*inside);
  }
  const auto head = clip_range(*begin, 0, int64_t{cut.first} - 1);
  const auto tail = clip_range(*(end - 1), int64_t{cut.last} + 1, kLargestIndex);
  auto place = begin;
  if (head) *place++ = *head;
  if (tail && place == end) return void(from.insert(place, *tail));
  if (tail) *place++ = *tail;
  from.erase(place, end);
}

// Gives a set the form that IndexSet::of() would, which is how it prints.
void restore_form(IndexSet& set, bool had_stride) {
  const IndexRanges& ranges = set.ranges;
  if (ranges.size() < 2) return;
  const uint64_t step = ranges[1].first - ranges[0].first;
  const bool may_be_even = ranges.size() > 2 && ranges[0].first == ranges[0].last &&
                           set.back() - set.front() == step * (ranges.size() - 1);
  if (had_stride || (may_be_even && set.size() == ranges.size())) set = IndexSet::of(set.values());
}

}  // namespace

bool share_a_task(const IndexSet& a, const IndexSet& b) {
  if (b.ranges.size() < a.ranges.size()) return share_a_task(b, a);
  return std::any_of(a.ranges.begin(), a.ranges.end(), [&](const IndexRange& range) {
    const auto [begin, end] = ranges_within(b.ranges, range.first, range.last);
    return std::any_of(begin, end, [&](const IndexRange& it) { return ranges_meet(range, it); });
  });
}

IndexSet take_tasks(IndexSet& from, const IndexSet& wanted) {
  const auto cuts = as_cuts(wanted);
  if (!cuts) return std::exchange(from, from.difference(wanted)).intersection(wanted);
  const bool had_stride = !from.empty() && from.ranges.front().stride > 1;
  IndexSet taken;
  for (const IndexRange& cut : *cuts) cut_out(from.ranges, cut, taken.ranges);
  restore_form(from, had_stride);
  restore_form(taken, had_stride);
  return taken;
}

}  // namespace bulkhead::inline model
