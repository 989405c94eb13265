#include <gtest/gtest.h>

#include "control/controller/reservation_times.h"
#include "simulation.h"

namespace bulkhead::control {
namespace {

// For an hour from now, for the user who submits.
bool reserve(Simulation& cluster, Reservation reservation) {
  if (reservation.start_time == 0) reservation.start_time = cluster.now();
  reservation.end_time = reservation.start_time + 3600;
  reservation.users = {"user1000"};
  return !std::holds_alternative<Refusal>(
      cluster.ask(ChangeReservation{Edit::kCreate, std::move(reservation)}, 0));
}

std::vector<uint32_t> cpus_of(const Simulation& cluster, JobId id) {
  return cluster.job(id).run ? shares_of(cluster.job(id)).front().cpus : std::vector<uint32_t>();
}

TEST(Reservations, NoCoreIsGivenOutTwice) {
  Simulation cluster;
  ASSERT_TRUE(reserve(cluster, {.name = "x", .nodes = {"b"}, .core_count = 3}));
  ASSERT_TRUE(reserve(cluster, {.name = "y", .nodes = {"b"}, .core_count = 2}));
  EXPECT_FALSE(reserve(cluster, {.name = "z", .nodes = {"b"}, .core_count = 4}));
  EXPECT_FALSE(reserve(cluster, {.name = "z", .nodes = {"b"}}));
  const auto submit = [&](uint32_t cpus, const std::string& reservation) {
    return cluster.submit_spec({.resources = {.cpus_per_task = cpus, .required_nodes = {"b"}},
                                .time_limit_minutes = 10,
                                .reservation = reservation});
  };
  using Cpus = std::vector<uint32_t>;
  EXPECT_EQ(cpus_of(cluster, submit(3, "y")), Cpus());
  EXPECT_EQ(cpus_of(cluster, submit(4, "")), Cpus());
  EXPECT_EQ(cpus_of(cluster, submit(3, "")), (Cpus{5, 6, 7}));
  EXPECT_EQ(cpus_of(cluster, submit(2, "y")), (Cpus{3, 4}));
  EXPECT_EQ(cpus_of(cluster, submit(3, "x")), (Cpus{0, 1, 2}));
}

TEST(Reservations, RepeatsAreComparedHoweverFarAhead) {
  constexpr UnixTime kStart = 1'800'000'000;
  const Reservation hourly{
      .start_time = kStart, .end_time = kStart + 600, .recurrence = Recurrence::kHourly};
  const auto once_after = [](UnixTime seconds) {
    return Reservation{.start_time = kStart + seconds, .end_time = kStart + seconds + 600};
  };
  EXPECT_TRUE(ever_overlap(hourly, once_after(UnixTime{1'000'000} * 3600 + 300)));
  EXPECT_FALSE(ever_overlap(hourly, once_after(UnixTime{1'000'000} * 3600 + 600)));
  EXPECT_FALSE(ever_overlap(once_after(-3600), hourly));
}

TEST(Reservations, AnIdleOneIsPurgedAndMayFreeItsJobs) {
  Simulation cluster;
  ASSERT_TRUE(reserve(cluster, {.name = "x", .nodes = {"a"}, .purge_minutes = 5}));
  const JobId id = cluster.submit_spec({.reservation = "x"});
  cluster.pass(400);
  cluster.end_job(id);
  cluster.pass(299);
  EXPECT_EQ(cluster.state().bookings.all().size(), 1U);
  cluster.pass(1);
  EXPECT_TRUE(cluster.state().bookings.all().empty());

  ASSERT_TRUE(reserve(cluster, {.name = "y", .nodes = {"a"}, .frees_jobs = true}));
  cluster.submit_spec({.resources = {.cpus_per_task = 4}, .reservation = "y"});
  const JobId next = cluster.submit_spec({.resources = {.cpus_per_task = 4}, .reservation = "y"});
  EXPECT_EQ(cluster.job(next).state, JobState::kPending);
  cluster.pass(3600);
  EXPECT_EQ(cluster.job(next).state, JobState::kRunning);
}

TEST(Reservations, AFloatingOneKeepsLongJobsOffForEver) {
  Simulation cluster;
  ASSERT_TRUE(reserve(cluster, {.name = "x",
                                .start_time = cluster.now() + 600,
                                .nodes = {"ALL"},
                                .floats = true,
                                .lead_seconds = 600}));
  cluster.pass(100'000);
  EXPECT_EQ(cluster.job(cluster.submit_spec({.time_limit_minutes = 11})).state, JobState::kPending);
  EXPECT_EQ(cluster.job(cluster.submit_spec({.time_limit_minutes = 9})).state, JobState::kRunning);
}

TEST(Reservations, AJobThatAMagneticOneTookEndsWithIt) {
  Simulation cluster;
  ASSERT_TRUE(reserve(cluster, {.name = "x", .nodes = {"b"}, .magnetic = true}));
  const JobId id = cluster.submit({});
  EXPECT_EQ(reservation_of(cluster.job(id)), "x");
  cluster.pass(3600);
  EXPECT_EQ(cluster.job(id).state, JobState::kCompleting);
}

}  // namespace
}  // namespace bulkhead::control
