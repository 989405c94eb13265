#include "control/store/timelines.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <limits>
#include <random>
#include <tuple>

#include "base/files.h"
#include "control/store/copy.h"
#include "store_fixture.h"

namespace bulkhead::control {
namespace {

UseTimeline busy(uint32_t permille) { return {1000, 900, {{.cpu_permille = permille}}}; }

// 0 if the attempt has no timeline.
uint32_t cpu_in(const StoreAddress& store, AttemptId attempt) {
  const UseTimeline timeline =
      History::open(store)->find_timeline(attempt).value().value().timeline;
  return timeline.points.empty() ? 0 : timeline.points[0].cpu_permille.value();
}

TEST_F(StoreTest, MergesTheTimelinesOfAnAttemptsNodes) {
  Changes changes{.jobs = {job(1, 0, 5), job(1, 1), job(2)}, .timelines = {{{1, 0}, busy(7)}}};
  changes.timelines.insert(changes.timelines.end(), 5000, {{1, 1}, busy(2)});
  ASSERT_TRUE(store.commit(changes));
  ASSERT_TRUE(store.commit({.jobs = {job(1, 1, 9)}, .timelines = {{{1, 1}, busy(1)}}}));
  EXPECT_EQ(cpu_in(path, {1, 0}), 7U);
  EXPECT_EQ(cpu_in(path, {1, 1}), 10'001U);
  EXPECT_EQ(cpu_in(path, {2, 0}), 0U);
  EXPECT_FALSE(history.find_timeline({3, 0}).value());
  EXPECT_FALSE(history.find_timeline({0, 1U << 31}).value());
}

TEST_F(StoreTest, ADamagedTimelineIsReportedAndStopsNoCommit) {
  ASSERT_TRUE(store.commit({.jobs = {job(1)}, .timelines = {{{1, 0}, busy(7)}}}));
  ASSERT_TRUE(Database::open(path, true)->run("UPDATE timelines SET record = ?", {"\x2a\x7f"}));
  EXPECT_EQ(history.find_timeline({1, 0}).error().message, "the store holds a damaged timeline");
  ASSERT_TRUE(store.commit({.jobs = {job(1, 0, 5)}, .timelines = {{{1, 0}, busy(3)}}}));
  EXPECT_EQ(cpu_in(path, {1, 0}), 3U);
}

TEST_F(StoreTest, TimelinesGoIntoArchivesAndBackups) {
  ASSERT_TRUE(store.commit({.jobs = {job(1, 0, 5), job(2, 0, 50)},
                            .timelines = {{{1, 0}, busy(1)}, {{2, 0}, busy(2)}}}));
  const std::string archive = directory.path("archive.db");
  ASSERT_EQ(purge(path, 10, archive).value(), 1U);
  EXPECT_EQ(count("SELECT count(*) FROM timelines"), 1);
  EXPECT_EQ(cpu_in(archive, {1, 0}), 1U);
  const std::string backup = directory.path("backup.db");
  ASSERT_TRUE(back_up(path, backup));
  const StoreAddress restored = new_store(directory.path("restored.db"));
  ASSERT_TRUE(Store::open(restored)->fill_from(backup));
  EXPECT_EQ(cpu_in(restored, {2, 0}), 2U);
}

template <class T>
std::optional<T> any_figure() {
  const T figure = *rc::gen::inRange<T>(0, std::numeric_limits<T>::max());
  return *rc::gen::element<std::optional<T>>(std::nullopt, 0, figure / 4096 * 4096, figure);
}

auto fields_of(const UsePoint& point) {
  const auto& [memory, cache, cpu, stall, read, written, gpu, gpu_memory] = point;
  return std::tuple(memory, cache, cpu, stall, read, written, gpu, gpu_memory);
}

RC_GTEST_PROP(TimelineRecord, GivesBackEveryFigure, ()) {
  UseTimeline timeline{*rc::gen::arbitrary<uint32_t>(), *rc::gen::arbitrary<uint64_t>()};
  timeline.memory_limit_bytes = any_figure<uint64_t>();
  timeline.points.resize(*rc::gen::inRange<size_t>(0, 12));
  for (UsePoint& point : timeline.points) {
    point = {any_figure<uint64_t>(), any_figure<uint64_t>(), any_figure<uint32_t>(),
             any_figure<uint32_t>(), any_figure<uint64_t>(), any_figure<uint64_t>(),
             any_figure<uint32_t>(), any_figure<uint64_t>()};
  }
  const UseTimeline back = unpack_timeline(pack_timeline(timeline)).value();
  RC_ASSERT(back.interval_ms == timeline.interval_ms && back.length_ms == timeline.length_ms);
  RC_ASSERT((back.memory_limit_bytes == timeline.memory_limit_bytes));
  RC_ASSERT(back.points.size() == timeline.points.size());
  for (size_t i = 0; i < back.points.size(); ++i)
    RC_ASSERT((fields_of(back.points[i]) == fields_of(timeline.points[i])));
}

RC_GTEST_PROP(TimelineRecord, StaysBoundedOnAnyBytes, (const std::string& noise)) {
  const std::string record = pack_timeline(busy(1)) + noise;
  RC_ASSERT(unpack_timeline(record).value_or(UseTimeline()).points.size() <= kMostUsePoints);
}

TEST(TimelineRecord, AFullOneIsSmall) {
  constexpr uint64_t kPage = 4096;
  UseTimeline timeline{32'000, 4'096'000, {}, uint64_t{64} << 30};
  timeline.points.assign(kMostUsePoints, {kPage << 20, kPage << 10, 8000, 0, 0, 0});
  EXPECT_LE(pack_timeline(timeline).size(), 64U);
  // Every figure at random: up to 64 GB, 64 CPUs, 1 GB a second and 8 GPUs.
  std::mt19937_64 dice(1);
  const auto pages = [&] { return dice() % (1 << 24) * kPage; };
  const auto below = [&](uint32_t end) { return static_cast<uint32_t>(dice() % end); };
  for (UsePoint& point : timeline.points) {
    point = {pages(),        pages(),        below(64'000), below(1000),
             below(1 << 30), below(1 << 30), below(8000),   pages()};
  }
  EXPECT_LE(pack_timeline(timeline).size(), 3700U);
}

}  // namespace
}  // namespace bulkhead::control
