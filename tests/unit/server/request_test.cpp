#include <gtest/gtest.h>

#include "control/server/facts.h"
#include "control/server/request_traits.h"
#include "control/store/store.h"
#include "scratch_directory.h"

namespace bulkhead::control {
namespace {

TEST(RequestTraits, AnUpdateTakesASubmissionsTurnAndOtherChangesDoNot) {
  EXPECT_EQ(traits_of(Submit{}).turn, Turns::Kind::kSubmission);
  EXPECT_EQ(traits_of(ChangeJobs{.action = JobAction::kUpdate}).turn, Turns::Kind::kSubmission);
  EXPECT_EQ(traits_of(ChangeJobs{.action = JobAction::kRequeue}).turn, Turns::Kind::kOther);
  EXPECT_EQ(traits_of(SignalJobs{}).turn, Turns::Kind::kOther);
}

TEST(RequestTraits, FollowWhatIsAskedWithinAKind) {
  EXPECT_FALSE(traits_of(ListJobs{}).may_wait);
  EXPECT_TRUE(traits_of(ListJobs{.with_estimates = true}).may_wait);
  EXPECT_TRUE(traits_of(Observation{AwaitEvents{}}).may_wait);
  EXPECT_EQ(traits_of(Observation{ShowLedger{}}).turn, Turns::Kind::kListing);
  EXPECT_FALSE(traits_of(Submit{.spec = {.kind = JobKind::kBatch}}).needs_own_process);
  EXPECT_TRUE(traits_of(CreateStep{}).needs_own_process);
}

// The store is empty, so all that is known stands in the two batches.
class UncommittedFacts : public testing::Test {
 protected:
  static Job attempt_in(uint32_t number, JobState state) {
    Job job{.id = 1, .attempt = number};
    job.state = state;
    job.spec = std::make_shared<JobSpec>();
    return job;
  }

  Facts facts_for(Request request) {
    Asked asked{{.uid = 7}, std::move(request)};
    EXPECT_TRUE(gather_facts({history_, controller_, {&committing, &open}}, asked));
    return asked.facts;
  }

  std::vector<Job> records_to_requeue() {
    return facts_for(ChangeJobs{{{1}}, JobAction::kRequeue}).ended_records;
  }

  Changes committing;
  Changes open;

 private:
  ScratchDirectory directory_;
  Store store_ = Store::open(directory_.path("store.db")).value();
  History history_ = History::open(directory_.path("store.db")).value();
  ClusterConfig config_;
  Controller controller_{config_, 0, {}, 1000};
};

TEST_F(UncommittedFacts, ARepeatedKeyFindsItsOwnersJob) {
  committing.keys = {{8, "k", 1}};
  EXPECT_EQ(facts_for(Submit{.key = "k"}).earlier_submission, std::nullopt);
  open.keys = {{7, "k", 2}};
  EXPECT_EQ(facts_for(Submit{.key = "k"}).earlier_submission, 2U);
}

TEST_F(UncommittedFacts, AJobWhoseNewAttemptWasWithdrawnCanBeRequeued) {
  committing.jobs = {attempt_in(0, JobState::kRequeued), attempt_in(1, JobState::kPending)};
  EXPECT_TRUE(records_to_requeue().empty());
  open.withdrawn = {attempt_in(1, JobState::kPending)};
  open.jobs = {attempt_in(0, JobState::kCompleted)};
  const std::vector<Job> records = records_to_requeue();
  ASSERT_EQ(records.size(), 1U);
  EXPECT_EQ(records[0].state, JobState::kCompleted);
}

}  // namespace
}  // namespace bulkhead::control
