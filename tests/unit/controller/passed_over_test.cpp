// Jobs that a pass gives no turn, or plans from what the last pass found.
#include <gtest/gtest.h>

#include "simulation.h"

namespace bulkhead::control {
namespace {

ClusterConfig site_of(uint32_t nodes) {
  ClusterConfig config{.max_job_count = 100'000};
  config.partitions = {{.name = "main", .is_default = true}};
  for (uint32_t i = 0; i < nodes; ++i) {
    config.nodes.push_back({.name = "n" + std::to_string(1000 + i), .cpus = 1, .memory_mb = 800});
    config.partitions[0].nodes.push_back(config.nodes.back().name);
  }
  return config;
}

JobSpec whole(uint32_t nodes, uint32_t minutes) {
  return {.resources = {.min_nodes = nodes, .exclusive = true}, .time_limit_minutes = minutes};
}

void reserve_all(Simulation& cluster, UnixTime lead_seconds, bool floats) {
  const Reservation reservation{.start_time = cluster.now() + lead_seconds,
                                .end_time = cluster.now() + lead_seconds + 36'000,
                                .nodes = {"ALL"},
                                .users = {"root"},
                                .floats = floats,
                                .lead_seconds = floats ? lead_seconds : 0};
  ASSERT_TRUE(std::holds_alternative<ReservationChanged>(
      cluster.ask(ChangeReservation{Edit::kCreate, reservation}, 0)));
}

void add_user(Simulation& cluster, const std::string& name, const std::string& limit) {
  const AccountCommand user{AccountVerb::kAdd,
                            AccountSubject::kUser,
                            {},
                            {{"Name", name}, {"Account", "root"}, {"GrpTRES", limit}}};
  ASSERT_FALSE(std::holds_alternative<Refusal>(cluster.ask(AccountsRequest{name, {user}}, 0)));
}

TEST(PassedOver, AJobBehindOneThatAReservationStopsIsTheFirstToWait) {
  ClusterConfig config = site_of(3);
  config.backfill.kind = BackfillKind::kNone;
  Simulation cluster(config);
  reserve_all(cluster, 86'400, false);
  cluster.submit_spec(whole(1, 60));
  const JobId ending = cluster.submit_spec(whole(1, 60));
  cluster.submit_spec(whole(1, 3000));
  const JobId wide = cluster.submit_spec(whole(3, 60));
  const JobId later = cluster.submit_spec(whole(1, 60), 1001);
  cluster.end_job(ending);
  EXPECT_EQ(cluster.reason(wide), "Resources");
  EXPECT_EQ(cluster.job(later).state, JobState::kPending);
}

TEST(PassedOver, AnEarlyEndMovesAWideJobsStartToOtherNodesOfALargePartition) {
  Simulation cluster(site_of(600));
  cluster.submit_spec(whole(300, 24 * 60));
  cluster.submit_spec(whole(150, 60));
  const JobId ending = cluster.submit_spec(whole(150, 48 * 60));
  cluster.submit_spec(whole(300, 60));
  const JobId slow = cluster.submit_spec(whole(1, 20 * 60));
  const JobId quick = cluster.submit_spec(whole(1, 30));
  cluster.end_job(ending);
  EXPECT_EQ(cluster.job(slow).state, JobState::kPending);
  EXPECT_EQ(cluster.job(quick).state, JobState::kRunning);
}

TEST(PassedOver, AllJobsAtALimitOnNodesShowIt) {
  ClusterConfig config = site_of(4);
  config.enforcement = {.associations = true, .limits = true};
  Simulation cluster(config);
  add_user(cluster, "user1000", "node=2");
  std::vector<JobId> jobs(8);
  for (JobId& job : jobs) job = cluster.submit_spec(whole(1, 60));
  cluster.end_job(jobs.front());
  for (size_t i = 3; i < jobs.size(); ++i) EXPECT_EQ(cluster.reason(jobs[i]), "AssocGrpNodeLimit");
}

TEST(PassedOver, JobsGoOnStartingAheadOfAFloatingReservation) {
  Simulation cluster(site_of(4));
  reserve_all(cluster, 3600, true);
  cluster.submit_spec(whole(1, 120));
  for (int count = 0; count < 4; ++count) {
    EXPECT_EQ(cluster.job(cluster.submit_spec(whole(1, 60))).state, JobState::kRunning);
    cluster.pass(5);
  }
}

TEST(PassedOver, AJobThatALaterStartTakesToALimitHoldsUpNoOther) {
  ClusterConfig config = site_of(4);
  config.enforcement = {.associations = true, .limits = true};
  Simulation cluster(config);
  add_user(cluster, "user1000", "cpu=4");
  add_user(cluster, "user1001", "cpu=9");
  cluster.submit_spec(whole(2, 600), 1001);
  const JobId ending = cluster.submit_spec(whole(2, 600), 1001);
  const JobId wide = cluster.submit_spec(whole(4, 60));
  const JobId slow = cluster.submit_spec(whole(1, 5000), 1001);
  const JobId small = cluster.submit_spec(whole(1, 50));
  cluster.end_job(ending);
  EXPECT_EQ(cluster.job(small).state, JobState::kRunning);
  EXPECT_EQ(cluster.reason(wide), "AssocGrpCpuLimit");
  EXPECT_EQ(cluster.job(slow).state, JobState::kRunning);
}

// Of a job's end, behind so many that differ.
uint64_t effort_beside_magnet(uint32_t jobs, const std::string& user, const std::string& nodes) {
  Simulation cluster(site_of(4));
  const Reservation magnet{.start_time = cluster.now(),
                           .end_time = cluster.now() + 360'000,
                           .nodes = {nodes},
                           .users = {user},
                           .magnetic = true};
  EXPECT_TRUE(std::holds_alternative<ReservationChanged>(
      cluster.ask(ChangeReservation{Edit::kCreate, magnet}, 0)));
  for (uint32_t i = 0; i < jobs; ++i) cluster.submit_spec(whole(1, 100 + i));
  const uint64_t before = cluster.state().inventory.effort();
  cluster.end_job(1);
  const uint64_t effort = cluster.state().inventory.effort() - before;
  EXPECT_EQ(cluster.running.size(), nodes == "ALL" ? 4U : 3U);
  return effort;
}

TEST(PassedOver, AMagneticReservationGivesNoTurnToJobsWithoutRoomInIt) {
  for (const auto& [user, nodes] : {std::pair("user1000", "ALL"), std::pair("root", "n1000")}) {
    EXPECT_LE(effort_beside_magnet(2000, user, nodes), 2 * effort_beside_magnet(200, user, nodes))
        << user;
  }
}

}  // namespace
}  // namespace bulkhead::control
