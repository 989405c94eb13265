#include "front/cli/run/mpi_coordinator.h"

#include <gtest/gtest.h>

#include <csignal>

#include "api/submit/mpi_choice.h"
#include "wire/client_messages.h"
#include "wire/codec.h"

namespace bulkhead::front {
namespace {

const std::vector<std::vector<uint32_t>> kRanksByNode = {{0, 1}, {2}, {3}};

template <class Message>
std::vector<Message> drain(MpiCoordinator& mpi, uint32_t node) {
  std::vector<Message> messages;
  while (const auto bytes = mpi.take_for(node)) {
    const StepControl control = decode<StepControl>(*bytes).value();
    messages.push_back(std::get<Message>(std::get<MpiExchange>(control.body).body));
  }
  return messages;
}

void start_ranks(MpiCoordinator& mpi) {
  for (uint32_t node = 0; node < kRanksByNode.size(); ++node) {
    for (const uint32_t rank : kRanksByNode[node]) mpi.hear(node, {MpiProgress{rank, 1}});
  }
}

std::string cause_of(const MpiCoordinator& mpi) {
  return mpi.verdict().value_or(MpiVerdict()).cause;
}

TEST(MpiCoordinator, ABarrierOfSomeRanksConcernsOnlyTheirNodes) {
  MpiCoordinator mpi(kRanksByNode, false);
  mpi.hear(0, {MpiFence{true, {1, 3}, "a"}});
  mpi.hear(2, {MpiFence{true, {}, "other"}});
  EXPECT_FALSE(mpi.take_for(0));
  mpi.hear(2, {MpiFence{true, {1, 3}, "b"}});
  EXPECT_EQ(drain<MpiFence>(mpi, 0).at(0).data, "ab");
  EXPECT_FALSE(mpi.take_for(1));
  EXPECT_EQ(drain<MpiFence>(mpi, 2).size(), 1);
}

TEST(MpiCoordinator, HoldsABarriersDataOnceAndOnlyUntilItIsSent) {
  MpiCoordinator mpi(kRanksByNode, false, 700'000);
  for (int round = 0; round < 3; ++round) {
    for (const uint32_t node : {0, 1, 2})
      mpi.hear(node, {MpiFence{.data = std::string(200'000, 'x')}});
    for (const uint32_t node : {0, 1, 2}) {
      const std::vector<MpiFence> pieces = drain<MpiFence>(mpi, node);
      ASSERT_EQ(pieces.size(), 3);
      EXPECT_TRUE(pieces[1].continues && !pieces[2].continues);
      EXPECT_EQ((pieces[0].data + pieces[1].data + pieces[2].data).size(), 600'000);
    }
  }
  EXPECT_EQ(cause_of(mpi), "");
  for (int i = 0; i < 4; ++i) mpi.hear(0, {MpiFence{.data = std::string(200'000, 'x')}});
  EXPECT_EQ(cause_of(mpi), "the tasks have published more than 700000 bytes");
}

TEST(MpiCoordinator, AFetchIsAnsweredEvenIfItsNodeEnds) {
  MpiCoordinator mpi(kRanksByNode, false);
  mpi.hear(0, {MpiFetch{2}});
  mpi.hear(0, {MpiFetch{3}});
  mpi.hear(1, {MpiFetched{drain<MpiFetch>(mpi, 1).at(0), "card"}});
  mpi.note_end_of(2);
  mpi.hear(0, {MpiFetch{99}});
  const std::vector<MpiFetched> answers = drain<MpiFetched>(mpi, 0);
  ASSERT_EQ(answers.size(), 3);
  EXPECT_EQ(answers[0].data, "card");
  EXPECT_FALSE(answers[1].data || answers[2].data);
}

TEST(MpiCoordinator, TasksWithoutMpiEndAsTheyLike) {
  MpiCoordinator mpi(kRanksByNode, false);
  mpi.note_exit(0, SIGKILL);
  mpi.note_end_of(1);
  EXPECT_EQ(cause_of(mpi), "");
}

TEST(MpiCoordinator, ARankThatFailsAfterFinishingEndsNoOther) {
  MpiCoordinator mpi(kRanksByNode, false);
  start_ranks(mpi);
  mpi.hear(1, {MpiProgress{2, 1, true}});
  mpi.note_exit(2, 1 << 8);
  mpi.note_end_of(1);
  EXPECT_EQ(cause_of(mpi), "");
}

TEST(MpiCoordinator, RanksMayAllExitWithoutFinishing) {
  MpiCoordinator mpi(kRanksByNode, false);
  start_ranks(mpi);
  mpi.note_exit(0, 0);
  EXPECT_EQ(cause_of(mpi), "task 0 exited before MPI_Finalize");
  EXPECT_TRUE(mpi.verdict().value().can_wait);
  for (const uint32_t rank : {1, 2, 3}) mpi.note_exit(rank, 0);
  EXPECT_EQ(cause_of(mpi), "");
}

TEST(MpiCoordinator, SurvivorsAreSparedUntilTheyWaitForTheDead) {
  for (const MpiExchange& waiting : {MpiExchange{MpiProgress{0, 2}}, MpiExchange{MpiFence{true}}}) {
    MpiCoordinator mpi(kRanksByNode, true);
    start_ranks(mpi);
    mpi.note_exit(3, SIGSEGV);
    mpi.note_end_of(2);
    EXPECT_EQ(cause_of(mpi), "");
    mpi.hear(0, waiting);
    EXPECT_EQ(cause_of(mpi), "task 3 was killed while the others wait for it at a barrier");
    EXPECT_EQ(mpi.verdict().value().status, 128 + SIGSEGV);
  }
}

TEST(MpiCoordinator, AnAbortIsPrintableAndNeverASuccess) {
  MpiCoordinator mpi(kRanksByNode, false);
  mpi.hear(0, {MpiAbort{"a\x1b", 256}});
  EXPECT_EQ(cause_of(mpi), "a?");
  EXPECT_EQ(mpi.verdict().value().status, 1);
}

TEST(MpiChoice, TheOptionBeatsTheSitesDefaultAndWithNeitherBothAreOffered) {
  const auto offered = [](const char* asked, const char* site, uint32_t tasks = 2) {
    const MpiSettings settings = api::choose_mpi(asked, site, tasks);
    return std::string(settings.offers_pmi ? "pmi" : "") + (settings.offers_pmix ? "+pmix" : "");
  };
  EXPECT_EQ(offered("", ""), "pmi+pmix");
  EXPECT_EQ(offered("", "none"), "");
  EXPECT_EQ(offered("pmi2", "none"), "pmi");
  EXPECT_EQ(offered("", "cray_shasta"), "pmi+pmix");
  EXPECT_EQ(offered("", "", 1), "+pmix");
  EXPECT_EQ(offered("", "pmi2", 1), "pmi");
  EXPECT_EQ(offered("pmix_v3", "pmi2"), "+pmix");
  EXPECT_EQ(offered("none", "pmix"), "");
}

}  // namespace
}  // namespace bulkhead::front
