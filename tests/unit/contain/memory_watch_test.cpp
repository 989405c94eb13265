#include "node/contain/memory_watch.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/units.h"
#include "scratch_directory.h"

namespace bulkhead::node {
namespace {

using Manager = MemoryWatch::Manager;

constexpr uint64_t kJobLimit = 256 * kMebibyte;
constexpr uint64_t kStepLimit = 64 * kMebibyte;

// A job with two steps, in cgroups of v2 that are plain files.
class SharedWatch : public testing::TestWithParam<Manager> {
 protected:
  void start(GuardPolicy policy, std::optional<uint64_t> step_limit) {
    watch_.emplace(
        policy, GetParam(),
        MemoryWatch::Hooks{.node_is_full = [this](const MemoryReading&) { return node_is_full_; },
                           .evict_larger_job = [](uint64_t) { return true; },
                           .warn = [this](const std::string& text, bool) { warnings_ += text; }});
    const Cgroup job = make("job", kJobLimit);
    watch_->attach(job, OomCounter(job));
    watch_->set_budget({.job_limit = kJobLimit});
    const Cgroup first = make("job/0", step_limit);
    watch_->add_step(0, first, step_limit, OomCounter(first), [this] { return pids_; });
    watch_->add_step(1, make("job/1", {}), {}, {}, [] { return std::vector<pid_t>(); });
  }

  Cgroup make(const std::string& name, std::optional<uint64_t> limit) {
    EXPECT_TRUE(make_directories(files_.path(name), 0700));
    files_.write(name + "/cgroup.procs", "");
    files_.write(name + "/cgroup.controllers", "memory");
    files_.write(name + "/memory.max", limit ? std::to_string(*limit) : "max");
    hold(name, kMebibyte);
    count(name, 0, 0);
    return Cgroup::from_paths({files_.path(name)});
  }

  void hold(const std::string& name, uint64_t bytes) {
    files_.write(name + "/memory.current", std::to_string(bytes));
    files_.write(name + "/memory.stat", format("anon {}\npgmajfault {}\n", bytes, faults_));
  }

  void count(const std::string& name, int hits, int kills) {
    files_.write(name + "/memory.events.local", format("oom {}\n", hits));
    files_.write(name + "/memory.events", format("oom {}\noom_kill {}\n", hits, kills));
  }

  // With no patience, the guard wants a kill at its second sample.
  void thrash(uint64_t bytes) {
    while (!watch_->is_stalled()) {
      faults_ += 100'000;
      hold("job", bytes);
      watch_->guard(watch_->read().value_or(MemorySnapshot()).job);
    }
    while (watch_->is_stalled()) {
      PollSet set;
      watch_->watch(set);
      set.wait();
    }
  }

  pid_t start_process() {
    const pid_t pid = fork();
    if (pid == 0) _exit(pause());
    return pids_.emplace_back(pid);
  }

  void TearDown() override {
    for (const pid_t pid : pids_) kill(pid, SIGKILL);
    while (wait(nullptr) > 0) {
    }
  }

  Cause cause_of(uint32_t step) {
    return watch_->close_step(step, 0, false).verdict.value_or(MemoryVerdict()).cause;
  }

  ScratchDirectory files_;
  std::optional<MemoryWatch> watch_;
  std::vector<pid_t> pids_;
  uint64_t faults_ = 0;
  bool node_is_full_ = false;
  std::string warnings_;
};

INSTANTIATE_TEST_SUITE_P(, SharedWatch, testing::Values(Manager::kKeeper, Manager::kSlurm));

TEST_P(SharedWatch, AStepKilledAtItsLimitHasNeededThatMuch) {
  start({}, kStepLimit);
  count("job/0", 1, 1);
  const StepMemory closed = watch_->close_step(0, 0, false);
  EXPECT_EQ(closed.verdict.value_or(MemoryVerdict()).cause, Cause::kStepLimit);
  EXPECT_EQ(closed.meter.most_need(), kStepLimit);
  EXPECT_EQ(cause_of(1), Cause::kNone);
}

TEST_P(SharedWatch, AStepsLimitAsHighAsTheJobsCountsAsTheJobs) {
  start({}, kJobLimit);
  count("job/0", 1, 1);
  EXPECT_EQ(cause_of(0), Cause::kJobLimit);
}

TEST_P(SharedWatch, AKillAtNoLimitIsTheNodesAndItsGuessStaysOutOfTheMeter) {
  start({}, kStepLimit);
  files_.write("job/memory.peak", std::to_string(100 * kMebibyte));
  count("job/1", 0, 1);
  ASSERT_TRUE(watch_->read());
  EXPECT_EQ(watch_->any_verdict().value_or(MemoryVerdict()).cause, Cause::kNodeMemory);
  EXPECT_EQ(watch_->meter().most_need(), kMebibyte);
}

TEST_P(SharedWatch, EachStepHasTheVerdictOnItsOwnKill) {
  start({}, kStepLimit);
  count("job/0", 1, 1);
  watch_->read();
  count("job", 1, 1);
  count("job/1", 0, 1);
  watch_->read();
  EXPECT_EQ(watch_->meter().most_need(), kJobLimit);
  EXPECT_EQ(cause_of(0), Cause::kStepLimit);
  EXPECT_EQ(cause_of(1), Cause::kJobLimit);
}

TEST_P(SharedWatch, TheGuardKillsInTheStepThatIsFull) {
  start({.seconds = 0}, kStepLimit);
  const pid_t pid = start_process();
  hold("job/0", kStepLimit);
  files_.write("job/memory.pressure", "some avg10=9.00 total=12\nfull avg10=7.50 total=5\n");
  thrash(kStepLimit);
  siginfo_t ended{};
  waitid(P_PID, pid, &ended, WEXITED | WNOWAIT);
  EXPECT_EQ(ended.si_status, SIGKILL);
  const MemoryVerdict verdict = watch_->any_verdict().value_or(MemoryVerdict());
  EXPECT_EQ(verdict.cause, Cause::kStepLimit);
  EXPECT_NE(verdict.explanation.find("7% memory pressure"), std::string::npos);
}

TEST_P(SharedWatch, OnAFullNodeALargerJobGivesWay) {
  start({.seconds = 0}, kStepLimit);
  start_process();
  node_is_full_ = true;
  thrash(kStepLimit);
  EXPECT_FALSE(watch_->any_verdict());
}

TEST_P(SharedWatch, AGuardThatOnlyWarnsDoesNotBlameTheJobForAFullNode) {
  start({.kills = false, .seconds = 0}, kStepLimit);
  node_is_full_ = true;
  thrash(kStepLimit);
  EXPECT_TRUE(warnings_.ends_with("killed the node's largest job if this site let it."));
}

TEST_P(SharedWatch, PollingKillsOverALimitOnly) {
  start({}, kStepLimit);
  start_process();
  watch_->enforce(kJobLimit, {{0, kStepLimit}});
  EXPECT_FALSE(watch_->any_verdict());
  watch_->enforce(kJobLimit, {{0, kStepLimit + 1}});
  EXPECT_EQ(cause_of(0), Cause::kStepLimit);
}

TEST_P(SharedWatch, ReadsTheFilesOfV2) {
  const Cgroup job = make("job", kJobLimit);
  files_.write("job/cpu.stat", "usage_usec 1000\nuser_usec 30\nsystem_usec 10\n");
  files_.write("job/memory.pressure", "some avg10=9.00 total=12\nfull avg10=7.50 total=5\n");
  files_.write("job/memory.high", std::to_string(kStepLimit));
  EXPECT_EQ(read_cpu_time(job).value_or(CpuTime()).user_us, 750U);
  EXPECT_EQ(read_cpu_time(job, 1000).value_or(CpuTime()).system_us, 250U);
  EXPECT_FALSE(read_cpu_time(job, 1001));
  EXPECT_EQ(memory_wait_us(job), 12U);
  EXPECT_EQ(squeezing_limit(job), kStepLimit);
}

}  // namespace
}  // namespace bulkhead::node
