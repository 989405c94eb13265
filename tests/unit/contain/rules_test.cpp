// The guard, the verdict, the meter and the reserve, on recorded readings.
#include <gtest/gtest.h>

#include "base/units.h"
#include "node/contain/guard.h"
#include "node/contain/meter.h"
#include "node/contain/reserve.h"
#include "node/contain/verdict.h"

namespace bulkhead::node {
namespace {

constexpr uint64_t kLimit = 128 * kMebibyte;

// Rates a second, measured on Linux 6.1 for jobs at a limit of 128 MB with a slow disk.
struct Workload {
  const char* name;
  uint64_t user_percent;
  uint64_t major_faults;
  uint64_t refaults;
  uint64_t cache_percent;
  GuardAction after_five_seconds;
};

GuardSample sample_of(const Workload& load, uint64_t second, Squeeze squeeze = Squeeze::kOwnLimit) {
  return {static_cast<double>(second),
          {.usage = kLimit,
           .cache = kLimit * load.cache_percent / 100,
           .major_faults = load.major_faults * second,
           .refaults = load.refaults * second},
          squeeze,
          load.user_percent * 10'000 * second};
}

const Workload kThrasher{"heap crowds out a hot file", 1, 83, 1800, 10, GuardAction::kKillFirst};

TEST(Guard, KillsWarnsAndSparesAsMeasured) {
  const Workload workloads[] = {
      kThrasher,
      {"heap larger than the limit, with swap", 0, 98, 105, 0, GuardAction::kKillFirst},
      {"only 10% short", 0, 36, 580, 44, GuardAction::kWarn},
      {"beside a busy process", 105, 86, 1900, 9, GuardAction::kWarn},
      {"reads a big file", 0, 0, 0, 8, GuardAction::kNothing},
      {"reads one file in a loop", 1, 0, 3200, 49, GuardAction::kNothing},
      {"scans a mapped file", 0, 2, 3200, 10, GuardAction::kNothing},
      {"writes a big file", 0, 0, 0, 20, GuardAction::kNothing},
      {"reads a far larger mapped file", 0, 99, 20, 75, GuardAction::kNothing},
  };
  for (const Workload& load : workloads) {
    Guard guard(5);
    for (uint64_t second = 0; second < 5; ++second) {
      EXPECT_LT(guard.observe(sample_of(load, second)), GuardAction::kKillFirst) << load.name;
    }
    EXPECT_EQ(guard.observe(sample_of(load, 5)), load.after_five_seconds) << load.name;
  }
}

TEST(Guard, KillsTheRestOnlyIfTheStallGoesOn) {
  Guard guard(5);
  for (uint64_t second = 0; second <= 7; ++second) guard.observe(sample_of(kThrasher, second));
  EXPECT_EQ(guard.observe(sample_of(kThrasher, 8)), GuardAction::kKillRest);
}

TEST(Guard, LeavesAJobAloneThatIsAtNoLimit) {
  Guard guard(5);
  for (uint64_t second = 0; second < 60; ++second) {
    EXPECT_EQ(guard.observe(sample_of(kThrasher, second, Squeeze::kNone)), GuardAction::kNothing);
  }
}

TEST(Verdict, NamesWhoseLimitItWas) {
  const MemoryBudget own{kLimit, kLimit, false, kLimit / 2};
  const MemoryBudget capped{8 * kLimit, kLimit, true, std::nullopt, true};
  const MemoryBudget whole_node{kLimit, kLimit, false, std::nullopt, true};
  EXPECT_EQ(judge({.at = LimitOwner::kNode, .usage = kLimit}, whole_node).cause, Cause::kJobLimit);
  EXPECT_EQ(judge({.at = LimitOwner::kStep, .usage = kLimit / 2}, own).cause, Cause::kStepLimit);
  EXPECT_EQ(judge({.at = LimitOwner::kJob, .usage = kLimit}, own).cause, Cause::kJobLimit);
  EXPECT_EQ(judge({.at = LimitOwner::kJob, .usage = kLimit}, capped).cause, Cause::kNodeReserve);
  EXPECT_EQ(judge({.at = LimitOwner::kNode, .usage = kLimit}, capped).cause, Cause::kNodeReserve);
  EXPECT_FALSE(judge({.at = LimitOwner::kNode, .usage = kLimit / 2}, capped).blames_job);
  EXPECT_FALSE(judge({.at = LimitOwner::kNode, .usage = kLimit}, own).blames_job);
}

TEST(Meter, TakesASpikeFromTheKernelsPeakButNotCacheThatCameAndWent) {
  Meter spike;
  spike.observe({.need = kMebibyte});
  Meter writer = spike;
  spike.observe_peak(kLimit, 0);
  writer.observe_peak(kLimit, 2 * kLimit);
  EXPECT_EQ(spike.most_need(), kLimit);
  EXPECT_TRUE(spike.is_exact());
  EXPECT_EQ(writer.most_need(), kMebibyte);
  EXPECT_FALSE(writer.is_exact());
  EXPECT_FALSE(Meter().most_need());
}

TEST(Reserve, FollowsPinnedMemoryButNeverUndercutsTheJobs) {
  const auto cap = [](uint64_t available, uint64_t need, uint64_t previous) {
    return next_cap({}, {1000 * kMebibyte, available * kMebibyte}, {.need = need * kMebibyte},
                    previous * kMebibyte) /
           kMebibyte;
  };
  EXPECT_EQ(cap(900, 0, 0), 836U);
  EXPECT_EQ(cap(400, 500, 836), 836U);
  EXPECT_EQ(cap(150, 500, 836), 586U);
  EXPECT_EQ(cap(10, 500, 586), 516U);
  EXPECT_EQ(cap(0, 516, 516), 516U);
}

TEST(Cgroup, IsFoundThroughAContainersMounts) {
  const Cgroup cgroup =
      Cgroup::locate("5:cpu,cpuacct:/box/a\n4:memory:/box/a:b\n3:blkio:/\n0::/\n",
                     "1 0 0:1 /box /cg/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
                     "2 0 0:2 / /cg/memory rw shared:3 - cgroup cgroup rw,memory\n"
                     "3 0 0:3 /boxer /cg/other rw - cgroup cgroup rw,cpu,cpuacct\n");
  EXPECT_EQ(cgroup.version(), CgroupVersion::kV1);
  EXPECT_EQ(cgroup.paths(), (std::vector<std::string>{"/cg/cpu,cpuacct/a", "/cg/memory/box/a:b"}));
  EXPECT_EQ(Cgroup::locate("0::/\n", "").version(), CgroupVersion::kNone);
}

}  // namespace
}  // namespace bulkhead::node
