// Job ids, sizes, endings and suggestions.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <csignal>

#include "api/views/ending_text.h"
#include "api/views/selection.h"
#include "api/views/use_summary.h"
#include "one_job.h"

namespace bulkhead::api {
namespace {

using Words = std::vector<std::string>;

bool contains(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

template <class T>
std::string error_of(const Result<T>& result) {
  return result ? "no error" : result.error().message;
}

rc::Gen<std::string> text_from(const std::string& alphabet) {
  return rc::gen::container<std::string>(rc::gen::elementOf(alphabet));
}

TEST(JobIds, ReadsTasksRangesAndSteps) {
  const auto selectors = parse_job_selectors("1,2_3 4_[5-7,9%2],8.0,9_1.batch,10_*").value();
  Words written;
  for (const JobSelector& selector : selectors) written.push_back(to_string(selector));
  EXPECT_EQ(written, (Words{"1", "2_3", "4_[5-7,9]", "8.0", "9_1.batch", "10"}));
}

TEST(JobIds, NamesTheBadOne) {
  for (const std::string bad : {"x", "0", "-1", "1_", "1_[]", "1_[2", "1.", "1.x", "4294967296"}) {
    EXPECT_EQ(error_of(parse_job_selectors("5," + bad)), "Invalid job id: " + bad);
  }
}

TEST(JobIds, SurviveBeingWrittenAndRead) {
  EXPECT_TRUE(rc::check([] {
    JobSelector selector{.id = *rc::gen::nonZero<JobId>()};
    const auto tasks = *rc::gen::container<std::vector<uint32_t>>(rc::gen::inRange(0U, 50U));
    if (!tasks.empty()) selector.tasks = IndexSet::of(tasks);
    if (*rc::gen::arbitrary<bool>()) selector.step = *rc::gen::element(0U, 17U, kBatchStep);
    const std::string text = to_string(selector);
    const auto read = parse_job_selectors(text + ',' + text).value();
    RC_ASSERT(read.size() == 2U);
    RC_ASSERT(to_string(read[1]) == text);
  }));
}

TEST(JobIds, AnyTextIsReadOrNamedInAnError) {
  EXPECT_TRUE(rc::check([] {
    const auto read = parse_job_selectors(*rc::gen::scale(0.1, text_from("112_[]-,.%: ")));
    RC_ASSERT(read || read.error().message.starts_with("Invalid job id: "));
    for (const JobSelector& selector : read.value_or(std::vector<JobSelector>())) {
      RC_ASSERT(selector.id != 0U && (!selector.tasks || selector.tasks->well_formed()));
    }
  }));
}

TEST(Sizes, LoseNothingUnlessAUnitIsGiven) {
  EXPECT_EQ(size_cell(1024, 'M').text, "1G");
  EXPECT_EQ(size_cell(1536, 'M').text, "1.50G");
  EXPECT_EQ(size_cell(1500, 'M').text, "1500M");
  EXPECT_EQ(size_cell(1024, 'M', {.converts = false}).text, "1024M");
  EXPECT_EQ(size_cell(1500, 'M', {.unit = 'G'}).text, "1.46G");
  EXPECT_EQ(size_cell(2, 'M', {.unit = 'K'}).text, "2048K");
}

TEST_F(OneJob, AnEndingIsExplained) {
  const auto told = [&](const Outcome& outcome) {
    end(outcome);
    return explain_ending({&context_, &view_});
  };
  EXPECT_EQ(told({.state = JobState::kFailed, .signal = SIGSEGV}),
            "Job 41 was killed by SIGSEGV after 00:00:55 on n1.");
  EXPECT_EQ(told({.state = JobState::kTimeout}),
            "Job 41 reached its time limit of 00:09:00 on n1.");
  EXPECT_EQ(told({.state = JobState::kOutOfMemory, .explanation = "it passed 1 GB"}),
            "Job 41 ran out of memory after 00:00:55 on n1. It passed 1 GB.");
  EXPECT_TRUE(contains(told({.state = JobState::kFailed, .exit_code = 127}), "was not found"));
  EXPECT_TRUE(contains(told({.state = JobState::kPreempted}), "was preempted"));
}

TEST_F(OneJob, SuggestionsComeOnlyFromRunsThatShowWhatIsEnough) {
  UseSummary use;
  const auto add = [&](JobState state, uint64_t peak_mb) {
    end({.state = state});
    view_.job.run->usage.max_rss_bytes = peak_mb << 20;
    use.add({&context_, &view_});
    return format("{} {}", use.suggested_memory_mb.value_or(0), use.suggested_minutes.value_or(0));
  };
  EXPECT_EQ(add(JobState::kFailed, 10), "0 0");
  EXPECT_EQ(add(JobState::kCompleted, 400), "500 2");
  EXPECT_EQ(add(JobState::kCompleted, 100), "500 2");
  EXPECT_EQ(add(JobState::kOutOfMemory, 1024), "2048 2");
  EXPECT_EQ(add(JobState::kTimeout, 100), "2048 20");
  EXPECT_EQ(add(JobState::kOutOfMemory, 1700), "3072 20");  // rounded as the verdict is
  EXPECT_EQ(use.peak_bytes.least, uint64_t{10} << 20);
}

TEST_F(OneJob, SuggestionsCoverWhatAnyTaskHasUsed) {
  UseSummary use;
  start();
  const JobView running = view_;
  const auto add = [&](const JobView& view) {
    use.add({&context_, &view});
    return format("{} {}", use.suggested_memory_mb.value_or(0), use.suggested_minutes.value_or(0));
  };
  end({.state = JobState::kFailed});
  view_.job.run->usage.max_rss_bytes = 400 << 20;
  EXPECT_EQ(add(view_), "0 0");
  end({.state = JobState::kCompleted});
  view_.job.run->usage.max_rss_bytes = 10 << 20;
  EXPECT_EQ(add(view_), "500 2");

  context_.now = running.job.run->start_time + 300;
  JobView sampled = running;
  sampled.sample.emplace().peak_memory_bytes = 500 << 20;
  EXPECT_EQ(add(sampled), "600 7");
  EXPECT_EQ(add(running), "0 7");  // nobody knows what that one holds
}

TEST_F(OneJob, AnEarlierAttemptIsExplained) {
  const auto told = [&](const Outcome& outcome) {
    end(outcome);
    return explain_earlier_attempt({&context_, &view_});
  };
  EXPECT_EQ(told({.state = JobState::kRequeued, .exit_code = 9}),
            "Attempt 1 of job 41 was requeued for its exit code 9 after 00:00:55 on n1.");
  EXPECT_EQ(told({.state = JobState::kNodeFail, .cause = Cause::kLaunchFailure}),
            "Attempt 1 of job 41 could not start on n1, and the job was requeued.");
  EXPECT_EQ(told({.state = JobState::kPreempted}),
            "Attempt 1 of job 41 was preempted for a job of higher priority after 00:00:55 on n1, "
            "and the job was requeued.");
}

TEST(JobCriteria, KeepSpacesAndDropEmptyItems) {
  const JobFilter filter = read_job_attributes({.name = "a b,, c", .user = "0"}).value();
  EXPECT_EQ(filter.names, (Words{"a b", " c"}));
  EXPECT_EQ(filter.users, std::vector<UserId>{0});
  EXPECT_EQ(read_job_attributes({.user = "0", .only_user = 7}).value().users,
            std::vector<UserId>{7});
  EXPECT_EQ(error_of(read_job_attributes({.group = "no such"})), "Invalid group: no such");
}

}  // namespace
}  // namespace bulkhead::api
