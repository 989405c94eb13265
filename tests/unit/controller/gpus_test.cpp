// Where GPUs go whose number on a node varies.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "base/format.h"
#include "control/controller/gpu_layout.h"
#include "control/sched/step_fit.h"
#include "simulation.h"

namespace bulkhead::control {
namespace {

const std::vector<Counted> kAnyGpu = {{"gpu", "", 1}};

ClusterConfig gpu_nodes() {
  ClusterConfig config;
  config.nodes = {
      {.name = "a", .cpus = 8, .memory_mb = 1000, .gres = {{"gpu", "big", 1}, {"gpu", "small", 1}}},
      {.name = "b", .cpus = 8, .memory_mb = 1000, .gres = {{"gpu", "big", 4}}},
      {.name = "c", .cpus = 8, .memory_mb = 1000}};
  config.partitions = {{.name = "main", .nodes = {"a", "b", "c"}, .is_default = true}};
  return config;
}

// Node, tasks, CPUs and GPUs.
std::string gpu_layout(const std::vector<NodeShare>& shares) {
  std::string text;
  for (const NodeShare& share : shares)
    text += format("{}:{}t{}c{}g ", share.node, share.tasks, share.cpus.size(), share.gpus.size());
  return text;
}

std::string gpu_layout_of(Resources request) {
  Simulation cluster(gpu_nodes());
  const JobId id = cluster.submit(std::move(request));
  return id == 0 ? "refused" : gpu_layout(shares_of(cluster.job(id)));
}

TEST(Gpus, ATotalTakesAsFewNodesAsHoldIt) {
  EXPECT_EQ(gpu_layout_of({.gres = kAnyGpu, .gpus = 3}), "b:1t1c3g ");
  EXPECT_EQ(gpu_layout_of({.gres = kAnyGpu, .gpus = 6}), "a:1t1c2g b:1t1c4g ");
  EXPECT_EQ(gpu_layout_of({.gres = {{"gpu", "big", 1}}, .gpus = 5}), "a:1t1c1g b:1t1c4g ");
  EXPECT_EQ(gpu_layout_of({.min_nodes = 2, .gres = kAnyGpu, .gpus = 3, .cpus_per_gpu = 3}),
            "a:1t6c2g b:1t6c1g ");
  EXPECT_EQ(gpu_layout_of({.gres = kAnyGpu, .gpus = 4, .memory_per_gpu_mb = 400}),
            "a:1t1c2g b:1t1c2g ");
  EXPECT_EQ(gpu_layout_of({.tasks = 1, .gres = kAnyGpu, .gpus = 5}), "refused");
  EXPECT_EQ(gpu_layout_of({.gres = kAnyGpu, .gpus = 7}), "refused");
}

TEST(Gpus, TasksGoWhereTheirGpusAre) {
  EXPECT_EQ(gpu_layout_of({.tasks = 6, .gres = kAnyGpu, .gpus_per_task = 1}), "a:2t2c2g b:4t4c4g ");
  EXPECT_EQ(gpu_layout_of({.tasks = 9, .gres = kAnyGpu, .gpus = 3, .tasks_per_gpu = 3}),
            "a:6t6c2g b:3t3c1g ");
  EXPECT_EQ(gpu_layout_of({.exclusive = true}), "a:1t8c2g ");
}

TEST(Gpus, AStepTakesItsJobsByTypeAndByTotal) {
  Simulation cluster(gpu_nodes());
  const Job job = cluster.job(cluster.submit({.tasks = 6, .gres = kAnyGpu, .gpus = 6}));
  const auto place = [&](Resources request) {
    return fit_step(job, {.resources = std::move(request), .exact = true}, {}, gpu_nodes())
        .value_or(Step())
        .shares;
  };
  EXPECT_EQ(gpu_layout(place({.tasks = 1, .gres = kAnyGpu, .gpus = 3})), "b:1t1c3g ");
  EXPECT_EQ(gpu_layout(place({.gres = kAnyGpu, .gpus = 5})), "a:1t1c2g b:1t1c3g ");
  EXPECT_EQ(gpu_layout(place({.tasks = 1, .gres = kAnyGpu, .gpus = 5})), "");
  EXPECT_EQ(place({.tasks = 1, .gres = {{"gpu", "small", 1}}}).at(0).gpus,
            std::vector<uint32_t>{1});
}

TEST(Gpus, OnlyThoseOfANodeWithoutGpuJobsMayChange) {
  Simulation cluster(gpu_nodes());
  const JobId job = cluster.submit({.gres = kAnyGpu, .required_nodes = {"b"}});
  const auto may_change_to = [&](const ClusterConfig& next) {
    return check_held_gpus_stay(cluster.state().inventory, next).has_value();
  };
  ClusterConfig next = gpu_nodes();
  next.nodes[0].gres = kAnyGpu;
  next.nodes[1].gres.push_back({"widget", "", 1});
  next.devices.lines = {{.nodes = "a", .name = "gpu", .files = {"/dev/nvidia0"}}};
  EXPECT_TRUE(may_change_to(next));
  next.devices.lines[0].nodes.clear();
  EXPECT_FALSE(may_change_to(next));
  next.devices.lines.clear();
  next.nodes[1].gres[0].type = "huge";
  EXPECT_FALSE(may_change_to(next));
  cluster.end_job(job);
  EXPECT_TRUE(may_change_to(next));
}

TEST(Gpus, ARestartWithOtherKindsGivesOutOnlyThoseThatAreFree) {
  Simulation before(gpu_nodes());
  before.submit({.gres = {{"gpu", "", 3}}});
  ClusterConfig config = gpu_nodes();
  config.nodes[1].gres = {{"gpu", "old", 2}, {"gpu", "new", 2}};
  Simulation after(config);
  after.stored = before.stored;
  after.running = before.running;
  after.restart();
  const Resources one{.gres = kAnyGpu, .required_nodes = {"b"}};
  EXPECT_EQ(after.job(after.submit(one)).run->allocation.shares.at(0).gpus,
            std::vector<uint32_t>{3});
  EXPECT_FALSE(after.job(after.submit(one)).run);
}

TEST(Gpus, SharesAreRefusedWhereGpusAreFencedOff) {
  ClusterConfig config = gpu_nodes();
  config.nodes[1].gres.push_back({"shard", "", 8});
  const auto takes_one = [&] {
    return Simulation(config).submit({.gres = {{"shard", "", 1}}}) != 0;
  };
  EXPECT_TRUE(takes_one());
  config.devices.lines = {{.detects = true}};
  EXPECT_FALSE(takes_one());
  config.devices.constrain = false;
  EXPECT_TRUE(takes_one());
}

TEST(Gpus, EveryJobGetsItsTotalByItsFirstEstimateAndNoneIsShared) {
  EXPECT_TRUE(rc::check([] {
    const auto from_one_to = [](uint32_t most) {
      return *rc::gen::resize(100, rc::gen::inRange(1U, most + 1));
    };
    Simulation cluster(gpu_nodes());
    std::map<JobId, UnixTime> promised;
    for (int count = 0; count < 6; ++count) {
      const JobId id = cluster.submit_spec({.resources = {.gres = kAnyGpu, .gpus = from_one_to(6)},
                                            .time_limit_minutes = from_one_to(4)});
      const Reply page = cluster.ask(ListJobs{.filter = {.jobs = {{id}}}, .with_estimates = true});
      const auto& estimate = std::get<JobPage>(page).jobs.at(0).estimate;
      promised[id] = cluster.job(id).run ? cluster.now() : estimate.value().start_time;
    }
    while (!cluster.running.empty()) {
      std::set<std::pair<std::string, uint32_t>> held;
      for (const auto& [node, attempt] : cluster.running) {
        for (const NodeShare& share : shares_of(cluster.job(attempt.job))) {
          if (share.node != node) continue;
          for (const uint32_t gpu : share.gpus) RC_ASSERT(held.insert({node, gpu}).second);
        }
      }
      cluster.end_all_at_their_limits(60);
    }
    for (const auto& [id, start] : promised) {
      const Job& job = cluster.job(id);
      RC_ASSERT(job.run->start_time <= start);
      RC_ASSERT(allocated_tres({}, shares_of(job)).at("gres/gpu") == job.spec->resources.gpus);
    }
  }));
}

}  // namespace
}  // namespace bulkhead::control
