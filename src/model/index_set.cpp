#include "model/index_set.h"

#include <algorithm>

#include "model/lists.h"
#include "model/scanning.h"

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
  if (values.size() > 2 &&
      std::adjacent_find(values.begin(), values.end(), uneven) == values.end()) {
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
  const auto range = std::partition_point(ranges.begin(), ranges.end(),
                                          [&](const IndexRange& r) { return r.last < value; });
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

}  // namespace bulkhead::inline model
