#include "model/index_set.h"

#include <algorithm>
#include <utility>

#include "base/scanning.h"
#include "model/lists.h"

namespace bulkhead::inline model {
namespace {

std::optional<IndexRange> take_range(std::string_view& text) {
  IndexRange range;
  if (!take_number(text, range.first, kLargestIndex)) return std::nullopt;
  range.last = range.first;
  if (!take_prefix(text, "-")) return range;
  if (!take_number(text, range.last, kLargestIndex) || range.last < range.first)
    return std::nullopt;
  if (take_prefix(text, ":") &&
      (!take_number(text, range.stride, kLargestIndex) || range.stride == 0)) {
    return std::nullopt;
  }
  range.last -= (range.last - range.first) % range.stride;
  return range;
}

uint32_t count(const IndexRange& range) { return (range.last - range.first) / range.stride + 1; }

// With more cuts than this, it is cheaper to build both sets anew.
constexpr size_t kMostCuts = 256;

using IndexRanges = std::vector<IndexRange>;

// Those that reach into [first, last].
template <class Ranges>
auto ranges_within(Ranges& ranges, uint32_t first, uint32_t last) {
  const auto begin = std::ranges::lower_bound(ranges, first, {}, &IndexRange::last);
  return std::pair(begin,
                   std::ranges::upper_bound(begin, ranges.end(), last, {}, &IndexRange::first));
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

std::optional<IndexSet> IndexSet::parse(std::string_view text) {
  IndexSet written;
  uint64_t total = 0;
  do {
    const auto range = take_range(text);
    // Overlapping ranges could otherwise ask for any amount of work.
    if (!range || (total += count(*range)) > 2 * uint64_t{kLargestIndex}) return std::nullopt;
    written.ranges.push_back(*range);
  } while (take_prefix(text, ","));
  if (!text.empty()) return std::nullopt;
  return written.ranges.size() == 1 ? written : of(written.values());
}

IndexSet IndexSet::of(std::vector<uint32_t> values) {
  sort_without_repeats(values);
  IndexSet set;
  const auto uneven = [&](uint32_t a, uint32_t b) { return b - a != values[1] - values[0]; };
  if (values.size() > 2 && std::ranges::adjacent_find(values, uneven) == values.end()) {
    set.ranges.push_back({values.front(), values.back(), values[1] - values[0]});
    return set;
  }
  for (const uint32_t value : values) {
    if (!set.empty() && set.back() + 1 == value) {
      set.ranges.back().last = value;
    } else {
      set.ranges.push_back({value, value, 1});
    }
  }
  return set;
}

uint32_t IndexSet::size() const {
  uint32_t total = 0;
  for (const IndexRange& range : ranges) total += count(range);
  return total;
}

bool IndexSet::contains(uint32_t value) const {
  const auto range = std::ranges::lower_bound(ranges, value, {}, &IndexRange::last);
  return range != ranges.end() && value >= range->first &&
         (value - range->first) % range->stride == 0;
}

bool IndexSet::well_formed() const {
  int64_t previous = -1;
  for (const IndexRange& range : ranges) {
    if (range.first <= previous || range.last < range.first || range.last > kLargestIndex ||
        range.stride == 0 || range.stride > kLargestIndex ||
        (range.last - range.first) % range.stride != 0) {
      return false;
    }
    previous = range.last;
  }
  return true;
}

std::vector<uint32_t> IndexSet::values() const {
  std::vector<uint32_t> all;
  for (const IndexRange& range : ranges) {
    for (uint32_t value = range.first; value <= range.last; value += range.stride) {
      all.push_back(value);
    }
  }
  return all;
}

std::string IndexSet::to_string() const {
  std::string text;
  for (const IndexRange& range : ranges) {
    if (!text.empty()) text += ',';
    text += std::to_string(range.first);
    if (range.last == range.first) continue;
    // As in Slurm, a few values are listed, and only many are folded with their stride.
    if (range.stride > 1 && (count(range) <= 5 || range.last - range.first <= 10)) {
      for (uint32_t value = range.first; value != range.last;)
        text.append(",").append(std::to_string(value += range.stride));
      continue;
    }
    text.append("-").append(std::to_string(range.last));
    if (range.stride > 1) text.append(":").append(std::to_string(range.stride));
  }
  return text;
}

uint32_t IndexSet::pop_front() {
  IndexRange& range = ranges.front();
  const uint32_t value = range.first;
  if (range.first == range.last) {
    ranges.erase(ranges.begin());
  } else {
    range.first += range.stride;
  }
  return value;
}

IndexSet IndexSet::intersection(const IndexSet& other) const {
  if (other.size() < size()) return other.intersection(*this);
  std::vector<uint32_t> kept = values();
  std::erase_if(kept, [&](uint32_t value) { return !other.contains(value); });
  return of(std::move(kept));
}

IndexSet IndexSet::difference(const IndexSet& other) const {
  std::vector<uint32_t> kept = values();
  std::erase_if(kept, [&](uint32_t value) { return other.contains(value); });
  return of(std::move(kept));
}

bool share_a_task(const IndexSet& a, const IndexSet& b) {
  if (b.ranges.size() < a.ranges.size()) return share_a_task(b, a);
  return std::ranges::any_of(a.ranges, [&](const IndexRange& range) {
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
