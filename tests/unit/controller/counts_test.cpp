#include <gtest/gtest.h>

#include "simulation.h"

namespace bulkhead::control {
namespace {

using Counts = std::map<std::string, uint64_t>;

Counts endings_seen_by(Simulation& cluster, UserId uid) {
  Counts counts;
  const Reply reply = cluster.ask(ShowDiagnostics{}, uid);
  for (const NodeCounts& here : std::get<Diagnostics>(reply).by_node) {
    for (const auto& [cause, count] : here.endings) counts[here.node + '/' + cause] = count;
  }
  return counts;
}

// An agent repeats a report until it is acknowledged.
void end_script_twice(Simulation& cluster, const std::string& node, const Outcome& outcome) {
  const JobId job = cluster.submit({.required_nodes = {node}});
  for (int i = 0; i < 2; ++i) cluster.report(node, {{job}, kBatchStep, cluster.now(), outcome});
}

TEST(NodeCounts, CountEachKillOnceOnItsNodeAndHideItWithTheNode) {
  ClusterConfig config = two_nodes();
  config.private_data.nodes = true;
  Simulation cluster(config);
  end_script_twice(cluster, "b",
                   {JobState::kOutOfMemory, 0, 0, Cause::kJobLimit, "", {}, Killer::kGuard});
  end_script_twice(cluster, "b", {JobState::kOutOfMemory, 0, 0, Cause::kJobLimit});
  end_script_twice(cluster, "a", {JobState::kNodeFail, 0, 0, Cause::kNodeMemory});
  end_script_twice(cluster, "a",
                   {JobState::kFailed, 1, 0, Cause::kLaunchFailure, "", {}, Killer::kGuard});
  EXPECT_EQ(endings_seen_by(cluster, 0),
            (Counts{{"a/node_memory", 1}, {"b/guard", 1}, {"b/job_limit", 2}}));
  EXPECT_EQ(endings_seen_by(cluster, 1000), Counts());
}

}  // namespace
}  // namespace bulkhead::control
