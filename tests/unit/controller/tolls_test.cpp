#include "model/tolls.h"

#include <gtest/gtest.h>

#include "base/guard_words.h"
#include "simulation.h"

namespace bulkhead {
namespace {

using Counts = std::map<std::string, uint64_t>;

Counts endings_seen_by(Simulation& cluster, UserId uid) {
  Counts counts;
  const Reply reply = cluster.ask(ShowDiagnostics{}, uid);
  for (const NodeToll& toll : std::get<Diagnostics>(reply).tolls) {
    for (const auto& [cause, count] : toll.endings) counts[toll.node + '/' + cause] = count;
  }
  return counts;
}

// An agent repeats a report until it is acknowledged.
void end_script_twice(Simulation& cluster, const std::string& node, const Outcome& outcome) {
  const JobId job = cluster.submit({.required_nodes = {node}});
  for (int i = 0; i < 2; ++i) cluster.report(node, {{job}, kBatchStep, cluster.now(), outcome});
}

TEST(Tolls, CountEachKillOnceOnItsNodeAndHideItWithTheNode) {
  ClusterConfig config = two_nodes();
  config.private_data.nodes = true;
  Simulation cluster(config);
  const std::string by_guard = "Out of memory: " + std::string(kGuardKilled);
  end_script_twice(cluster, "b", {JobState::kOutOfMemory, 0, 0, "job_limit", by_guard});
  end_script_twice(cluster, "b", {JobState::kOutOfMemory, 0, 0, "job_limit"});
  end_script_twice(cluster, "a", {JobState::kNodeFail, 0, 0, std::string(kCauseNodeMemory)});
  end_script_twice(cluster, "a", {JobState::kFailed, 1, 0, "launch_failure", by_guard});
  EXPECT_EQ(endings_seen_by(cluster, 0),
            (Counts{{"a/node_memory", 1}, {"b/guard", 1}, {"b/job_limit", 2}}));
  EXPECT_EQ(endings_seen_by(cluster, 1000), Counts());
}

}  // namespace
}  // namespace bulkhead
