// The controller and the scheduler, driven with virtual nodes and time.
#include "controller/controller.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <map>
#include <set>

#include "controller/state.h"

namespace bulkhead {
namespace {

ClusterConfig two_nodes() {
  ClusterConfig config{.licenses = {{"lic", "", 2}}};
  config.nodes = {{.name = "a", .cpus = 4, .memory_mb = 1000, .gres = {{"gpu", "", 2}}},
                  {.name = "b", .cpus = 8, .memory_mb = 2000}};
  config.partitions = {{.name = "main", .nodes = {"a", "b"}, .is_default = true}};
  return config;
}

// Plays the store and the agents.
class Simulation {
 public:
  Simulation() { restart(); }

  void restart() {
    Snapshot snapshot;
    for (const auto& [attempt, job] : stored) {
      snapshot.highest_job_id = attempt.job;
    }
    snapshot.for_each_live_job = [&](const auto& take) {
      for (const auto& [attempt, job] : stored) {
        if (job.end_time == 0) take(job);
      }
    };
    for (const auto& [name, record] : node_records_) snapshot.nodes.push_back(record);
    controller_.emplace(config_, 0, std::move(snapshot), now_);
    for (const NodeSpec& node : config_.nodes) register_node(node.name);
  }

  void reboot(const std::string& node) {
    ++boots_[node];
    std::erase_if(running, [&](const auto& entry) { return entry.first == node; });
    register_node(node);
  }

  Reply ask(Request request, UserId uid = 1000) {
    Facts facts{.blobs = {{"s", "#!/bin/sh"}, {"e", ""}}};
    for (const auto& [attempt, job] : stored) {
      const bool is_last = !stored.contains({attempt.job, attempt.number + 1});
      if (job.end_time != 0 && is_last) facts.ended.push_back(summarise_ended(job));
    }
    apply(Asked{{.uid = uid}, std::move(request), std::move(facts)});
    return reply_;
  }

  JobId submit(Resources resources, std::string array = "", std::string dependency = "") {
    const JobSpec spec{.resources = std::move(resources), .work_dir = "/"};
    const Reply reply = ask(Submit{"key", spec, std::move(array), std::move(dependency)});
    const auto* submitted = std::get_if<Submitted>(&reply);
    return submitted != nullptr ? submitted->job : 0;
  }

  void end(const std::pair<std::string, AttemptId>& part, JobState state) {
    const auto [node, attempt] = running.extract(part).value();
    apply(Reported{node, connections_[node], AttemptEnded{attempt, now_, {state}}});
  }

  void report(const std::string& node, const StepEnded& step) {
    apply(Reported{node, connections_[node], step});
  }

  void pass(UnixTime seconds) {
    now_ += seconds;
    apply(TimePassed{});
  }

  std::string reason(JobId id) {
    return std::get<JobPage>(ask(ListJobs{{.jobs = {{id}}}})).jobs.at(0).wait_reason;
  }

  const State& state() const { return controller_->state(); }

  std::map<AttemptId, Job> stored;
  std::set<std::pair<std::string, AttemptId>> running;
  std::multiset<std::pair<std::string, AttemptId>> launches;

 private:
  void register_node(const std::string& node) {
    Register report{std::to_string(boots_[node])};
    for (const auto& [where, attempt] : running) {
      if (where == node) report.attempts.push_back(attempt);
    }
    apply(Reported{node, connections_[node] = ++last_connection_, report});
  }

  void apply(Event event) {
    controller_->apply(std::move(event), now_);
    Batch batch = controller_->close_batch(now_, true);
    for (const Job& job : batch.changes.jobs) stored[attempt_of(job)] = job;
    for (const NodeRecord& record : batch.changes.nodes) node_records_[record.name] = record;
    for (const Effect& effect : batch.effects) {
      if (const auto* reply = std::get_if<SendReply>(&effect)) reply_ = reply->reply;
      const auto* launch = std::get_if<SendLaunch>(&effect);
      if (launch == nullptr) continue;
      const std::pair part(launch->to == connections_["a"] ? "a" : "b", attempt_of(launch->job));
      running.insert(part);
      launches.insert(part);
    }
  }

  ClusterConfig config_ = two_nodes();
  std::optional<Controller> controller_;
  UnixTime now_ = 1000;
  std::map<std::string, NodeRecord> node_records_;
  std::map<std::string, int> boots_;
  std::map<std::string, ConnectionId> connections_;
  ConnectionId last_connection_ = 0;
  Reply reply_;
};

uint32_t below(uint32_t bound) { return *rc::gen::resize(100, rc::gen::inRange(0U, bound)); }

// Judged from the stored records, not from the controller's own counts.
void assert_nothing_is_allocated_twice(const Simulation& cluster) {
  std::set<std::pair<std::string, uint32_t>> cpus;
  std::set<uint32_t> gpus;
  std::map<std::string, uint64_t> memory;
  std::map<JobId, uint32_t> tasks;
  uint64_t licenses = 0;
  for (const auto& [attempt, job] : cluster.stored) {
    if (!job.run || job.end_time != 0) continue;
    for (const Counted& license : job.spec->resources.licenses) licenses += license.count;
    if (job.array && job.array->throttle != 0)
      RC_ASSERT(++tasks[job.array->id] <= job.array->throttle);
    RC_ASSERT(total_cpus(job.run->shares) >= least_cpus(job.spec->resources));
    for (const NodeShare& share : job.run->shares) {
      if (share.released) continue;
      for (const uint32_t cpu : share.cpus) RC_ASSERT(cpus.emplace(share.node, cpu).second);
      for (const uint32_t gpu : share.gpus) RC_ASSERT(gpu < 2U && gpus.insert(gpu).second);
      memory[share.node] += share.memory_mb;
    }
  }
  RC_ASSERT(memory["a"] <= 1000U && memory["b"] <= 2000U && licenses <= 2U);
}

// Returns how many jobs or tasks were acknowledged.
uint32_t submit_any(Simulation& cluster, std::vector<JobId>& ids) {
  Resources request{.tasks = below(7), .cpus_per_task = below(3), .exclusive = below(8) == 0};
  (below(2) == 0 ? request.memory_per_node_mb : request.memory_per_cpu_mb) = below(500);
  if (below(4) == 0) request.gres = {{"gpu", "", 1 + below(2)}};
  if (below(4) == 0) request.licenses = {{"lic", "", 1 + below(2)}};
  const char* const kinds[] = {"afterany:", "after:"};
  std::string dependency;
  if (below(8) == 0) dependency = "singleton";
  if (!ids.empty() && below(4) == 0)
    dependency = kinds[below(2)] + std::to_string(ids[below(ids.size())]);
  const bool is_array = below(4) == 0;
  const JobId id = cluster.submit(request, is_array ? "1-4%2" : "", dependency);
  if (id == 0) return 0;
  ids.push_back(id);
  return is_array ? 4 : 1;
}

TEST(Controller, KeepsItsInvariantsThroughRestartsAndReboots) {
  EXPECT_TRUE(rc::check([] {
    Simulation cluster;
    std::vector<JobId> ids;
    uint32_t acknowledged = 0;
    for (int turn = 0; turn < 40; ++turn) {
      const uint32_t action = below(20);
      if (action < 9) {
        acknowledged += submit_any(cluster, ids);
      } else if (action < 15 && !cluster.running.empty()) {
        cluster.end(*std::next(cluster.running.begin(), below(cluster.running.size())),
                    JobState::kCompleted);
      } else if (action < 17 && !ids.empty()) {
        JobSelector selector{ids[below(ids.size())]};
        if (below(2) == 0) selector.tasks = IndexSet::of({2, 3});
        cluster.ask(SignalJobs{{.jobs = {selector}}});
      } else if (action < 19) {
        cluster.restart();
      } else {
        cluster.reboot(below(2) == 0 ? "a" : "b");
      }
      assert_nothing_is_allocated_twice(cluster);
    }
    for (cluster.pass(60); !cluster.running.empty(); cluster.pass(60)) {
      cluster.end(*cluster.running.begin(), JobState::kCompleted);
      assert_nothing_is_allocated_twice(cluster);
    }

    uint32_t recorded = 0;
    for (const auto& [attempt, job] : cluster.stored) {
      RC_ASSERT(is_final(job.state));
      if (attempt.number == 0) recorded += job.array ? job.array->tasks.size() : 1;
    }
    RC_ASSERT(recorded == acknowledged);
    for (const auto& part : cluster.launches) RC_ASSERT(cluster.launches.count(part) == 1U);
    const State& state = cluster.state();
    RC_ASSERT(state.jobs.empty() && state.arrays.empty() && state.dependents.empty() &&
              state.namesakes.empty() && state.running_steps.empty() && state.alarms.empty());
  }));
}

TEST(Controller, AWaitingJobKeepsLaterOnesOffTheNodesThatItNeeds) {
  Simulation cluster;
  cluster.submit({.cpus_per_task = 7});
  const JobId large = cluster.submit({.cpus_per_task = 8});
  const JobId elsewhere = cluster.submit({.cpus_per_task = 4});
  const JobId small = cluster.submit({});
  EXPECT_EQ(cluster.reason(large), "Resources");
  EXPECT_EQ(cluster.stored.at({elsewhere, 0}).state, JobState::kRunning);
  EXPECT_EQ(cluster.stored.at({small, 0}).state, JobState::kPending);
}

TEST(Controller, RequeuesAVictimOfItsNodeThreeTimes) {
  Simulation cluster;
  const JobId id = cluster.submit({});
  for (; !cluster.running.empty(); cluster.pass(60)) cluster.reboot("a");
  EXPECT_EQ(cluster.stored.size(), 4U);
  EXPECT_EQ(cluster.stored.at({id, 3}).state, JobState::kNodeFail);
}

TEST(Controller, AfterOkOnAnArrayRemembersAnEarlyFailureAcrossARestart) {
  Simulation cluster;
  const std::string array = std::to_string(cluster.submit({}, "1-2"));
  const JobId on_success = cluster.submit({}, "", "afterok:" + array);
  const JobId on_failure = cluster.submit({}, "", "afternotok:" + array);
  cluster.end(*cluster.running.begin(), JobState::kFailed);
  cluster.restart();
  cluster.end(*cluster.running.begin(), JobState::kCompleted);
  EXPECT_EQ(cluster.reason(on_success), "DependencyNeverSatisfied");
  EXPECT_EQ(cluster.stored.at({on_failure, 0}).state, JobState::kRunning);
}

TEST(Controller, RetriesWithMoreMemoryAfterAStepsKillOnAnyNode) {
  Simulation cluster;
  const JobSpec spec{.resources = {.min_nodes = 2, .memory_per_node_mb = 600},
                     .work_dir = "/",
                     .memory_retry = {200, 3}};
  const JobId id = std::get<Submitted>(cluster.ask(Submit{"key", spec})).job;
  cluster.ask(CreateStep{.job = id, .resources = {.required_nodes = {"b"}}});
  cluster.report("b",
                 StepEnded{{id, 0}, 0, 0, {.state = JobState::kOutOfMemory, .cause = "job_limit"}});
  while (!cluster.stored.contains({id, 1}) && !cluster.running.empty())
    cluster.end(*cluster.running.begin(), JobState::kFailed);
  EXPECT_EQ(cluster.stored.at({id, 1}).spec->resources.memory_per_node_mb, 1000U);
}

TEST(Controller, AMillionTasksAreOneRecordUntilTheyStart) {
  Simulation cluster;
  cluster.submit({}, "1-1000000");
  EXPECT_EQ(cluster.state().jobs.size(), 12U + 1U);
}

}  // namespace
}  // namespace bulkhead
