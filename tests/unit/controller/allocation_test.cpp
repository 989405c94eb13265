#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "control/controller/lifecycle.h"
#include "model/lists.h"
#include "simulation.h"

namespace bulkhead::control {
namespace {

using Numbers = std::vector<uint32_t>;

// It grants less time, and more of the host, than this job asks for.
ClusterConfig short_and_open() {
  ClusterConfig config = two_nodes();
  config.partitions[0].max_minutes = 30;
  config.partitions[0].host_ipc = true;
  return config;
}

const JobSpec kFlexibleJob{.time_limit_minutes = 60, .requeue = true, .least_minutes = 10};

std::vector<SetAllocation> allocation_orders(const Simulation& cluster) {
  std::vector<SetAllocation> found;
  for (const SendOrder& sent : cluster.orders) {
    if (const auto* order = std::get_if<SetAllocation>(&sent.order.body)) found.push_back(*order);
  }
  return found;
}

TEST(Allocation, HoldsWhatWasGrantedAndLeavesTheSpecAsItWasAsked) {
  Simulation cluster(short_and_open());
  const JobId id = cluster.submit_spec(kFlexibleJob);
  const Job job = cluster.job(id);
  EXPECT_EQ(job.spec->time_limit_minutes, 60U);
  EXPECT_FALSE(job.spec->host_ipc);
  EXPECT_EQ(deadline_of(job), cluster.now() + 1800);
  EXPECT_TRUE(job.run->allocation.host_ipc);

  cluster.end_job(id, JobState::kNodeFail);
  EXPECT_EQ(cluster.job(id).attempt, 1U);
  EXPECT_EQ(time_limit_of(cluster.job(id)), 60U);
}

TEST(Allocation, ItsOwnerCannotRaiseACutLimitToWhatWasAsked) {
  Simulation cluster(short_and_open());
  const JobId id = cluster.submit_spec(kFlexibleJob);
  cluster.ask(ChangeJobs{{{id}}, JobAction::kUpdate, {.time_limit_minutes = 45}});
  cluster.ask(ChangeJobs{{{id}}, JobAction::kUpdate, {.name = "renamed"}});
  EXPECT_EQ(cluster.job(id).spec->name, "renamed");
  EXPECT_EQ(cluster.job(id).spec->time_limit_minutes, 60U);
  EXPECT_EQ(time_limit_of(cluster.job(id)), 30U);
  cluster.ask(ChangeJobs{{{id}}, JobAction::kUpdate, {.added_minutes = 5}}, 0);
  EXPECT_EQ(time_limit_of(cluster.job(id)), 35U);
}

TEST(Allocation, ANewVersionIsRepeatedToANodeThatWasAway) {
  Simulation cluster;
  const JobId id = cluster.submit_spec({.time_limit_minutes = 60});
  cluster.disconnect("a");
  cluster.ask(ChangeJobs{{{id}}, JobAction::kUpdate, {.time_limit_minutes = 20}});
  cluster.orders.clear();
  cluster.restart();
  const std::vector<SetAllocation> orders = allocation_orders(cluster);
  ASSERT_EQ(orders.size(), 1U);
  ASSERT_TRUE(orders[0].revised);
  EXPECT_EQ(orders[0].revised->version, 2U);
  EXPECT_EQ(orders[0].revised->time_limit_minutes, 20U);
}

TEST(Allocation, EachNodeIsSentOnlyItsOwnShareOfANewVersion) {
  Simulation cluster;
  const JobId id = cluster.submit_spec({.resources = {.min_nodes = 2}, .time_limit_minutes = 60});
  cluster.orders.clear();
  cluster.ask(ChangeJobs{{{id}}, JobAction::kUpdate, {.time_limit_minutes = 20}});
  std::vector<std::vector<std::string>> sent;
  for (const SetAllocation& order : allocation_orders(cluster))
    sent.push_back(node_names(order.revised.value_or(Allocation()).shares));
  EXPECT_EQ(sent, (std::vector<std::vector<std::string>>{{"a"}, {"b"}}));
}

TEST(Allocation, AJobWaitsForANodeWhoseReleaseCanDoAllThatItNeeds) {
  Simulation cluster(short_and_open());
  cluster.abilities = 0;
  cluster.restart();
  const JobId needy = cluster.submit_spec({.time_limit_minutes = 10});
  const JobId plain = cluster.submit_spec({.time_limit_minutes = 10, .host_ipc = true});
  EXPECT_EQ(cluster.job(needy).state, JobState::kPending);
  EXPECT_EQ(cluster.job(plain).state, JobState::kRunning);
  cluster.abilities = kAllAbilities;
  cluster.register_node("b");
  ASSERT_EQ(cluster.job(needy).state, JobState::kRunning);
  EXPECT_EQ(cluster.job(needy).run->allocation.node_list, "b");
  cluster.register_node("a");
  EXPECT_TRUE(keepers_have(cluster.job(needy), kFollowsStepOptions));
  EXPECT_FALSE(keepers_have(cluster.job(plain), kFollowsStepOptions));
}

TEST(Allocation, HoldsItsNodeThroughARebootAndStartsNothingUntilItIsLaunched) {
  Simulation cluster;
  cluster.disconnect("a");
  const JobId id = cluster.submit({.tasks = 4, .required_nodes = {"a"}});
  cluster.act([&](State& state) {
    allocate_job(state, {id, {"main", {{"a", 4, {0, 1, 2, 3}}}, "a"}, false});
  });
  cluster.reboot("a");
  cluster.restart();
  EXPECT_EQ(cluster.job(cluster.submit({.required_nodes = {"a"}})).state, JobState::kPending);
  EXPECT_TRUE(cluster.launches.empty());

  cluster.act([&](State& state) { launch_job(state, state.jobs.at(id)); });
  EXPECT_EQ(cluster.launches.count({"a", {id, 0}}), 1U);
  cluster.end_job(id);
  EXPECT_EQ(cluster.job(id).state, JobState::kCompleted);
}

// Two sockets of two NUMA nodes, each with two cores of two threads. The kernel numbers second
// threads last.
Hardware two_sockets(std::vector<int32_t> gpu_domains) {
  Hardware hardware{.cpus = 16, .memory_mb = 1000, .usable_cpus = 16};
  for (uint32_t i = 0; i < 16; ++i)
    hardware.threads.push_back({i / 2 + i % 2 * 8, i / 2, i / 8, i / 4});
  hardware.gpu_domains = std::move(gpu_domains);
  return hardware;
}

const NodeSpec kGpuNode{.name = "a",
                        .cpus = 16,
                        .sockets = 2,
                        .cores_per_socket = 4,
                        .threads_per_core = 2,
                        .memory_mb = 1000,
                        .gres = {{"gpu", "", 2}}};

NodeShare share_of_one_gpu(Simulation& cluster, uint32_t cpus) {
  return shares_of(cluster.job(cluster.submit({.cpus_per_task = cpus, .gres = {{"gpu", "", 1}}})))
      .at(0);
}

TEST(Pick, GivesCpusNearTheGpuOnRegisteredHardware) {
  ClusterConfig config = two_nodes();
  config.nodes = {kGpuNode};
  Simulation cluster(config);
  cluster.hardware = two_sockets({3, 1});
  cluster.restart();
  EXPECT_EQ(share_of_one_gpu(cluster, 6).cpus, (Numbers{8, 9, 12, 13, 14, 15}));
  EXPECT_EQ(share_of_one_gpu(cluster, 2).cpus, (Numbers{4, 5}));
}

TEST(Pick, PrefersAGpuThatHasFreeCpusBesideIt) {
  const std::vector<int64_t> one{1};
  const NodeShare share =
      pick(kGpuNode, gpu_distances(kGpuNode, two_sockets({0, 2})), {{8, 9, 10, 11}}, 2, one);
  EXPECT_EQ(share.gpus, Numbers{1});
}

// Of four GPUs: two in the first NUMA node of each socket.
NodeShare pick_of_four(uint32_t first_free_cpu, Numbers taken_gpus, uint32_t cpus, int64_t gpus) {
  NodeSpec node = kGpuNode;
  node.gres = {{"gpu", "", 4}};
  Vacancies vacant{.unit = 2, .taken_gpus = std::move(taken_gpus)};
  for (uint32_t cpu = first_free_cpu; cpu < node.cpus; ++cpu) vacant.cpus.push_back(cpu);
  return pick(node, gpu_distances(node, two_sockets({0, 0, 2, 2})), vacant, cpus, {&gpus, 1});
}

TEST(Pick, GivesEachGpuItsPartOfTheCpus) {
  EXPECT_EQ(pick_of_four(0, {}, 8, 4).cpus, (Numbers{0, 1, 2, 3, 8, 9, 10, 11}));
  EXPECT_EQ(pick_of_four(0, {}, 4, 4).cpus, (Numbers{0, 1, 8, 9}));
}

TEST(Pick, PrefersAGpuThatHasAllOfItsCpusNearIt) {
  const NodeShare share = pick_of_four(2, {}, 4, 1);
  EXPECT_EQ(share.gpus, Numbers{2});
  EXPECT_EQ(share.cpus, (Numbers{8, 9, 10, 11}));
}

TEST(Pick, PrefersGpusThatSitTogether) {
  EXPECT_EQ(pick_of_four(2, {0}, 4, 2).gpus, (Numbers{2, 3}));
  EXPECT_EQ(pick_of_four(2, {0}, 2, 2).gpus, (Numbers{2, 3}));
}

TEST(Pick, SpreadsGpusThatAreAskedForEachSocket) {
  NodeSpec node = kGpuNode;
  node.gres = {{"gpu", "", 4}};
  const std::vector<int64_t> two{2};
  const Vacancies vacant{.cpus = {0, 1, 8, 9}, .unit = 2, .gpus_per_socket = 1};
  EXPECT_EQ(pick(node, gpu_distances(node, two_sockets({0, 0, 2, 2})), vacant, 2, two).gpus,
            (Numbers{0, 2}));
}

RC_GTEST_PROP(Pick, AStepGetsAsManyOfWhatIsFreeInItsJob, ()) {
  NodeShare free{.gpus = {0, 1}};
  for (uint32_t cpu = 0; cpu < 16; ++cpu) {
    if (*rc::gen::inRange(0, 8) != 0) free.cpus.push_back(cpu);
  }
  NodeShare share = free;
  const size_t cpus = *rc::gen::inRange<size_t>(0, free.cpus.size() + 1);
  const size_t gpus = *rc::gen::inRange<size_t>(0, 3);
  share.cpus.resize(cpus);
  share.gpus.resize(gpus);
  pick_for_step(kGpuNode, gpu_distances(kGpuNode, two_sockets({3, 0})), {}, {},
                *rc::gen::inRange(1U, 6U), free, share);
  RC_ASSERT(share.cpus.size() == cpus && std::ranges::includes(free.cpus, share.cpus));
  RC_ASSERT(share.gpus.size() == gpus && std::ranges::includes(free.gpus, share.gpus));
}

RC_GTEST_PROP(Pick, GivesExactlyWhatIsAskedOfWhatIsFreeInWholeUnits, ()) {
  const auto domain = rc::gen::inRange(-1, 6);
  const GpuDistances distances =
      gpu_distances(kGpuNode, two_sockets(*rc::gen::container<std::vector<int32_t>>(
                                  *rc::gen::inRange<size_t>(0, 4), domain)));
  Vacancies vacant{.unit = *rc::gen::element(1U, 2U, 8U)};
  for (uint32_t first = 0; first < 16; first += vacant.unit) {
    if (*rc::gen::arbitrary<bool>()) continue;
    for (uint32_t i = 0; i < vacant.unit; ++i) vacant.cpus.push_back(first + i);
  }
  if (*rc::gen::arbitrary<bool>()) vacant.taken_gpus = {*rc::gen::inRange(0U, 2U)};
  const uint32_t cpus =
      *rc::gen::inRange<size_t>(0, vacant.cpus.size() / vacant.unit + 1) * vacant.unit;
  const std::vector<int64_t> gpus{*rc::gen::inRange<int64_t>(0, 3 - std::ssize(vacant.taken_gpus))};
  const NodeShare share = pick(kGpuNode, distances, vacant, cpus, gpus);
  RC_ASSERT(share.cpus.size() == cpus);
  RC_ASSERT(std::ssize(share.gpus) == gpus[0]);
  for (const uint32_t gpu : share.gpus) RC_ASSERT(gpu < 2 && !holds(vacant.taken_gpus, gpu));
  for (size_t i = 0; i < cpus; ++i) {
    RC_ASSERT(holds(vacant.cpus, share.cpus[i]));
    RC_ASSERT(share.cpus[i] == share.cpus[i - i % vacant.unit] + i % vacant.unit);
  }
}

}  // namespace
}  // namespace bulkhead::control
