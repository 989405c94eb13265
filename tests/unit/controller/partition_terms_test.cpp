#include <gtest/gtest.h>

#include <random>

#include "simulation.h"

namespace bulkhead::control {
namespace {

bool update(Simulation& cluster, JobId id, JobEdits edits) {
  const Reply reply = cluster.ask(ChangeJobs{.jobs = {{id}}, .edits = std::move(edits)});
  const auto* changed = std::get_if<Changed>(&reply);
  return changed != nullptr && changed->exceptions.empty();
}

class Draw {
 public:
  explicit Draw(unsigned seed) : random_(seed) {}

  Partition partition(std::string name, PartitionState state) {
    Partition it{.name = std::move(name), .nodes = {"a", "b"}};
    it.state = state;
    it.max_minutes = one_of({20, 30, kNoTimeLimit});
    it.memory = {.default_per_cpu_mb = maybe({50, 120}),
                 .default_per_node_mb = maybe({300, 600}),
                 .max_per_cpu_mb = maybe({150, 200}),
                 .default_per_gpu_mb = one_of({0, 0, 250}),
                 .default_cpus_per_gpu = one_of({0, 0, 2})};
    return it;
  }

  JobSpec job(std::string partition) {
    JobSpec spec{.partition = std::move(partition),
                 .resources = {.tasks = one_of({0, 1, 2}), .cpus_per_task = one_of({0, 0, 2})}};
    (one_of({0, 1}) == 0 ? spec.resources.memory_per_cpu_mb : spec.resources.memory_per_node_mb) =
        maybe({100, 400});
    if (const uint32_t gpus = one_of({0, 1, 2})) spec.resources.gres = {{"gpu", "", gpus}};
    return spec;
  }

 private:
  uint32_t one_of(std::vector<uint32_t> all) { return all[random_() % all.size()]; }
  std::optional<uint64_t> maybe(std::vector<uint32_t> all) {
    return random_() % 2 == 0 ? std::optional<uint64_t>(one_of(std::move(all))) : std::nullopt;
  }

  std::mt19937 random_;
};

// Ends the job, so that the next finds the cluster idle.
auto take_grant(Simulation& cluster, JobId id) {
  const Job job = cluster.job(id);
  cluster.end_job(id);
  return std::tuple(total_cpus(shares_of(job)), total_memory_mb(shares_of(job)), time_limit_of(job),
                    job.spec->resources);
}

TEST(PartitionTerms, AJobGetsTheSameInAPartitionHoweverItCameThere) {
  int compared = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    Draw draw(seed);
    ClusterConfig config = two_nodes();
    config.partitions = {draw.partition("off", PartitionState::kDown),
                         draw.partition("on", PartitionState::kUp)};
    Simulation cluster(config);
    JobSpec spec = draw.job("on");
    const JobId direct = cluster.submit_spec(spec);
    if (direct == 0) continue;
    const auto expected = take_grant(cluster, direct);

    spec.partition = "off,on";
    const JobId listed = cluster.submit_spec(spec);
    ASSERT_NE(listed, 0U);
    EXPECT_EQ(take_grant(cluster, listed), expected);

    spec.partition = "off";
    const JobId moved = cluster.submit_spec(spec);
    if (moved == 0) continue;
    cluster.restart();
    ASSERT_TRUE(update(cluster, moved, {.partition = "on"}));
    EXPECT_EQ(take_grant(cluster, moved), expected);
    ++compared;
  }
  EXPECT_GT(compared, 200);
}

TEST(PartitionTerms, AComponentIsSizedForEachOfItsPartitions) {
  ClusterConfig config = two_nodes();
  config.partitions.push_back(
      {.name = "fat", .nodes = {"a"}, .memory = {.default_per_cpu_mb = 900}});
  Simulation cluster(config);
  const JobSpec wide{.partition = "fat,main", .resources = {.cpus_per_task = 8}, .work_dir = "/"};
  const Reply reply = cluster.ask(SubmitHetJob{{{"key", wide}, {"key", {.work_dir = "/"}}}});
  ASSERT_TRUE(std::holds_alternative<Submitted>(reply));
  EXPECT_EQ(cluster.job(std::get<Submitted>(reply).job).state, JobState::kRunning);
}

TEST(PartitionTerms, ARetryAsksForNoMoreMemoryThanThePartitionAdmits) {
  ClusterConfig config = two_nodes();
  config.memory.max_per_node_mb = 1000;
  Simulation cluster(config);
  const JobId id =
      cluster.submit_spec({.resources = {.min_nodes = 2, .tasks = 12, .memory_per_cpu_mb = 50},
                           .memory_retry = {400, 1}});
  cluster.ask(CreateStep{.job = id, .resources = {.required_nodes = {"b"}}});
  cluster.report(
      "b", StepEnded{{id, 0}, 0, 0, {.state = JobState::kOutOfMemory, .cause = Cause::kJobLimit}});
  while (!cluster.stored.contains({id, 1}) && !cluster.running.empty())
    cluster.end(*cluster.running.begin(), JobState::kFailed);
  cluster.pass(10);
  EXPECT_EQ(cluster.job(id).state, JobState::kRunning);
  EXPECT_EQ(cluster.job(id).spec->resources.memory_per_cpu_mb, 166U);
}

TEST(PartitionTerms, MaxMemPerNodeHoldsWhereTheCpusOfANodeAreKnown) {
  ClusterConfig config = two_nodes();
  config.memory.max_per_node_mb = 500;
  Simulation cluster(config);
  EXPECT_EQ(cluster.submit({.min_nodes = 1, .max_nodes = 1, .tasks = 6, .memory_per_cpu_mb = 100}),
            0U);
  EXPECT_EQ(cluster.submit({.memory_per_cpu_mb = 200, .exclusive = true}), 0U);
  const JobId id = cluster.submit({.memory_per_cpu_mb = 100, .exclusive = true});
  EXPECT_EQ(cluster.job(id).run->allocation.node_list, "a");
}

// job_submit.lua sees only the figures themselves, so these marks must not undo what it has set.
TEST(PartitionTerms, ASubmitterCannotMarkFiguresAsDefaults) {
  Simulation cluster;
  JobSpec spec{.resources = {.memory_per_node_mb = 100}, .time_limit_minutes = 5};
  spec.resources.before_adjustment = {.memory_per_node_mb = 900};
  spec.takes_partition_time = true;
  const Job& job = cluster.job(cluster.submit_spec(spec));
  EXPECT_EQ(total_memory_mb(shares_of(job)), 100U);
  EXPECT_EQ(time_limit_of(job), 5U);
}

TEST(PartitionTerms, ATimeLimitThatWasSetLaterOutlastsAMove) {
  ClusterConfig config = two_nodes();
  config.partitions.push_back({.name = "off", .nodes = {"a"}});
  config.partitions.back().state = PartitionState::kDown;
  Simulation cluster(config);
  const JobId job = cluster.submit_spec({.partition = "off"});
  ASSERT_TRUE(update(cluster, job, {.time_limit_minutes = 7}));
  ASSERT_TRUE(update(cluster, job, {.partition = "main"}));
  EXPECT_EQ(cluster.job(job).state, JobState::kRunning);
  EXPECT_EQ(time_limit_of(cluster.job(job)), 7U);
}

}  // namespace
}  // namespace bulkhead::control
