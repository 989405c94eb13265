#include "control/server/activity_log.h"

#include <gtest/gtest.h>

#include "base/format.h"

namespace bulkhead::control {
namespace {

TEST(ActivityLog, AMassChangeIsSummedUpAndNothingIsLeftOut) {
  Changes changes;
  const auto spec = std::make_shared<const JobSpec>();
  for (JobId id = 1; id <= 5000; ++id) {
    changes.jobs.push_back({.id = id, .state = JobState::kCancelled, .spec = spec});
    changes.nodes.push_back({.name = format("n{}", id), .drained = true, .reason = "power"});
  }
  const auto lines = ActivityLog().describe(changes);
  ASSERT_EQ(lines.size(), 402U);
  EXPECT_EQ(lines[0].text, "node n1 set to DRAIN by user 0: power");
  EXPECT_EQ(lines[200].text, "nodes n[201-5000] set to DRAIN by user 0: power");
  EXPECT_EQ(lines.back().text, "4800 more jobs ended CANCELLED, with ids from 201 to 5000");
}

TEST(ActivityLog, ARecordThatBringsNoNewsGivesNoLine) {
  NodeRecord node{.name = "n1", .incarnation = "a", .drained = true, .reason = "fan"};
  ActivityLog activity;
  activity.begin({node});
  node.comment = "ticket 5";
  EXPECT_TRUE(activity.describe({.jobs = {{.id = 1, .state = JobState::kRunning}}, .nodes = {node}})
                  .empty());
  node.incarnation = "b";
  EXPECT_EQ(activity.describe({.nodes = {node}}).at(0).text, "node n1 rebooted, or lost its spool");
}

}  // namespace
}  // namespace bulkhead::control
