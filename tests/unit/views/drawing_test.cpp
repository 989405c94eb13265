// The timeline's chart and the progress line.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>

#include "api/views/timeline_chart.h"
#include "base/progress.h"
#include "base/text.h"
#include "base/units.h"

namespace bulkhead::api {
namespace {

std::string chart_text(const UseTimeline& timeline, const Look& look, uint64_t gpus = 0) {
  return render(draw_timeline(timeline, 2, gpus, look), look);
}

TEST(TimelineChart, DrawsMemoryAgainstItsLimitAndTellsUnknownFromZero) {
  const UseTimeline timeline{
      10'000,
      40'000,
      {{.memory_bytes = 100 * kMebibyte, .cache_bytes = 0, .cpu_permille = 2000},
       {.cache_bytes = 0},
       {.memory_bytes = 350 * kMebibyte, .cache_bytes = 0, .cpu_permille = 1000},
       {.memory_bytes = 600 * kMebibyte, .cache_bytes = 0, .cpu_permille = 0}},
      600 * kMebibyte};
  EXPECT_EQ("\n" + chart_text(timeline, {50}, 1), R"(
    600 MB +-------------------- memory limit
           |               ##### peak 600 MB
           |               #####
    300 MB +          :::::#####
           |          ##########
           |          ##########
           |#####?????##########
         0 ++--------------+----
            0:00           0:30
     Cache  ____________________ none
       CPU  #####?????=====_____ peak 200%
     Stall  unknown
       I/O  unknown
       GPU  unknown
GPU memory  unknown
)");
}

TEST(TimelineChart, KeepsAPeakThatIsNarrowerThanAColumn) {
  for (size_t at = 0; at < kMostUsePoints; ++at) {
    UseTimeline timeline{1000, 127'001, std::vector(kMostUsePoints, UsePoint{.memory_bytes = 1})};
    timeline.points[at].memory_bytes = 7 * kMebibyte;
    EXPECT_NE(chart_text(timeline, {55}).find("# "), std::string::npos) << at;
    EXPECT_NE(chart_text(timeline, {55}).find("peak 7 MB"), std::string::npos) << at;
  }
}

TEST(TimelineChart, NamesALimitThatIsTooFarToDraw) {
  const UseTimeline timeline{1000, 2000, {{5 * kMebibyte}, {8 * kMebibyte}}, 4000 * kMebibyte};
  EXPECT_EQ(split_words(split(chart_text(timeline, {}), '\n')[0]),
            split_words("8 MB + limit 4000 MB"));
}

RC_GTEST_PROP(TimelineChart, FitsItsColumnsWhateverANodeReports,
              (uint32_t interval_ms, uint64_t length_ms, uint64_t limit,
               const std::vector<uint32_t>& figures)) {
  UseTimeline timeline{interval_ms, length_ms, {}, limit >> 24};
  for (const uint32_t figure : figures)
    timeline.points.push_back({figure, figure, figure, figure, figure, figure, figure, figure});
  const Look look{*rc::gen::inRange<size_t>(32, 200)};
  const std::string text = chart_text(timeline, look, 1);
  for (const std::string_view line : split(text, '\n')) RC_ASSERT(line.size() <= look.columns);
}

TEST(ProgressLine, GivesUpItsBarBeforeItsWords) {
  const Progress half = counted_progress(5, 10, "jobs\033");
  EXPECT_EQ(lay_out_progress(half, 61, {80}), "##########..........  50%  1:01  5 of 10 jobs?");
  EXPECT_EQ(lay_out_progress(half, 61, {33}), "###...  50%  1:01  5 of 10 jobs?");
  EXPECT_EQ(lay_out_progress(half, 61, {20}), " 50%  1:01  5 of 10");
  EXPECT_EQ(lay_out_progress({"Waiting"}, 0, {80}), "0:00  Waiting");
  EXPECT_EQ(lay_out_progress(half, 0, {0}), "");
}

}  // namespace
}  // namespace bulkhead::api
