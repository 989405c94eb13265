#include "control/controller/spec_pool.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <map>

namespace bulkhead::control {
namespace {

Job job_named(JobId id, const std::string& name) {
  return {.id = id,
          .spec = std::make_shared<const JobSpec>(JobSpec{.name = name, .work_dir = "/w/" + name})};
}

RC_GTEST_PROP(SpecPoolTest, GivesEachJobItsOwnTextsBack, ()) {
  const auto names = rc::gen::element<std::string>("", "a", "ab", "b", std::string(300, 'c'));
  SpecPool pool;
  std::map<JobId, std::pair<Job, std::string>> packed;
  for (int turn = 0; turn < 60; ++turn) {
    const JobId id = *rc::gen::inRange<JobId>(1, 12);
    if (auto entry = packed.extract(id)) {
      auto& [job, name] = entry.mapped();
      pool.unpack(job);
      RC_ASSERT(*job.spec == *job_named(id, name).spec);
    } else {
      const std::string name = *names;
      pool.pack((packed[id] = {job_named(id, name), name}).first);
    }
    for (const auto& [other, entry] : packed) {
      RC_ASSERT(pool.name_of(entry.first) == entry.second);
      RC_ASSERT(*pool.whole(entry.first).spec == *job_named(other, entry.second).spec);
    }
  }
  for (auto& [id, entry] : packed) pool.unpack(entry.first);
  RC_ASSERT(pool.memory_bytes() == 0U);
}

TEST(SpecPoolTest, KeepsTheTextsOfARunOfJobsOnce) {
  SpecPool pool;
  std::vector<Job> jobs{job_named(1, "first")};
  for (JobId id = 2; id <= 1000; ++id) jobs.push_back(job_named(id, std::string(1000, 'x')));
  for (Job& job : jobs) pool.pack(job);
  EXPECT_LT(pool.memory_bytes(), 50'000U);
}

}  // namespace
}  // namespace bulkhead::control
