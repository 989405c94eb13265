#include "node/contain/gpu_meter.h"

#include <gtest/gtest.h>

namespace bulkhead::node {
namespace {

// Process 1 is the step's own, and 2 is another step's.
GpuMeter meter_after(std::initializer_list<std::string_view> lines) {
  GpuMeter meter;
  for (const std::string_view line : lines) {
    const GpuSample sample = GpuSample::from_line(line).value();
    EXPECT_EQ(sample.to_line(), line);
    meter.observe(sample, [](pid_t pid) {
      return pid == 1   ? GpuUserKind::kOwn
             : pid == 2 ? GpuUserKind::kSibling
                        : GpuUserKind::kStranger;
    });
  }
  return meter;
}

TEST(GpuMeter, KeepsThePeakAndSharesTheBusyTime) {
  const GpuMeter meter = meter_after({"1000;80 1 10 2 99;50 1 20", "2000;100 1 25 3 99;70 2 99"});
  EXPECT_EQ(meter.memory_bytes(), 30U);
  EXPECT_EQ(meter.busy_us(), 400U + 500U + 2000U);
}

TEST(GpuMeter, UnknownIsNeverZero) {
  EXPECT_EQ(meter_after({"1000;0", "1000;90 2 5"}).busy_us(), 0U);
  EXPECT_FALSE(meter_after({}).memory_bytes());
  EXPECT_FALSE(meter_after({"1000;0", "1000;90 3 5"}).memory_bytes());
  EXPECT_FALSE(meter_after({"1000;90 1 -"}).memory_bytes());
  EXPECT_FALSE(meter_after({"1000;- 1 5"}).busy_us());
}

}  // namespace
}  // namespace bulkhead::node
