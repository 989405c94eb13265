// How steps divide their job.
#include "control/sched/step_fit.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <array>
#include <list>
#include <map>
#include <set>

#include "simulation.h"

namespace bulkhead::control {
namespace {

uint32_t less_than(uint32_t bound) { return *rc::gen::resize(100, rc::gen::inRange(0U, bound)); }

ClusterConfig two_threads_a_core() {
  ClusterConfig config;
  for (const char* name : {"a", "b", "c"}) {
    NodeSpec& node = config.nodes.emplace_back(
        NodeSpec{.name = name, .cpus = 8, .memory_mb = 1000, .gres = {{"gpu", "", 4}}});
    node.cores_per_socket = 4;
    node.threads_per_core = 2;
  }
  config.partitions = {{.name = "main", .nodes = {"a", "b", "c"}, .is_default = true}};
  config.whole_cores = true;
  return config;
}

Job job_of_all_nodes() {
  Simulation cluster(two_threads_a_core());
  return cluster.job(
      cluster.submit({.min_nodes = 3, .memory_per_node_mb = 1000, .exclusive = true}));
}

CreateStep any_exact_step() {
  CreateStep request{.resources = {.tasks = 1 + less_than(5), .cpus_per_task = less_than(4)},
                     .exact = true};
  Resources& asked = request.resources;
  asked.min_nodes = asked.max_nodes = less_than(std::min(3U, asked.tasks) + 1);
  asked.memory_per_cpu_mb = 50 * (1 + less_than(4));
  asked.threads_per_core = less_than(3);
  asked.tasks_per_core = less_than(3);
  asked.tasks_per_node = less_than(3);
  StepGres& gres = request.gres.emplace();
  std::array{&gres.per_node, &gres.per_task, &gres.total}[less_than(3)]->push_back(
      {"gpu", "", less_than(4)});
  request.layout.distribution = std::array{"", "cyclic", "pack", "plane=2"}[less_than(4)];
  return request;
}

TEST(StepFit, GivesEachTaskItsCpusAndNothingTwice) {
  const Job job = job_of_all_nodes();
  const ClusterConfig site = two_threads_a_core();
  const GpuDistances distances(4, {2, 2, 2, 2, 0, 0, 0, 0});
  EXPECT_TRUE(rc::check([&] {
    std::list<Step> steps;
    std::vector<const Step*> running;
    std::set<std::pair<std::string, uint32_t>> cores, gpus;
    std::map<std::string, uint64_t> memory;
    for (int count = 0; count < 8; ++count) {
      const CreateStep request = any_exact_step();
      auto step = fit_step(job, request, running, site, [&](const std::string&) {
        return StepNode{site.nodes.data(), &distances};
      });
      if (!step) continue;
      RC_ASSERT(total_tasks(step->shares) == request.resources.tasks);
      for (const NodeShare& share : step->shares) {
        RC_ASSERT(share.cpus.size() >= size_t{share.tasks} * step->cpus_per_task);
        RC_ASSERT((memory[share.node] += share.memory_mb) <= 1000U);
        for (const uint32_t gpu : share.gpus) RC_ASSERT(gpus.emplace(share.node, gpu).second);
        for (size_t i = 0; i < share.cpus.size(); i += 2)
          RC_ASSERT(cores.emplace(share.node, share.cpus[i] / 2).second);
      }
      running.push_back(&steps.emplace_back(std::move(*step)));
    }
  }));
}

}  // namespace
}  // namespace bulkhead::control
