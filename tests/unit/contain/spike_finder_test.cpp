#include "node/contain/meter.h"

#include <gtest/gtest.h>

namespace bulkhead::node {
namespace {

constexpr uint64_t kMega = 1 << 20;

// Two readings of a job that needs 10 MB, with the kernel's peak at 110 MB by the second.
SpikeFinder after_a_rise(uint64_t cache_mb) {
  SpikeFinder finder;
  finder.observe({.need = 10 * kMega}, 10 * kMega, 1000, 0);
  finder.observe({.need = 10 * kMega, .cache = cache_mb * kMega}, 110 * kMega, 2000, 5 * kMega);
  return finder;
}

uint64_t settled_mb(SpikeFinder finder, uint64_t disk_mb) {
  return finder.settle(disk_mb * kMega, 2000).value_or(Spike()).bytes / kMega;
}

TEST(SpikeFinder, TakesOffWhatCanHaveBeenCache) {
  EXPECT_EQ(settled_mb(after_a_rise(0), 5), 110U);
  EXPECT_EQ(settled_mb(after_a_rise(30), 35), 80U);
  EXPECT_EQ(settled_mb(after_a_rise(0), 105), 10U);
  EXPECT_FALSE(after_a_rise(100).has_suspect());
}

TEST(SpikeFinder, TrustsNoCountThatIsOlderOrHasGoneBack) {
  SpikeFinder finder = after_a_rise(0);
  EXPECT_FALSE(finder.settle(5 * kMega, 1999));
  EXPECT_TRUE(finder.has_suspect());
  EXPECT_FALSE(finder.settle(4 * kMega, 2000));
  EXPECT_FALSE(finder.has_suspect());
}

}  // namespace
}  // namespace bulkhead::node
