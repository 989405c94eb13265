#include "node/keeper/use_recorder.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>

namespace bulkhead::node {
namespace {

template <class T>
using Column = std::vector<std::optional<T>>;
constexpr std::nullopt_t kUnknown = std::nullopt;

template <class T>
Column<T> column(const std::vector<UseReading>& readings, std::optional<T> UsePoint::*figure) {
  UseRecorder recorder;
  for (const UseReading& reading : readings) recorder.note(reading);
  Column<T> figures;
  for (const UsePoint& point : recorder.timeline().points) figures.push_back(point.*figure);
  return figures;
}

uint64_t below(uint64_t end) { return *rc::gen::resize(100, rc::gen::inRange<uint64_t>(0, end)); }

RC_GTEST_PROP(UseRecorder, StaysBoundedAndKeepsEachPeakInItsPlace, ()) {
  UseRecorder recorder;
  std::vector<UseReading> readings(1 + below(300));
  const uint64_t longest_gap_ms = uint64_t{2} << below(28);
  uint64_t age_ms = 1;
  for (UseReading& reading : readings)
    recorder.note(reading = {age_ms += below(longest_gap_ms), below(1 << 30)});
  const UseTimeline timeline = recorder.timeline();
  RC_ASSERT(timeline.length_ms == age_ms);
  RC_ASSERT(timeline.points.size() == (age_ms - 1) / timeline.interval_ms + 1);
  RC_ASSERT(timeline.points.size() <= kMostUsePoints);
  RC_ASSERT(timeline.interval_ms == 1000U || timeline.points.size() > kMostUsePoints / 2);
  std::optional<uint64_t> peak;
  for (const UseReading& reading : readings) {
    const UsePoint& point = timeline.points[(reading.age_ms - 1) / timeline.interval_ms];
    RC_ASSERT((point.memory_bytes >= reading.memory_bytes));
    peak = std::max(peak, reading.memory_bytes);
  }
  for (const UsePoint& point : timeline.points) {
    RC_ASSERT((point.memory_bytes <= peak));
    RC_ASSERT(!point.cache_bytes && !point.cpu_permille && !point.stall_permille);
    RC_ASSERT(!point.read_bytes_per_second && !point.gpu_permille && !point.gpu_memory_bytes);
  }
}

RC_GTEST_PROP(UseRecorder, ItsRatesAddUpToWhatWasCounted, ()) {
  UseRecorder recorder;
  const uint64_t longest_gap_ms = uint64_t{1000} << below(12);
  uint64_t age_ms = 0;
  uint64_t cpu_us = 0;
  constexpr uint64_t kMostPermille = 4000;
  for (uint64_t count = 1 + below(300); count > 0; --count) {
    const uint64_t gap_ms = 1 + below(longest_gap_ms);
    recorder.note({.age_ms = age_ms += gap_ms, .cpu_us = cpu_us += gap_ms * below(kMostPermille)});
  }
  const UseTimeline timeline = recorder.timeline();
  uint64_t total_us = 0;
  uint64_t left_ms = age_ms;
  uint64_t last_ms = 0;
  for (const UsePoint& point : timeline.points) {
    RC_ASSERT(point.cpu_permille.value() <= kMostPermille);
    left_ms -= last_ms = std::min<uint64_t>(left_ms, timeline.interval_ms);
    total_us += point.cpu_permille.value() * last_ms;
  }
  // Each point is rounded, and a very short last one borrows from its neighbour.
  const uint64_t slack_us = age_ms + (last_ms < 250 ? last_ms * kMostPermille : 0);
  RC_ASSERT(std::max(total_us, cpu_us) - std::min(total_us, cpu_us) <= slack_us);
}

TEST(UseRecorder, HasNoPointsWithoutReadings) {
  EXPECT_TRUE(UseRecorder().timeline().points.empty());
}

TEST(UseRecorder, WeighsARateByTheTimeThatItHeld) {
  EXPECT_EQ(
      column({{.age_ms = 250, .written_bytes = 1000}, {.age_ms = 2000, .written_bytes = 1000}},
             &UsePoint::written_bytes_per_second),
      (Column<uint64_t>{1000, 0}));
}

TEST(UseRecorder, LeavesTheTimeSinceTheLastCountUnknown) {
  EXPECT_EQ(column({{.age_ms = 1500, .cpu_us = 3'000'000}, {3000, 5}}, &UsePoint::cpu_permille),
            (Column<uint32_t>{2000, 2000, kUnknown}));
}

TEST(UseRecorder, ShowsASuspensionAsNoWorkAndTheSameMemory) {
  std::vector<UseReading> readings;
  for (const uint64_t cpu_seconds : {1, 1, 1, 2}) {
    readings.push_back({.age_ms = 1000 * (readings.size() + 1),
                        .memory_bytes = 7,
                        .cpu_us = cpu_seconds * 1'000'000});
  }
  EXPECT_EQ(column(readings, &UsePoint::cpu_permille), (Column<uint32_t>{1000, 0, 0, 1000}));
  EXPECT_EQ(column(readings, &UsePoint::memory_bytes), (Column<uint64_t>{7, 7, 7, 7}));
}

TEST(UseRecorder, HoldsASizeOverALateTickButNotOverALongSilence) {
  EXPECT_EQ(column({{990, 5}, {2010, 3}, {8000, 9}}, &UsePoint::memory_bytes),
            (Column<uint64_t>{5, 5, 3, 3, 3, 3, kUnknown, 9}));
}

TEST(UseRecorder, PassesOverACounterThatDipsOnce) {
  EXPECT_EQ(column({{.age_ms = 1000, .cpu_us = 900'000},
                    {.age_ms = 2000, .cpu_us = 10},
                    {.age_ms = 3000, .cpu_us = 1'900'000}},
                   &UsePoint::cpu_permille),
            (Column<uint32_t>{900, 500, 500}));
}

TEST(UseRecorder, GoesOnFromACounterThatStaysLow) {
  EXPECT_EQ(column({{.age_ms = 1000, .cpu_us = 900'000},
                    {.age_ms = 2000, .cpu_us = 0},
                    {.age_ms = 3000, .cpu_us = 100'000},
                    {.age_ms = 4000, .cpu_us = 200'000}},
                   &UsePoint::cpu_permille),
            (Column<uint32_t>{900, kUnknown, kUnknown, 100}));
}

TEST(UseRecorder, MakesNoSpikeOfAShortLastPoint) {
  EXPECT_EQ(column({{.age_ms = 1000, .cpu_us = 990'000}, {.age_ms = 1005, .cpu_us = 1'005'000}},
                   &UsePoint::cpu_permille),
            (Column<uint32_t>{990, 1000}));
}

TEST(UseRecorder, TakesTheGreaterStallOfTheKernelsAndTheGuards) {
  EXPECT_EQ(column({{.age_ms = 1000, .pressure_us = 40'000, .stalled_us = 0},
                    {.age_ms = 2000, .pressure_us = 80'000, .stalled_us = 1'100'000}},
                   &UsePoint::stall_permille),
            (Column<uint32_t>{40, 1000}));
}

TEST(UseRecorder, EndsOnAKillOnlyIfTheJobDid) {
  std::vector<UseReading> readings{{.age_ms = 990, .memory_bytes = 100, .is_kill = true},
                                   {1010, 0}};
  EXPECT_EQ(column(readings, &UsePoint::memory_bytes), (Column<uint64_t>{100, 100}));
  readings.push_back({4500, 2});
  EXPECT_EQ(column(readings, &UsePoint::memory_bytes), (Column<uint64_t>{100, 0, 0, 0, 2}));
  readings.back().age_ms = 2500;
  EXPECT_EQ(column(readings, &UsePoint::memory_bytes), (Column<uint64_t>{100, 0, 2}));
}

TEST(UseRecorder, PutsASpikeIntoItsOwnPointAlone) {
  const std::vector<UseReading> readings{{500, 1}, {3500, 2}, {.age_ms = 1500, .spike_bytes = 90}};
  EXPECT_EQ(column(readings, &UsePoint::memory_bytes), (Column<uint64_t>{1, 90, 1, 2}));
}

TEST(UseRecorder, KnowsTheLatestUseHoweverWideItsPointsAre) {
  UseRecorder recorder;
  recorder.note({.age_ms = 86'400'000, .memory_bytes = 900, .gpu_busy_us = 0});
  recorder.note({.age_ms = 86'402'000, .memory_bytes = 4, .gpu_busy_us = 3'000'000});
  EXPECT_EQ(recorder.latest().memory_bytes, 4U);
  EXPECT_EQ(recorder.latest().gpu_permille, 1500U);
  EXPECT_FALSE(recorder.latest().cpu_permille);
}

}  // namespace
}  // namespace bulkhead::node
