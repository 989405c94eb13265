#include <gtest/gtest.h>

#include "simulation.h"

namespace bulkhead::control {
namespace {

constexpr UnixTime kTimeout = 300;

ClusterConfig returning(ReturnPolicy policy) {
  ClusterConfig config = two_nodes();
  config.node_life.return_policy = policy;
  return config;
}

// Its node "a" is a host of its own.
class Hosts : public Simulation {
 public:
  explicit Hosts(ReturnPolicy policy) : Simulation(returning(policy)) {
    hardware = Hardware{8, 2000};
  }

  const NodeRecord& a() const { return state().nodes[0].record; }
  JobId submit_to_a() { return submit({.required_nodes = {"a"}}); }
  void fall_silent() {
    disconnect("a");
    pass(kTimeout + 1);
  }
  // As an agent that asks for a drain from 50 MB on.
  void report_loss(uint64_t megabytes) {
    NodeHealth health{.drain_reason = megabytes < 50 ? "" : std::to_string(megabytes) + " MB lost"};
    health.readings = NodeReadings{.lost_bytes = megabytes << 20};
    report("a", health);
  }
  bool change_a(ChangeNodes request) {
    request.nodes = {"a"};
    return std::get<Changed>(ask(request, 0)).exceptions.empty();
  }
};

TEST(NodeLife, JobsOutlastASilenceUpToTheTimeout) {
  Hosts cluster(ReturnPolicy::kNever);
  const JobId job = cluster.submit_to_a();
  cluster.disconnect("a");
  cluster.pass(kTimeout);
  cluster.register_node("a");
  cluster.pass(2 * kTimeout);
  EXPECT_FALSE(cluster.a().drained);
  EXPECT_EQ(cluster.job(job).state, JobState::kRunning);
  EXPECT_EQ(cluster.launches.size(), 1);
}

TEST(NodeLife, ANodeThatReturnsKillsItsStaleCopiesFirst) {
  Hosts cluster(ReturnPolicy::kIfItWasSilent);
  const JobId job = cluster.submit_to_a();
  cluster.fall_silent();
  EXPECT_TRUE(cluster.a().down);
  EXPECT_EQ(cluster.a().reason, "Not responding");
  EXPECT_EQ(cluster.stored.at({job, 0}).state, JobState::kNodeFail);
  cluster.pass(60);
  cluster.register_node("a");
  EXPECT_FALSE(cluster.a().drained);
  EXPECT_EQ(cluster.job(job).state, JobState::kPending);
  cluster.end({"a", {job, 0}}, JobState::kCancelled);
  EXPECT_EQ(cluster.job(job).state, JobState::kRunning);
  EXPECT_EQ(cluster.stored.at({job, 0}).state, JobState::kNodeFail);
}

TEST(NodeLife, ReturnToServiceSaysWhichNodesReturn) {
  for (const auto policy :
       {ReturnPolicy::kNever, ReturnPolicy::kIfItWasSilent, ReturnPolicy::kAlways}) {
    Hosts silent(policy);
    silent.fall_silent();
    silent.register_node("a");
    EXPECT_EQ(silent.a().down, policy == ReturnPolicy::kNever);

    Hosts rebooted(policy);
    rebooted.fall_silent();
    rebooted.reboot("a");
    EXPECT_EQ(rebooted.a().reason,
              policy == ReturnPolicy::kAlways ? "" : "Node unexpectedly rebooted");

    Hosts taken_down(policy);
    ASSERT_TRUE(taken_down.change_a({.drain = true, .reason = "fan", .down = true}));
    taken_down.fall_silent();
    taken_down.register_node("a");
    EXPECT_EQ(taken_down.a().reason, policy == ReturnPolicy::kAlways ? "" : "fan");
  }
}

TEST(NodeLife, AResumeHoldsUntilTheLossOfMemoryGrows) {
  Hosts cluster(ReturnPolicy::kNever);
  cluster.report_loss(80);
  EXPECT_EQ(cluster.a().reason, "80 MB lost");
  ASSERT_TRUE(cluster.change_a({.drain = false}));
  for (const uint64_t megabytes : {80, 55, 90}) {
    cluster.report_loss(megabytes);
    EXPECT_EQ(cluster.a().reason, "");
    cluster.restart();
  }
  cluster.report_loss(100);
  EXPECT_EQ(cluster.a().reason, "100 MB lost");
}

TEST(NodeLife, ANewLossOfMemoryDrainsAgain) {
  Hosts cluster(ReturnPolicy::kNever);
  cluster.report_loss(80);
  cluster.report_loss(0);
  EXPECT_EQ(cluster.a().reason, "80 MB lost");
  ASSERT_TRUE(cluster.change_a({.drain = false}));
  cluster.restart();
  cluster.report_loss(50);
  EXPECT_EQ(cluster.a().reason, "50 MB lost");
}

TEST(NodeLife, AResumeDoesNotAcceptALossThatAnotherDrainHid) {
  Hosts cluster(ReturnPolicy::kNever);
  ASSERT_TRUE(cluster.change_a({.drain = true, .reason = "fan"}));
  cluster.report_loss(80);
  EXPECT_EQ(cluster.a().reason, "fan");
  ASSERT_TRUE(cluster.change_a({.drain = false}));
  cluster.report_loss(80);
  EXPECT_EQ(cluster.a().reason, "80 MB lost");
}

TEST(NodeLife, AnAdministratorsDrainLastsWhateverItsWords) {
  Hosts cluster(ReturnPolicy::kAlways);
  ASSERT_TRUE(cluster.change_a({.drain = true, .reason = "Not responding"}));
  cluster.fall_silent();
  cluster.reboot("a");
  EXPECT_TRUE(cluster.a().drained);
}

TEST(NodeLife, AReasonGivenToASilentNodeKeepsItDrained) {
  Hosts cluster(ReturnPolicy::kAlways);
  cluster.fall_silent();
  ASSERT_TRUE(cluster.change_a({.reason = "fan", .keeps_state = true}));
  cluster.reboot("a");
  EXPECT_FALSE(cluster.a().down);
  EXPECT_TRUE(cluster.a().drained);
}

TEST(NodeLife, ADrainOutlastsSilenceAndReboot) {
  Hosts cluster(ReturnPolicy::kAlways);
  ASSERT_TRUE(cluster.change_a({.drain = true, .reason = "fan"}));
  cluster.fall_silent();
  EXPECT_TRUE(cluster.a().down);
  cluster.reboot("a");
  EXPECT_FALSE(cluster.a().down);
  EXPECT_TRUE(cluster.a().drained);
  EXPECT_EQ(cluster.a().reason, "fan");
}

TEST(NodeLife, ANodeThatIsResumedWhileSilentGoesDownAgain) {
  Hosts cluster(ReturnPolicy::kNever);
  cluster.fall_silent();
  ASSERT_TRUE(cluster.change_a({}));
  cluster.pass(kTimeout + 1);
  EXPECT_TRUE(cluster.a().down);
}

TEST(NodeLife, ANodeWithTooLittleCannotBeResumed) {
  Hosts cluster(ReturnPolicy::kAlways);
  cluster.hardware->memory_mb = 999;
  cluster.register_node("a");
  EXPECT_EQ(cluster.a().reason, "Low RealMemory (reported:999 < 100.00% of configured:1000)");
  EXPECT_FALSE(cluster.change_a({}));
  cluster.hardware->memory_mb = 1000;
  cluster.register_node("a");
  EXPECT_TRUE(cluster.a().drained);
  EXPECT_TRUE(cluster.change_a({}));
}

TEST(NodeLife, ALaptopsNodesAlwaysReturn) {
  Hosts cluster(ReturnPolicy::kNever);
  cluster.hardware.reset();
  cluster.fall_silent();
  cluster.reboot("a");
  EXPECT_FALSE(cluster.a().drained);
}

TEST(NodeLife, AnAllocationEndsWithItsLoginHost) {
  Hosts cluster(ReturnPolicy::kNever);
  cluster.register_node(cluster.callers_host = "login");
  const JobId job = cluster.submit_spec({.kind = JobKind::kAllocation});
  cluster.disconnect("login");
  cluster.pass(kTimeout);
  EXPECT_EQ(cluster.job(job).state, JobState::kRunning);
  cluster.pass(1);
  EXPECT_EQ(cluster.job(job).state, JobState::kCompleting);
}

}  // namespace
}  // namespace bulkhead::control
