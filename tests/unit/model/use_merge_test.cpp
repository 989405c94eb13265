#include "model/use_timeline.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>

namespace bulkhead {
namespace {

uint32_t below(uint32_t end) { return *rc::gen::resize(100, rc::gen::inRange<uint32_t>(0, end)); }

double cpu_ms_of(const UseTimeline& timeline) {
  double total = 0;
  uint64_t left_ms = timeline.length_ms;
  for (const UsePoint& point : timeline.points) {
    const uint64_t covered_ms = std::min<uint64_t>(left_ms, timeline.interval_ms);
    total += static_cast<double>(point.cpu_permille.value_or(0) * covered_ms) / 1000;
    left_ms -= covered_ms;
  }
  return total;
}

uint64_t peak_of(const UseTimeline& timeline) {
  uint64_t peak = 0;
  for (const UsePoint& point : timeline.points)
    peak = std::max(peak, point.memory_bytes.value_or(0));
  return peak;
}

RC_GTEST_PROP(UseMerge, KeepsThePeakAndAllOfTheWork, ()) {
  UseTimeline all;
  double cpu_ms = 0;
  uint64_t peak = 0;
  const uint32_t nodes = 1 + below(6);
  for (uint32_t i = 0; i < nodes; ++i) {
    UseTimeline node{1000U << below(4)};
    node.points.resize(1 + below(kMostUsePoints));
    node.length_ms = node.points.size() * node.interval_ms - below(node.interval_ms);
    for (UsePoint& point : node.points)
      point = {.memory_bytes = below(1000), .cpu_permille = below(9000)};
    node.memory_limit_bytes = peak_of(node) + 1;
    cpu_ms += cpu_ms_of(node);
    peak = std::max(peak, peak_of(node));
    add_node(all, node);
  }
  RC_ASSERT(all.points.size() <= kMostUsePoints);
  RC_ASSERT(all.points.size() == (all.length_ms - 1) / all.interval_ms + 1);
  RC_ASSERT(peak_of(all) == peak);
  RC_ASSERT(all.memory_limit_bytes.value() == peak + 1);
  const double rounding_ms = 2e-3 * nodes * static_cast<double>(all.length_ms);
  RC_ASSERT(cpu_ms_of(all) <= cpu_ms + rounding_ms && cpu_ms_of(all) >= cpu_ms - rounding_ms);
  for (const UsePoint& point : all.points) RC_ASSERT(!point.gpu_permille && !point.stall_permille);
}

TEST(UseMerge, TakesTheWorstNodesMemoryAndStallAndSumsTheRest) {
  UseTimeline all{1000, 1000, {{10, 4, 500, 7, 1, 2, 900, 30}}};
  add_node(all, {1000, 1000, {{20, 3, 250, 5, 1, 2, std::nullopt, 30}}});
  const UsePoint both = all.points.at(0);
  EXPECT_EQ(both.memory_bytes, 20U);
  EXPECT_EQ(both.cache_bytes, 4U);
  EXPECT_EQ(both.cpu_permille, 750U);
  EXPECT_EQ(both.stall_permille, 7U);
  EXPECT_EQ(both.written_bytes_per_second, 4U);
  EXPECT_EQ(both.gpu_permille, 900U);
  EXPECT_EQ(both.gpu_memory_bytes, 60U);
  forget_sums(all);
  EXPECT_EQ(all.points[0].memory_bytes, 20U);
  EXPECT_FALSE(all.points[0].cpu_permille);
}

TEST(UseMerge, PassesOverWhatNoKeeperCanHaveMade) {
  UseTimeline all{1000, 1000, {{1}}};
  add_node(all, {0, 1000, {{2}}});
  add_node(all, {1000, UINT64_MAX, {{2}}});
  add_node(all, {1, 200, std::vector<UsePoint>(200, {2})});
  EXPECT_EQ(all.length_ms, 1000U);
  EXPECT_EQ(peak_of(all), 1U);
}

TEST(UseMerge, ASampleHasTheMemoryOfTheNodeNearestItsLimit) {
  UseSample all{.use = {.memory_bytes = 500, .cpu_permille = 1000}, .memory_limit_bytes = 1000};
  add_node(all, {.use = {.memory_bytes = 90, .cpu_permille = 500}, .memory_limit_bytes = 100});
  add_node(all, {.memory_limit_bytes = 10});
  EXPECT_EQ(all.use.memory_bytes, 90U);
  EXPECT_EQ(all.memory_limit_bytes, 100U);
  EXPECT_EQ(all.use.cpu_permille, 1500U);
}

}  // namespace
}  // namespace bulkhead
