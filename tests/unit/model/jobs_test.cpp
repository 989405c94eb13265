#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <set>

#include "model/dependency.h"
#include "model/file_pattern.h"
#include "model/index_set.h"
#include "model/job_filter.h"

namespace bulkhead {
namespace {

using Values = std::vector<uint32_t>;

IndexSet indices(std::string_view text) { return IndexSet::parse(text).value(); }

Values some_values() {
  const auto values = *rc::gen::container<std::set<uint32_t>>(
      *rc::gen::inRange<size_t>(0, 12), rc::gen::resize(100, rc::gen::inRange(0U, 40U)));
  return {values.begin(), values.end()};
}

TEST(IndexSet, ReadsListsRangesAndStrides) {
  EXPECT_EQ(indices("10,4-5,1,5").to_string(), "1,4-5,10");
  EXPECT_EQ(indices("0-9:4").values(), (Values{0, 4, 8}));
  EXPECT_EQ(indices("0-4000000").size(), 4'000'001U);
}

TEST(IndexSet, RefusesMalformedAndHugeLists) {
  for (const char* bad : {"", "5-1", "1,", "-1", "1-", "1-5:0", "1:2", "a", "4000001",
                          "0-4000000,0-4000000,0-4000000"}) {
    EXPECT_FALSE(IndexSet::parse(bad)) << bad;
  }
}

TEST(IndexSet, RecognisesBrokenRangesFromAPeer) {
  EXPECT_FALSE((IndexSet{{{1, 5, 0}}}).well_formed());
  EXPECT_FALSE((IndexSet{{{1, 4, 2}}}).well_formed());
  EXPECT_FALSE((IndexSet{{{1, 5, 1}, {5, 6, 1}}}).well_formed());
}

TEST(IndexSet, KeepsItsValuesThroughTextAndPopping) {
  EXPECT_TRUE(rc::check([] {
    const Values values = some_values();
    IndexSet set = IndexSet::of(values);
    RC_ASSERT(set.well_formed() && set.size() == values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      RC_ASSERT(indices(set.to_string()).values() == Values(values.begin() + i, values.end()));
      RC_ASSERT(set.pop_front() == values[i]);
    }
    RC_ASSERT(set.empty());
  }));
}

TEST(IndexSet, IntersectionAndDifferencePartASet) {
  EXPECT_TRUE(rc::check([] {
    const Values left = some_values();
    const Values right = some_values();
    Values both;
    Values only_left;
    for (const uint32_t value : left) {
      (std::count(right.begin(), right.end(), value) != 0 ? both : only_left).push_back(value);
    }
    RC_ASSERT(IndexSet::of(left).intersection(IndexSet::of(right)).values() == both);
    RC_ASSERT(IndexSet::of(left).difference(IndexSet::of(right)).values() == only_left);
  }));
}

TEST(Dependencies, ReadsEveryForm) {
  EXPECT_EQ(Dependencies::parse("afterok:1:2_3,after:4+5,6,singleton").value().to_string(),
            "afterok:1(unfulfilled),afterok:2_3(unfulfilled),after:4+5(unfulfilled),"
            "afterany:6(unfulfilled),singleton(unfulfilled)");
  EXPECT_EQ(Dependencies::parse("").value().fulfilment(), Fulfilment::kMet);
}

TEST(Dependencies, RefusesMalformedLists) {
  for (const char* bad : {"afterlunch:1", "afterok", "afterok:", "afterok:0", "afterok:1,",
                          "afterok:1+", "singleton:1", "afterok:1,after:2?after:3"}) {
    EXPECT_FALSE(Dependencies::parse(bad)) << bad;
  }
}

TEST(Dependencies, ACommaNeedsAllAndAQuestionMarkOne) {
  const auto with = [](std::string_view text, Fulfilment first, Fulfilment second) {
    Dependencies parsed = Dependencies::parse(text).value();
    parsed.items.at(0).fulfilment = first;
    parsed.items.at(1).fulfilment = second;
    return parsed.fulfilment();
  };
  using enum Fulfilment;
  EXPECT_EQ(with("afterok:1,afterok:2", kMet, kOpen), kOpen);
  EXPECT_EQ(with("afterok:1,afterok:2", kOpen, kFailed), kFailed);
  EXPECT_EQ(with("afterok:1,afterok:2", kMet, kMet), kMet);
  EXPECT_EQ(with("afterok:1?afterok:2", kOpen, kMet), kMet);
  EXPECT_EQ(with("afterok:1?afterok:2", kFailed, kOpen), kOpen);
  EXPECT_EQ(with("afterok:1?afterok:2", kFailed, kFailed), kFailed);
}

// Job 12, which is task 3 of the array 10.
Job task_job(Streams streams = {}) {
  JobSpec spec{.uid = 7, .user = "ada", .name = "fit", .partition = "main,short"};
  spec.work_dir = "/w";
  spec.streams = std::move(streams);
  Job job{.id = 12, .spec = std::make_shared<JobSpec>(spec)};
  job.array.emplace() = {.id = 10, .tasks = indices("3")};
  return job;
}

TEST(FilePatterns, FillInPadAndLeaveAlone) {
  const auto expand = [](std::string_view pattern) {
    return expand_file_pattern(pattern, "/w", task_job(), {.step = 2, .task = 5, .node = "n1"});
  };
  EXPECT_EQ(expand("%x-%u-%A_%3a-%j"), "/w/fit-ada-10_003-12");
  EXPECT_EQ(expand("/o/%J-%s-%t-%N"), "/o/12.2-2-5-n1");
  EXPECT_EQ(expand("100%%-%q-%"), "/w/100%-%q-%");
  EXPECT_EQ(expand("\\%j"), "/w/%j");
  EXPECT_EQ(expand("%99999999999999999999j"), "/w/0000000012");
}

TEST(FilePatterns, ErrorsFollowTheOutputByDefault) {
  EXPECT_EQ(batch_paths(task_job()).input, "/dev/null");
  EXPECT_EQ(batch_paths(task_job()).error, "/w/slurm-10_3.out");
  EXPECT_EQ(batch_paths(task_job({.output = "o"})).error, "/w/o");
  EXPECT_EQ(batch_paths(task_job({.error = "e"})).error, "/w/e");
}

TEST(JobFilter, FindsATaskByArrayIndexOrRawId) {
  const Job job = task_job();
  EXPECT_TRUE(selects({.id = 10}, job));
  EXPECT_TRUE(selects({.id = 12}, job));
  EXPECT_TRUE(selects({.id = 10, .tasks = indices("2-4")}, job));
  EXPECT_FALSE(selects({.id = 10, .tasks = indices("2-4:2")}, job));
  EXPECT_FALSE(selects({.id = 12, .tasks = indices("3")}, job));
}

TEST(JobFilter, NeedsAMatchInEveryList) {
  const Job job = task_job();
  EXPECT_TRUE(has_attributes({}, job));
  EXPECT_TRUE(has_attributes({.users = {1, 7}, .partitions = {"short"}}, job));
  EXPECT_FALSE(has_attributes({.users = {7}, .names = {"other"}}, job));
  EXPECT_FALSE(has_attributes({.partitions = {"sho"}}, job));
  EXPECT_FALSE(has_attributes({.nodes = {"n1"}}, job));
  EXPECT_FALSE(has_attributes({.states = {JobState::kRunning}}, job));
}

TEST(Job, ShowsBracketsOnlyForSeveralTasks) {
  Job job = task_job();
  job.array->throttle = 2;
  EXPECT_EQ(display_id(job), "10_3");
  job.array->tasks = indices("3-6");
  EXPECT_EQ(display_id(job), "10_[3-6%2]");
}

}  // namespace
}  // namespace bulkhead
