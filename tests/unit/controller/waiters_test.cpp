#include <gtest/gtest.h>

#include "batches.h"

namespace bulkhead::control {
namespace {

TEST(Waiters, KeepTheRightsOfTheirUserWhenTheyAreWoken) {
  ClusterConfig config = two_nodes();
  config.private_data.jobs = true;
  Batches cluster(config);
  cluster.accounts = {{AccountUser{.name = "user2000", .authority = Authority::kOperator}}};
  cluster.restart();
  const JobId job = cluster.add({.hold = true});
  const JobId array = cluster.add({.array = "1-2", .hold = true});
  const uint64_t for_start = cluster.send(AwaitJob{job}, 2000);
  const uint64_t for_end = cluster.send(AwaitJob{array, true}, 2000);
  const uint64_t stranger = cluster.send(AwaitJob{array, true}, 3000);
  cluster.connect_node();
  cluster.send(ChangeJobs{{{job}}, JobAction::kRelease});
  for (const uint32_t task : {1U, 2U})
    cluster.send(SignalJobs{{.jobs = {{array, IndexSet::of({task})}}}});
  cluster.commit_all();

  EXPECT_TRUE(std::holds_alternative<Awaited>(cluster.replies.at(for_start)));
  EXPECT_EQ(std::get<Refusal>(cluster.replies.at(stranger)).kind, RefusalKind::kDenied);
  ASSERT_EQ(cluster.questions.size(), 1U);
  EXPECT_EQ(cluster.questions[0].caller.id.client, for_end);
  EXPECT_TRUE(cluster.questions[0].may_read_all);
}

}  // namespace
}  // namespace bulkhead::control
