#include "node/keeper/exit_record.h"

#include <fcntl.h>
#include <gtest/gtest.h>

#include "scratch_directory.h"
#include "wire/codec.h"

namespace bulkhead::node {
namespace {

KeeperStart one_job() {
  KeeperStart start;
  start.launch.job.id = 7;
  start.launch.job.spec = std::make_shared<const JobSpec>();
  start.launch.job.run.emplace().allocation.shares = {{.cpus = {0}}};
  return start;
}

StepEnded ended(StepId step, JobState state, std::string explanation = "") {
  return {.step = step, .outcome = {.state = state, .explanation = std::move(explanation)}};
}

class ExitRecordTest : public testing::Test {
 protected:
  const ScratchDirectory scratch_;
  const std::string entry_ = scratch_.write("entry", "");
  const NodeFacts facts_{};
  const JobSetting setting_{one_job(), facts_, false};
  Uplink uplink_;
  ExitRecord record_{setting_, uplink_, open_file(entry_, O_WRONLY | O_APPEND).value()};
};

TEST_F(ExitRecordTest, SpoolsTheJobsOutcomeAsSoonAsItsScriptHasEnded) {
  record_.note_script(ended(kBatchStep, JobState::kFailed), {1500, 0}, 1 << 8);
  const std::string notes = read_file(entry_).value();
  const auto last = std::get<StepEnded>(decode<SpoolRecord>(unframe(notes).back())->body);
  EXPECT_EQ(last.step, kWholeJob);
  EXPECT_EQ(last.outcome.state, JobState::kFailed);
  EXPECT_EQ(last.duration->lasted_ms, 1500U);
}

TEST_F(ExitRecordTest, AnEndedJobHasThatStateAndItsScriptsExplanation) {
  record_.set_ending({.state = JobState::kTimeout});
  record_.note_script(ended(kBatchStep, JobState::kCancelled, "at its limit"), {}, 15);
  EXPECT_EQ(record_.outcome().state, JobState::kTimeout);
  EXPECT_EQ(record_.outcome().explanation, "at its limit");
}

TEST_F(ExitRecordTest, AStepsKillForMemoryExplainsTheHangThatFollows) {
  record_.note_step(ended(0, JobState::kOutOfMemory, "the step's kill"), true);
  record_.set_ending({.state = JobState::kTimeout});
  record_.note_script(ended(kBatchStep, JobState::kCancelled, "at its limit"), {}, 15);
  EXPECT_EQ(record_.outcome().state, JobState::kTimeout);
  EXPECT_EQ(record_.outcome().explanation, "the step's kill");
}

TEST_F(ExitRecordTest, TheScriptsOwnKillForMemoryCountsMoreThanASteps) {
  record_.note_step(ended(0, JobState::kOutOfMemory, "the step's kill"), true);
  record_.note_script(ended(kBatchStep, JobState::kOutOfMemory, "the script's kill"), {}, 9);
  EXPECT_EQ(record_.outcome().explanation, "the script's kill");
}

TEST_F(ExitRecordTest, HasTheStepsThatTheControllerHasYetToAcknowledge) {
  record_.note_step(ended(0, JobState::kCompleted), false);
  record_.note_script(ended(kBatchStep, JobState::kCompleted), {}, 0);
  record_.report({}, {});
  EXPECT_EQ(record_.draft().steps.size(), 2U);
  EXPECT_TRUE(record_.is_safe());
}

TEST_F(ExitRecordTest, IsNotSafeWhileNeitherTheSpoolNorTheControllerHasIt) {
  ExitRecord record(setting_, uplink_, open_file(entry_, O_RDONLY).value());
  record.report({}, {});
  EXPECT_FALSE(record.is_safe());
}

}  // namespace
}  // namespace bulkhead::node
