#include "tools/import/sacct_records.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "base/text.h"

namespace bulkhead::tools {
namespace {

constexpr const char* kHeader =
    "JobID|JobIDRaw|UID|State|ExitCode|Submit|Start|End|NodeList|NCPUS|AllocTRES|MaxRSS|UserCPU";
constexpr const char* kRow =
    "7_2|9|5|FAILED|1:0|100|110|120|n[1-2]|5|cpu=5,mem=3M,gres/gpu=3|1.50K|01:02.345";

Result<std::vector<SlurmJob>> read_jobs(const std::vector<std::string>& lines) {
  std::vector<SlurmJob> jobs;
  SacctRecords records([](const SlurmJob&) { return Result<>(); },
                       [&](const SlurmJob& job) {
                         jobs.push_back(job);
                         return Result<>();
                       });
  for (const std::string& line : lines) BH_TRY(records.read(line));
  BH_TRY(records.finish());
  return jobs;
}

TEST(SacctRecords, TotalsSurviveBeingSpreadOverNodes) {
  const Job job = read_jobs({kHeader, kRow}).value().at(0).job;
  EXPECT_EQ(display_id(job), "7_2");
  EXPECT_EQ(total_cpus(shares_of(job)), 5U);
  EXPECT_EQ(total_memory_mb(shares_of(job)), 3U);
  EXPECT_EQ(shares_of(job).at(0).gres.at(0).count + shares_of(job).at(1).gres.at(0).count, 3U);
  EXPECT_EQ(job.run->usage.max_rss_bytes, 1536U);
  EXPECT_EQ(job.run->usage.user_cpu_us, 62'345'000U);
  EXPECT_EQ(job.run->usage.system_cpu_us, std::nullopt);
}

RC_GTEST_PROP(SacctRecords, ADamagedCellIsRefusedOrLeavesARecordThatTheStoreCanHold, ()) {
  const std::vector<std::string_view> good = split(kRow, '|');
  std::vector<std::string> cells(good.begin(), good.end());
  cells[*rc::gen::inRange<size_t>(0, cells.size())] = *rc::gen::resize(
      6, rc::gen::container<std::string>(rc::gen::elementOf(std::string("019_[]-:.,=%K+ n"))));
  const auto jobs = read_jobs({kHeader, join(cells, "|")});
  if (!jobs) return;
  const Job& job = jobs->at(0).job;
  RC_ASSERT(job.id != 0U);
  RC_ASSERT(job.end_time >= job.submit_time);
  RC_ASSERT((!job.array || job.array->tasks.well_formed()));
  RC_ASSERT((!job.run || !shares_of(job).empty()));
}

}  // namespace
}  // namespace bulkhead::tools
