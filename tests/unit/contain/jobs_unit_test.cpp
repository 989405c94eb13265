#include "node/contain/node_tree.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "base/files.h"

namespace bulkhead::node {
namespace {

class JobsUnit : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(root_.data()), nullptr); }
  void TearDown() override { EXPECT_TRUE(remove_tree(root_)); }

  // A cgroup of v1, as plain files.
  std::string make(const std::string& name) {
    std::string path = root_ + name;
    EXPECT_TRUE(make_directories(path, 0700));
    EXPECT_TRUE(replace_file(path + "/cgroup.procs", ""));
    return path;
  }

 private:
  std::string root_ = testing::TempDir() + "jobs_unit.XXXXXX";
};

TEST_F(JobsUnit, StandsInForTheAgentsInEachHierarchyOfSystemd) {
  const std::string jobs = make("/memory/bulkhead.slice/bulkhead-jobs.service");
  const std::string unmanaged = make("/cpuset");
  for (const std::string unit : {"bulkhead-agent.service", "bulkhead.service"}) {
    const auto found = cgroup_of_jobs_unit(
        Cgroup::from_paths({make("/memory/bulkhead.slice/" + unit), unmanaged}));
    ASSERT_TRUE(found);
    EXPECT_EQ(found.value_or(Cgroup()).paths(), (std::vector{jobs, unmanaged}));
  }
}

TEST_F(JobsUnit, IsNoWayOutOfAJobOrAnotherUnit) {
  make("/bulkhead.slice/bulkhead-jobs.service");
  for (const char* own : {"/bulkhead.slice/bulkhead-jobs.service/bulkhead-x-n1/jobs/1.0",
                          "/bulkhead.slice/bulkhead-jobs.service", "/bulkhead.slice/other.service",
                          "/system.slice/bulkhead-agent.service"}) {
    EXPECT_FALSE(cgroup_of_jobs_unit(Cgroup::from_paths({make(own)}))) << own;
  }
}

TEST_F(JobsUnit, MustBeRunning) {
  EXPECT_FALSE(cgroup_of_jobs_unit(Cgroup::from_paths({make("/bulkhead.slice/bulkhead.service")})));
}

}  // namespace
}  // namespace bulkhead::node
