#include "front/top/layout.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <clocale>
#include <cstdlib>
#include <cwchar>

#include "base/text.h"
#include "base/units.h"
#include "front/top/fitted_text.h"

namespace bulkhead::front {
namespace {

constexpr UserId kAnn = 1000;
constexpr UserId kBob = 1001;
constexpr UnixTime kNow = 1'800'000'000;

class Top : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(std::setlocale(LC_CTYPE, "C.UTF-8"), nullptr); }
};

JobView waiting_job(JobId id, UserId uid, const std::string& reason,
                    const std::string& name = "x") {
  return {.job = {.id = id,
                  .submit_time = kNow - 60,
                  .spec = std::make_shared<JobSpec>(JobSpec{.uid = uid,
                                                            .user = uid == kAnn ? "ann" : "bob",
                                                            .name = name,
                                                            .partition = "main",
                                                            .time_limit_minutes = 100})},
          .wait_reason = reason};
}

// Each figure is a percentage.
JobView running_job(JobId id, UserId uid, int time, std::optional<int> memory, uint32_t stall = 0,
                    const std::string& name = "x") {
  JobView view = waiting_job(id, uid, "", name);
  view.job.state = JobState::kRunning;
  view.job.run.emplace() = {.start_time = kNow - time * 60,
                            .allocation = {.shares = {{.node = "n1", .cpus = {0}}},
                                           .time_limit_minutes = time_limit_of(*view.job.spec)}};
  if (memory) {
    view.sample.emplace() = {
        .use = {.memory_bytes = *memory * kMebibyte, .stall_permille = stall * 10},
        .memory_limit_bytes = 100 * kMebibyte};
  }
  return view;
}

Overview overview_of(const std::vector<JobView>& jobs, std::vector<NodeView> nodes = {}) {
  Overview overview;
  overview.add_nodes({.nodes = std::move(nodes)});
  overview.cluster = "test";
  overview.now = kNow;
  const api::RowContext context{overview.cluster, kNow};
  for (const JobView& view : jobs) overview.add_job({&context, &view});
  return overview;
}

std::string order_of_jobs(const Board& board) {
  std::string ids;
  for (const RunningLine* job : board.running()) ids += job->job;
  return ids;
}

std::string chosen_row(Board& board, size_t rows) {
  for (const api::TextLine& line : lay_out_screen(board, rows, {})) {
    if (!line.empty() && line[0].tone == api::Tone::kChosen)
      return std::string(split_words(api::render({line}, {})).at(0));
  }
  return "";
}

TEST_F(Top, SortsByEachLimitAndPutsTheUnknownLast) {
  Board board(kAnn);
  board.show(overview_of({running_job(1, kAnn, 5, std::nullopt), running_job(2, kBob, 80, 10),
                          running_job(3, kAnn, 10, 90, 1), running_job(4, kBob, 20, 50, 48)}));
  EXPECT_EQ(order_of_jobs(board), "4321");
  for (const auto& [key, order] :
       {std::pair('m', "3421"), {'t', "2431"}, {'s', "4321"}, {'u', "31"}}) {
    EXPECT_TRUE(board.press(key));
    EXPECT_EQ(order_of_jobs(board), order) << key;
  }
  EXPECT_FALSE(board.press('q'));
}

TEST_F(Top, ShowsAnUnknownFigureAsADash) {
  Board board(kAnn);
  board.show(overview_of({running_job(1, kAnn, 5, std::nullopt)}));
  const std::string text = api::render(lay_out_snapshot(board, 5, {}), {});
  const std::string row = text.substr(text.find("\n 1 "));
  EXPECT_EQ(split_words(row.substr(0, row.find('\n', 1))),
            split_words("1 ann x n1 - - 5:00 ........ 5% - -"));
}

TEST_F(Top, CountsJobsAndTasksAndNamesTheNext) {
  std::vector<JobView> jobs;
  for (JobId id = 1; id <= 1000; ++id)
    jobs.emplace_back(waiting_job(id, kAnn, "Priority")).priority = id == 77 ? 9 : 0;
  JobView array = waiting_job(200'000, kBob, "Resources");
  array.job.array.emplace() = {.id = 200'000, .tasks = IndexSet::parse("4-9").value_or(IndexSet())};
  Board board(kAnn);
  jobs.insert(jobs.end(), {array, waiting_job(200'001, kAnn, "Priority")});
  board.show(overview_of(jobs));
  EXPECT_NE(api::render(lay_out_snapshot(board, 5, {}), {})
                .find("0 running, 1007 waiting: 1001 Priority, 6 Resources\n"),
            std::string::npos);
  ASSERT_EQ(board.waiting().size(), 2);
  EXPECT_EQ(board.waiting()[0]->job, "77");
  for (const int key : {int{'\t'}, int{kKeyDown}, int{'\n'}}) board.press(key);
  EXPECT_EQ(board.detail.value_or(JobDetail()).job, "200000_4");
  EXPECT_TRUE(board.press('q'));
  EXPECT_FALSE(board.detail);
}

TEST_F(Top, ScrollsThroughThousandsOfNodesWithTheTroubledFirst) {
  std::vector<NodeView> nodes;
  for (int i = 1; i <= 5000; ++i)
    nodes.push_back({.spec = {.name = format("n{}", i)}, .responding = i != 4000});
  Board board(kAnn);
  board.show(overview_of({}, std::move(nodes)));
  board.press(kKeyLeft);
  EXPECT_EQ(chosen_row(board, 24), "n4000");
  board.press(kKeyEnd);
  EXPECT_EQ(chosen_row(board, 24), "n5000");
  board.press(kKeyUp);
  EXPECT_EQ(chosen_row(board, 5), "n4999");
}

TEST_F(Top, KeepsTheCursorOnItsJob) {
  Board board(kAnn);
  board.show(overview_of({running_job(1, kAnn, 30, 0), running_job(2, kAnn, 20, 0)}));
  board.press(kKeyDown);
  board.show(overview_of(
      {running_job(1, kAnn, 30, 0), running_job(2, kAnn, 20, 0), running_job(3, kAnn, 1, 99)}));
  EXPECT_EQ(chosen_row(board, 24), "2");
}

TEST_F(Top, FitsTextByColumns) {
  EXPECT_EQ(padded_text("日本語", 6), "日本語");
  EXPECT_EQ(padded_text("日本語", 4), "日~ ");
  EXPECT_EQ(padded_text("e\u0301", 2, true), " e\u0301");
  EXPECT_EQ(fit_text("\u0301a\u0301\u0301\u0301", 9).text, "?a\u0301\u0301?");
  EXPECT_EQ(fit_text("\033[2J\xC2\x9B\x9B\xE6\x97", 20).text, "?[2J????");
  EXPECT_EQ(wrap_text("one two three", 7), (std::vector<std::string>{"one two", "three"}));
}

RC_GTEST_FIXTURE_PROP(Top, NoTextAndNoSizeBreaksTheLayout, (bool unicode)) {
  const auto piece = rc::gen::oneOf(
      rc::gen::arbitrary<std::string>(),
      rc::gen::element<std::string>("日本", "\u0301", "\033[2J", "\xE2\x80\x8F", "\n", "😀"));
  const std::string text =
      join(*rc::gen::resize(8, rc::gen::container<std::vector<std::string>>(piece)), "");
  const auto size = [](size_t end) {
    return *rc::gen::resize(100, rc::gen::inRange<size_t>(0, end));
  };
  Board board(kAnn);
  board.show(overview_of({running_job(1, kAnn, 500, 200, 100, text), running_job(2, kBob, 0, 0),
                          waiting_job(3, kBob, text, text)},
                         {{.spec = {.name = "n1"}, .record = {.drained = true, .reason = text}}}));
  board.trouble = text;
  for (int presses = 0; presses < 4; ++presses) {
    board.press(*rc::gen::element<int>('\t', '\n', 'u', 'm', kKeyDown, kKeyEnd, kKeyPageUp));
    if (board.detail) board.detail = JobDetail{"1", {text}, {{{text}}}};
    const Look look{size(140), unicode};
    const size_t rows = size(30);
    const api::TextLines lines = lay_out_screen(board, rows, look);
    RC_ASSERT(lines.size() == rows);
    for (const api::TextLine& line : lines) {
      std::string bytes;
      for (const api::TextSpan& span : line) bytes += span.text;
      std::wstring wide(bytes.size(), 0);
      const size_t count = std::mbstowcs(wide.data(), bytes.c_str(), wide.size());
      RC_ASSERT(count <= wide.size());
      const int columns = wcswidth(wide.c_str(), count);  // -1 for a control character
      RC_ASSERT(columns >= 0);
      RC_ASSERT(static_cast<size_t>(columns) <= look.columns);
    }
  }
}

}  // namespace
}  // namespace bulkhead::front
