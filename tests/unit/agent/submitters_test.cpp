#include "node/agent/submitters.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <vector>

namespace bulkhead::node {
namespace {

TEST(Submitters, AProcessThatStartedAfterTheSubmissionIsNotTheSubmitter) {
  EventLoop loop;
  std::vector<JobId> gone;
  Submitters submitters(loop, [&](const SubmitterGone& report) {
    gone.push_back(report.job);
    loop.stop();
  });
  submitters.watch({.job = 1, .pid = getpid(), .host_uptime = uptime_seconds()});
  submitters.watch({.job = 2, .pid = getpid(), .host_uptime = 1});
  loop.run();
  EXPECT_EQ(gone, std::vector<JobId>{2});
}

}  // namespace
}  // namespace bulkhead::node
