// Cgroups whose files stay open, as plain files.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "node/contain/cgroup_readings.h"
#include "scratch_directory.h"

namespace bulkhead::node {
namespace {

class HeldCgroup : public testing::Test {
 protected:
  HeldCgroup() {
    EXPECT_TRUE(make_directories(files_.path("jobs/1.0/batch"), 0700));
    for (const char* name : {"cgroup.procs", "memory.stat"})
      files_.write(format("jobs/{}", name), "");
    files_.write("jobs/1.0/memory.usage_in_bytes", "100");
    files_.write("jobs/1.0/batch/memory.usage_in_bytes", "7");
    jobs_ = Cgroup::from_paths({files_.path("jobs")});
    job_ = jobs_.child("1.0");
    job_.hold_open();
  }

  ScratchDirectory files_;
  Cgroup jobs_;
  Cgroup job_;
};

TEST_F(HeldCgroup, OpensAFileOnceAndReadsItAfreshUnderANewName) {
  EXPECT_EQ(memory_usage(job_), 100U);
  Cgroup next = jobs_.child("2.0");
  ASSERT_TRUE(job_.rename_to(next));
  const std::string path = files_.path("jobs/2.0/memory.usage_in_bytes");
  ASSERT_TRUE(write_kernel_file(path, "200"));
  ASSERT_EQ(unlink(path.c_str()), 0);
  EXPECT_EQ(memory_usage(next), 200U);
}

TEST_F(HeldCgroup, GivesItsRelativesNoneOfItsFiles) {
  EXPECT_EQ(memory_usage(job_), 100U);
  EXPECT_EQ(memory_usage(job_.child("batch")), 7U);
  EXPECT_EQ(memory_usage(job_.parent()), std::nullopt);
}

TEST_F(HeldCgroup, IsReadByPathInAChildThatHasReusedTheDescriptors) {
  EXPECT_EQ(memory_usage(job_), 100U);
  const pid_t pid = fork();
  if (pid == 0) {
    close_all_except({});
    for (int i = 0; i < 32; ++i) open("/dev/null", O_RDONLY);
    _exit(memory_usage(job_) == 100U ? 0 : 1);
  }
  int status = 1;
  waitpid(pid, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace bulkhead::node
