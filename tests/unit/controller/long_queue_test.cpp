// What the scheduler does to pass over most of a long queue must change no decision.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <random>

#include "control/sched/rooms.h"
#include "control/sched/start_terms.h"
#include "simulation.h"

namespace bulkhead::control {
namespace {

class Draws {
 public:
  explicit Draws(uint64_t seed) : engine_(seed) {}
  uint32_t between(uint32_t least, uint32_t most) { return least + engine_() % (most - least + 1); }
  bool one_in(uint32_t count) { return between(1, count) == 1; }

  JobSpec job() {
    JobSpec spec{.time_limit_minutes = between(1, 90), .nice = static_cast<int32_t>(between(0, 9))};
    Resources& request = spec.resources;
    if (one_in(2)) request.tasks = between(1, 12);
    if (one_in(2)) request.cpus_per_task = between(1, 4);
    if (one_in(4)) request.max_nodes = (request.min_nodes = between(1, 3)) + between(0, 1);
    if (one_in(6)) request.tasks_per_node = between(1, 4);
    if (one_in(8)) request.min_cpus_per_node = between(1, 6);
    if (one_in(8)) request.threads_per_core = 1;
    (one_in(2) ? request.memory_per_node_mb.emplace() : request.memory_per_cpu_mb.emplace()) =
        between(1, 200);
    if (one_in(4)) request.gres = {{"gpu", "", 1}};
    if (!request.gres.empty() && one_in(2)) request.gpus = between(1, 3);
    if (one_in(6)) request.constraint = one_in(2) ? "fast" : "[fast|slow]";
    if (one_in(8)) request.licenses = {{"lic", "", 1}};
    request.exclusive = one_in(12);
    request.overcommit = one_in(12);
    if (one_in(8)) spec.least_minutes = 1;
    if (one_in(5)) spec.partition = one_in(2) ? "side" : "side,main";
    return spec;
  }

 private:
  std::mt19937_64 engine_;
};

ClusterConfig mixed_site(uint32_t nodes, uint32_t depth) {
  ClusterConfig config{.licenses = {{"lic", "", 2}}, .max_job_count = 100'000};
  config.priority = {.multifactor = true, .age_weight = 20, .max_age_seconds = 900};
  config.backfill.depth = depth;
  config.partitions = {{.name = "main", .is_default = true}, {.name = "side"}};
  for (uint32_t i = 0; i < nodes; ++i) {
    NodeSpec node{.name = "n" + std::to_string(1000 + i), .cpus = 8, .memory_mb = 800};
    node.threads_per_core = 1 + i % 2;
    node.cores_per_socket = 8 / node.threads_per_core;
    node.features = {i % 3 == 0 ? "fast" : "slow"};
    if (i % 2 == 0) node.gres = {{"gpu", "", 2}};
    config.partitions[0].nodes.push_back(node.name);
    if (i % 4 != 0) config.partitions[1].nodes.push_back(node.name);
    config.nodes.push_back(std::move(node));
  }
  return config;
}

RC_GTEST_PROP(LongQueue, AJobThatFitsIsNeverRuledOutByItsSize, (uint32_t seed)) {
  Draws draws(seed);
  Simulation cluster(mixed_site(5, 100));
  for (uint32_t count = draws.between(0, 6); count > 0; --count) cluster.submit_spec(draws.job());
  const SiteView& site = cluster.state().site;
  const UnixTime now = cluster.now();
  Plan plan(site);
  for (uint64_t id = 1; id <= 40; ++id) {
    const JobSpec spec = draws.job();
    const Demand demand(site.inventory, *site.inventory.find_partition("main"), spec);
    const uint32_t minutes = spec.least_minutes != 0 ? spec.least_minutes : time_limit_of(spec);
    const Length length = length_of(site, spec, minutes, false);
    NodeChoice nodes = node_choice_of(spec, site.config, demand.exclusive);
    nodes.id = id;
    nodes.partitions = "main";
    if (plan.fit_now(demand, now, length) && site.inventory.free_licenses().covers(demand.licenses))
      RC_ASSERT(Rooms(site, Rooms::When::kNow, &plan).may_hold(&nodes, size_of(demand), now));
    if (fits_when_idle(demand))
      RC_ASSERT(Rooms(site, Rooms::When::kIdle).may_hold(&nodes, size_of(demand), now));
    const auto slot = plan.earliest(demand, now + draws.between(1, 3000), length, now);
    if (slot && draws.one_in(6)) plan.promise(demand, *slot, length, now);
  }
}

std::vector<JobView> listed_jobs(Simulation& cluster) {
  return std::get<JobPage>(cluster.ask(ListJobs{})).jobs;
}

std::string outlook_of(Simulation& cluster) {
  std::string text;
  for (const JobView& view : listed_jobs(cluster)) {
    text += std::to_string(view.job.id) + " " + view.wait_reason +
            (view.job.run ? view.job.run->allocation.node_list : "") + "\n";
  }
  return text;
}

TEST(LongQueue, AChangeIsTreatedAsInAWholeNewPass) {
  for (uint32_t seed = 1; seed <= 12; ++seed) {
    Draws draws(seed);
    const ClusterConfig config = mixed_site(4, seed % 2 == 0 ? 3 : 100);
    Simulation quick(config);
    Simulation plain(config);
    for (uint32_t turn = 1; turn <= 120; ++turn) {
      const JobSpec spec = draws.job();
      const UserId uid = draws.between(1000, 1003);
      const JobId job = draws.between(1, turn);
      const uint32_t kind = draws.between(0, 9);
      for (Simulation* cluster : {&quick, &plain}) {
        cluster->pass(turn % 7 == 0 ? 25 : 0);
        if (cluster == &plain) const_cast<State&>(plain.state()).scheduler.request_pass();
        if (kind == 0)
          cluster->ask(SignalJobs{{.jobs = {{job}}, .states = {JobState::kPending}}}, 0);
        if (kind == 1)
          cluster->ask(ChangeJobs{{{job}}, JobAction::kUpdate, {.nice = spec.nice}}, 0);
        if (kind == 2 && !cluster->running.empty())
          cluster->end_job(cluster->running.begin()->second.job);
        if (kind > 2) cluster->submit_spec(spec, uid);
      }
      ASSERT_EQ(quick.running, plain.running) << "seed " << seed << ", turn " << turn << "\n"
                                              << outlook_of(quick) << "\n"
                                              << outlook_of(plain);
    }
  }
}

TEST(LongQueue, JobsStartInTheOrderOfTheirListedPrioritiesAlsoPastTheirGreatestAge) {
  ClusterConfig config = mixed_site(1, 100);
  Simulation cluster(config);
  Draws draws(1);
  const auto submit = [&] {
    const auto nice = static_cast<int32_t>(draws.between(0, 15)) - 100;
    cluster.submit_spec({.resources = {.exclusive = true}, .time_limit_minutes = 9, .nice = nice},
                        0);
    cluster.pass(45);
  };
  for (int count = 0; count < 40; ++count) submit();
  for (int count = 0; count < 40; ++count) {
    submit();
    std::map<JobId, uint32_t> priorities;
    uint32_t highest = 0;
    for (const JobView& view : listed_jobs(cluster)) {
      if (!view.job.run) highest = std::max(highest, priorities[view.job.id] = view.priority);
    }
    cluster.end_job(cluster.running.begin()->second.job);
    ASSERT_EQ(priorities.at(cluster.running.begin()->second.job), highest);
  }
}

// In the scheduler's own measure.
template <class Action>
uint64_t effort_of(Simulation& cluster, Action action) {
  const uint64_t before = cluster.state().inventory.effort();
  action();
  return cluster.state().inventory.effort() - before;
}

TEST(LongQueue, ASubmissionOrAnUpdateCostsTheSameBehindTenTimesTheJobs) {
  Simulation cluster(mixed_site(4, 100));
  Draws draws(2);
  std::vector<uint64_t> efforts;
  for (const size_t length : {200, 2000}) {
    while (cluster.stored.size() < length) cluster.submit_spec(draws.job(), draws.between(1, 50));
    efforts.push_back(effort_of(cluster, [&] {
      const JobId job = cluster.submit_spec(
          {.resources = {.cpus_per_task = 8}, .time_limit_minutes = 500, .nice = 50}, 0);
      cluster.ask(ChangeJobs{{{job}}, JobAction::kUpdate, {.time_limit_minutes = 600}}, 0);
      EXPECT_EQ(cluster.reason(job), "Priority");
    }));
  }
  EXPECT_LE(efforts[1], 2 * efforts[0]);
}

TEST(LongQueue, ALimitCostsNoCheckForEachJobAndStopsOnlyThoseThatBreakIt) {
  ClusterConfig config = mixed_site(4, 100);
  config.enforcement = {.associations = true, .limits = true};
  Simulation cluster(config);
  cluster.ask(AccountsRequest{"key",
                              {{AccountVerb::kAdd, AccountSubject::kAccount, {}, {{"Name", "lab"}}},
                               {AccountVerb::kAdd,
                                AccountSubject::kUser,
                                {},
                                {{"Name", "user1000"}, {"Account", "lab"}, {"GrpTRES", "cpu=8"}}}}},
              0);
  const auto submit = [&](uint32_t cpus, uint32_t minutes) {
    return cluster.submit_spec(
        {.resources = {.cpus_per_task = cpus}, .time_limit_minutes = minutes});
  };
  submit(6, 10);
  const JobId second = submit(2, 10);
  for (uint32_t i = 0; i < 1000; ++i) submit(3 + i % 6, 2000 - i);
  const JobId small = submit(2, 5000);
  EXPECT_LT(effort_of(cluster, [&] { cluster.end_job(second); }), 5000U);
  EXPECT_EQ(cluster.job(small).state, JobState::kRunning);
  EXPECT_EQ(cluster.reason(small - 1), "AssocGrpCpuLimit");
}

TEST(LongQueue, InALargePartitionAWideJobGathersTheNodesThatComeFree) {
  constexpr uint32_t kNodes = 600;
  Simulation cluster(mixed_site(kNodes, 100));
  const auto whole = [](uint32_t nodes, uint32_t minutes) {
    return JobSpec{.resources = {.min_nodes = nodes, .exclusive = true},
                   .time_limit_minutes = minutes};
  };
  for (uint32_t i = 0; i < kNodes; ++i) cluster.submit_spec(whole(1, 100 + i));
  const JobId wide = cluster.submit_spec(whole(10, 60));
  const JobId slow = cluster.submit_spec(whole(1, 5000));
  const JobId quick = cluster.submit_spec(whole(1, 1));
  // Those end that were to end last, so the job was planned on none of their nodes.
  cluster.end_job(kNodes);
  EXPECT_EQ(cluster.job(quick).state, JobState::kRunning);
  cluster.end_job(quick);
  for (JobId job = kNodes - 1; job > kNodes - 10; --job) cluster.end_job(job);
  EXPECT_EQ(cluster.job(wide).state, JobState::kRunning);
  EXPECT_EQ(cluster.job(slow).state, JobState::kPending);
}

TEST(LongQueue, AReconfigurationLeavesWhatARestartWould) {
  for (uint32_t seed = 1; seed <= 6; ++seed) {
    ClusterConfig next = mixed_site(seed % 2 == 0 ? 3 : 6, 2);
    next.priority.multifactor = seed % 3 == 0;
    next.partitions[1].max_minutes = 40;
    Simulation kept(mixed_site(4, 100));
    Simulation loaded(mixed_site(4, 100));
    for (Simulation* cluster : {&kept, &loaded}) {
      Draws draws(seed);
      for (int count = 0; count < 50; ++count) cluster->submit_spec(draws.job());
      cluster->submit({}, "1-5%2");
      cluster->submit({}, "", "afterany:1");
      cluster->reconfigure(next, cluster == &loaded);
    }
    for (int turn = 0; turn < 40 && !kept.running.empty(); ++turn) {
      ASSERT_EQ(outlook_of(kept), outlook_of(loaded)) << "seed " << seed << ", turn " << turn;
      const JobId job = std::prev(kept.running.end())->second.job;
      for (Simulation* cluster : {&kept, &loaded}) cluster->end_job(job);
    }
  }
}

}  // namespace
}  // namespace bulkhead::control
