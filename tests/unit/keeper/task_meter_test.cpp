#include "node/keeper/task_meter.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace bulkhead::node {
namespace {

// The second task is this process. Its child has the id that the first task had.
TEST(TaskMeter, AProcessWithTheIdOfAnEndedTaskCountsForItsParent) {
  const pid_t child = fork();
  if (child == 0) _exit(pause());
  TaskMeter meter;
  ASSERT_TRUE(meter.open(2));
  meter.slots()[0].pid = child;
  meter.slots()[0].note_exit({.ru_utime = {7, 0}});
  meter.slots()[1].pid = getpid();
  const std::vector<TaskUse> uses = meter.sample({getpid(), child});
  const Step step{.shares = {{.node = "n1", .tasks = 2}}};
  const std::vector<StepProcess> listed = meter.identify({getpid(), child}, 0, step, "n1");
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);

  EXPECT_EQ(uses[0].cpu_us, 7'000'000U);
  EXPECT_EQ(uses[0].memory_bytes, 0U);
  EXPECT_GT(uses[1].memory_bytes, 0U);
  EXPECT_EQ(listed[0].task, 1U);
  EXPECT_FALSE(listed[1].task);
}

}  // namespace
}  // namespace bulkhead::node
