#include "control/sched/timeline.h"

#include <algorithm>

namespace bulkhead::control::inline sched {
namespace {

template <class Steps>
size_t index_at(const Steps& steps, UnixTime time) {
  const auto after = std::ranges::upper_bound(steps, time, {}, &Steps::value_type::from);
  return std::max<ptrdiff_t>(after - steps.begin(), 1) - 1;
}

// Returns the index of a step that begins at `time`, or of the first if that begins later.
template <class Steps>
size_t split(Steps& steps, UnixTime time) {
  const size_t index = index_at(steps, time);
  if (steps[index].from >= time) return index;
  auto copy = steps[index];
  copy.from = time;
  steps.insert(steps.begin() + index + 1, std::move(copy));
  return index + 1;
}

}  // namespace

Timeline::Timeline(const Amounts& free, std::vector<Release> releases) {
  std::ranges::sort(releases, {}, &Release::time);
  steps_.reserve(releases.size() + 1);
  steps_.push_back({0, free});
  for (const Release& release : releases) {
    if (release.time > steps_.back().from) steps_.push_back({release.time, steps_.back().room});
    steps_.back().room.add(*release.room);
  }
}

size_t Timeline::step_at(UnixTime time) const { return index_at(steps_, time); }

Amounts Timeline::least(Span span) const {
  size_t index = step_at(span.from);
  Amounts room = steps_[index].room;
  while (++index < steps_.size() && steps_[index].from < span.to) room.lower_to(steps_[index].room);
  return room;
}

void Timeline::take(Span span, const Amounts& room) {
  const size_t first = split(steps_, span.from);
  const size_t end = split(steps_, span.to);
  for (size_t i = first; i < end; ++i) steps_[i].room.add(room, -1);
}

void zero_out(std::vector<Level>& levels, Span span) {
  if (span.to <= levels.front().from) return;
  const size_t first = split(levels, span.from);
  const size_t end = span.to >= kEndOfTime ? levels.size() : split(levels, span.to);
  for (size_t i = first; i < end; ++i) levels[i].value = 0;
}

std::vector<Level> lowest_ahead(const std::vector<Level>& levels, int64_t seconds) {
  std::vector<Level> lowest;
  // From `oldest` on: the levels in the window with none lower after them.
  std::vector<size_t> rising;
  size_t oldest = 0;
  size_t current = 0;
  size_t entered = 0;
  for (UnixTime time = levels.front().from;;) {
    while (current + 1 < levels.size() && levels[current + 1].from <= time) ++current;
    for (; entered < levels.size() && levels[entered].from < time + seconds; ++entered) {
      while (rising.size() > oldest && levels[rising.back()].value >= levels[entered].value) {
        rising.pop_back();
      }
      rising.push_back(entered);
    }
    while (rising[oldest] < current) ++oldest;
    const uint32_t value = levels[rising[oldest]].value;
    if (lowest.empty() || lowest.back().value != value) lowest.push_back({time, value});
    if (current + 1 == levels.size()) return lowest;
    time = levels[current + 1].from;
    if (entered < levels.size()) time = std::min(time, levels[entered].from - seconds + 1);
  }
}

}  // namespace bulkhead::control::inline sched
