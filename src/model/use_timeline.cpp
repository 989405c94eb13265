#include "model/use_timeline.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace bulkhead::inline model {
namespace {

uint64_t points_for(uint64_t length_ms, uint32_t interval_ms) {
  return length_ms == 0 ? 0 : (length_ms - 1) / interval_ms + 1;
}

bool is_sound(const UseTimeline& timeline) {
  const size_t count = timeline.points.size();
  return count > 0 && count <= kMostUsePoints && timeline.interval_ms > 0 &&
         count == points_for(timeline.length_ms, timeline.interval_ms);
}

double covered_ms(const UseTimeline& timeline, size_t point) {
  const uint64_t start = point * uint64_t{timeline.interval_ms};
  return static_cast<double>(std::min<uint64_t>(timeline.interval_ms, timeline.length_ms - start));
}

template <class T>
T rounded(double value) {
  constexpr T kMost = std::numeric_limits<T>::max();
  return value >= static_cast<double>(kMost) ? kMost : static_cast<T>(std::round(value));
}

// `share` of it: a node that ended within a point adds to it only for as long as it ran.
template <class T>
void add_figure(std::optional<T>& sum, std::optional<T> figure, double share = 1) {
  if (!figure) return;
  sum = rounded<T>(static_cast<double>(sum.value_or(0)) + static_cast<double>(*figure) * share);
}

void add_point(UsePoint& all, const UsePoint& node, double share) {
  all.memory_bytes = std::max(all.memory_bytes, node.memory_bytes);
  all.cache_bytes = std::max(all.cache_bytes, node.cache_bytes);
  all.stall_permille = std::max(all.stall_permille, node.stall_permille);
  add_figure(all.cpu_permille, node.cpu_permille, share);
  add_figure(all.read_bytes_per_second, node.read_bytes_per_second, share);
  add_figure(all.written_bytes_per_second, node.written_bytes_per_second, share);
  add_figure(all.gpu_permille, node.gpu_permille, share);
  add_figure(all.gpu_memory_bytes, node.gpu_memory_bytes);
}

// Of the points from `first` to before `end`.
UsePoint pool_points(const UseTimeline& timeline, size_t first, size_t end) {
  const auto greatest = [&](std::optional<uint64_t> UsePoint::*size) {
    std::optional<uint64_t> most;
    for (size_t i = first; i < end; ++i) most = std::max(most, timeline.points[i].*size);
    return most;
  };
  const auto mean = [&]<class T>(std::optional<T> UsePoint::*rate) -> std::optional<T> {
    double amount = 0;
    double known_ms = 0;
    for (size_t i = first; i < end; ++i) {
      const std::optional<T>& figure = timeline.points[i].*rate;
      if (!figure) continue;
      amount += static_cast<double>(*figure) * covered_ms(timeline, i);
      known_ms += covered_ms(timeline, i);
    }
    return known_ms > 0 ? std::optional(rounded<T>(amount / known_ms)) : std::nullopt;
  };
  return {greatest(&UsePoint::memory_bytes),      greatest(&UsePoint::cache_bytes),
          mean(&UsePoint::cpu_permille),          mean(&UsePoint::stall_permille),
          mean(&UsePoint::read_bytes_per_second), mean(&UsePoint::written_bytes_per_second),
          mean(&UsePoint::gpu_permille),          greatest(&UsePoint::gpu_memory_bytes)};
}

void add_points(UseTimeline& all, const UseTimeline& node) {
  const auto place_of = [&](size_t i) { return i * uint64_t{node.interval_ms} / all.interval_ms; };
  for (size_t first = 0, end = 0; first < node.points.size(); first = end) {
    const size_t place = place_of(first);
    double ran_ms = 0;
    for (; end < node.points.size() && place_of(end) == place; ++end)
      ran_ms += covered_ms(node, end);
    add_point(all.points[place], pool_points(node, first, end),
              std::min(1.0, ran_ms / covered_ms(all, place)));
  }
}

// The lower limit wins a tie, so that the order of the nodes does not matter.
auto memory_rank(const UseTimeline& timeline) {
  std::optional<uint64_t> peak;
  for (const UsePoint& point : timeline.points) peak = std::max(peak, point.memory_bytes);
  return std::pair(peak, UINT64_MAX - timeline.memory_limit_bytes.value_or(UINT64_MAX));
}

auto memory_rank(const UseSample& sample) {
  const auto used = static_cast<double>(sample.use.memory_bytes.value_or(0));
  const auto limit = static_cast<double>(sample.memory_limit_bytes.value_or(0));
  return std::pair(limit > 0 ? used / limit : 0, sample.use.memory_bytes);
}

}  // namespace

void add_node(UseTimeline& all, const UseTimeline& node) {
  if (!is_sound(node)) return;
  if (!is_sound(all)) {
    all = node;
    return;
  }
  UseTimeline both{std::max(all.interval_ms, node.interval_ms),
                   std::max(all.length_ms, node.length_ms)};
  both.points.resize(points_for(both.length_ms, both.interval_ms));
  both.memory_limit_bytes = (memory_rank(node) > memory_rank(all) ? node : all).memory_limit_bytes;
  add_points(both, all);
  add_points(both, node);
  all = std::move(both);
}

void add_node(UseSample& all, const UseSample& node) {
  const UseSample nearest = memory_rank(node) > memory_rank(all) ? node : all;
  add_point(all.use, node.use, 1);
  all.use.memory_bytes = nearest.use.memory_bytes;
  all.memory_limit_bytes = nearest.memory_limit_bytes;
  all.peak_memory_bytes = std::max(all.peak_memory_bytes, node.peak_memory_bytes);
  all.time = std::max(all.time, node.time);
}

void forget_sums(UseTimeline& timeline) {
  for (UsePoint& point : timeline.points) {
    point = {.memory_bytes = point.memory_bytes,
             .cache_bytes = point.cache_bytes,
             .stall_permille = point.stall_permille};
  }
}

}  // namespace bulkhead::inline model
