// The readers of traces.
#include "tools/sim/trace.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>

#include "scratch_directory.h"
#include "tools/sim/trace_lines.h"

namespace bulkhead::tools {
namespace {

constexpr const char* kRest = " -1 -1 -1 -1 -1 -1";

Result<Trace> swf(std::string_view text) { return read_swf(ScratchDirectory().write("t", text)); }

Result<Trace> sacct(std::string_view text) {
  return read_sacct(ScratchDirectory().write("t", text));
}

// From the file's name on.
std::string error_of(const Result<Trace>& trace) {
  const std::string message = trace ? "/t: no error" : trace.error().message;
  return message.substr(message.find("/t:") + 1);
}

TEST(Swf, TakesRequestsBeforeAllocationsAndCutsRunsToLimits) {
  const auto trace =
      swf(format("; MaxNodes: 4\n; MaxProcs: 16 (8 8)\n"
                 "1 5 0 100 2 -1 -1 3 60 -1 1 7{0}\n"
                 "2 9 0 30.0 2 1.5 -1 -1 -1 -1 1 8{0} ; a remark\n"
                 "3 9 0 0 2 -1 -1 2 60 -1 1 7{0}\n"
                 "4 9 0 10 -1 -1 -1 -1 60 -1 1 7{0}",
                 kRest));
  ASSERT_TRUE(trace) << trace.error().message;
  EXPECT_EQ(trace->cpus, 16U);
  EXPECT_EQ(trace->left_out, 2U);
  ASSERT_EQ(trace->jobs.size(), 2U);
  EXPECT_EQ(trace->jobs[0].cpus, 3U);
  EXPECT_EQ(trace->jobs[0].run_seconds, 60);
  EXPECT_EQ(trace->jobs[1].cpus, 2U);
  EXPECT_EQ(trace->jobs[1].limit_seconds, 30);
  EXPECT_EQ(trace->origins.at(trace->jobs[1].origin).user, "user8");
  EXPECT_EQ(swf("; MaxProcs: -1\n; MaxNodes: 4")->cpus, 4U);
}

TEST(Swf, ErrorsNameTheLineWhateverEndsIt) {
  for (const char* end : {"\n", "\r\n", "\r"}) {
    EXPECT_EQ(
        error_of(swf(format("\xEF\xBB\xBF; x{0}{0}1 0 0 ten 1 1 1 1 1 1 1 1{1}", end, kRest))),
        "t:3: field 4 must be a number of up to 15 digits, not 'ten'");
  }
  EXPECT_EQ(error_of(swf("1 2 3")),
            "t:1: a job has 18 fields in the Standard Workload Format, and this line has 3");
  EXPECT_EQ(error_of(swf(format("1 0 0 nan 1 1 1 1 1 1 1 1{}", kRest))),
            "t:1: field 4 must be a number of up to 15 digits, not 'nan'");
  EXPECT_EQ(error_of(swf(format("1 -1 0 5 1 1 1 1 5 1 1 1{}", kRest))),
            "t:1: the submit time must be from 0 to 10000000000 seconds");
  EXPECT_EQ(error_of(swf(std::string(kLongestTraceLine + 1, '1'))),
            "t:1: a line may have up to 1048576 bytes");
  EXPECT_EQ(error_of(swf(std::string("\xFF\xFE;\0", 4))),
            "t:1: this is not text in UTF-8 or ASCII, plain or gzip");
}

TEST(SacctTrace, ReadsJobsAndPassesOverStepsAndUnfinishedJobs) {
  const auto trace = sacct(
      "JobID|JobName|User|Partition|Submit|Eligible|Start|End|Elapsed|Timelimit|NCPUS|NNodes|"
      "ReqTRES|\n"
      "1|a|b|ann|gpu|100|160|200|90000|1-00:00:05|2-00:00:00|8|2|"
      "cpu=8,gres/gpu:a100=4,gres/gpu=4,license/x=3,mem=1.50G|\n"
      "1.batch|batch|||200|200|200|90000|1-00:00:05||4|1||\n"
      "2|x|bob|main|300|Unknown|400|430|00:30|UNLIMITED|1K|1||\n"
      "3|x|bob|main|300|300|400|Unknown|00:10:00|01:00:00|1|1||\n"
      "4|x|bob|main|300|300|None|350|00:00:00|01:00:00|1|1||\n");
  ASSERT_TRUE(trace) << trace.error().message;
  ASSERT_EQ(trace->jobs.size(), 2U);
  EXPECT_EQ(trace->left_out, 2U);
  EXPECT_EQ(trace->cpus, 1032U);
  EXPECT_EQ(trace->jobs[0].submit_time, 160);
  EXPECT_EQ(trace->jobs[0].run_seconds, 86405);
  EXPECT_EQ(trace->jobs[0].limit_seconds, 172800);
  EXPECT_EQ(trace->jobs[1].submit_time, 300);
  EXPECT_EQ(trace->jobs[1].limit_seconds, kUnlimited);
  const JobSpec& first = trace->origins.at(trace->jobs[0].origin);
  EXPECT_EQ(first.user, "ann");
  EXPECT_EQ(first.partition, "gpu");
  EXPECT_EQ(first.resources.memory_per_node_mb, 768U);
  EXPECT_EQ(first.resources.gres, (std::vector<Counted>{{"gpu", "a100", 2}}));
  EXPECT_EQ(first.resources.licenses, (std::vector<Counted>{{"x", "", 3}}));
}

TEST(SacctTrace, ReadsATableAsASpreadsheetSavesIt) {
  for (const char separator : {'|', ',', ';', '\t'}) {
    for (const char* header : {"Account/Submit/Elapsed/NCPUS/ReqTRES/JobName/QOS\r\n",
                               "\"Account\"/Submit/Elapsed/NCPUS/ReqTRES/JobName/QOS\r\n"}) {
      const bool quotes = separator != '|' || header[0] == '"';
      std::string text =
          format("{}//////\r\n/100/60/4/{}/{}/\r\n", header,
                 quotes ? "\"cpu=4,mem=2G\"" : "cpu=4,mem=2G", quotes ? "\"a/\"\"b\"" : "\"a/b");
      std::replace(text.begin(), text.end(), '/', separator);
      const auto trace = sacct(text);
      ASSERT_TRUE(trace && trace->jobs.size() == 1) << text << error_of(trace);
      EXPECT_TRUE(trace->jobs[0].submit_time == 100 && trace->jobs[0].cpus == 4 &&
                  trace->left_out == 0);
      EXPECT_EQ(trace->origins.at(0).resources.memory_per_node_mb, 2048U);
    }
  }
  EXPECT_TRUE(error_of(sacct("JobName,ReqTRES,Submit,Elapsed,NCPUS\na,cpu=4,mem=2G,1,2,3"))
                  .starts_with("t:2: the header has 5 fields, and this line has 6; put a field"));
  EXPECT_TRUE(error_of(sacct("JobID;User;Submit;Elapsed;NCPUS\n5;;1;2;3"))
                  .starts_with("t:2: job 5 has no User"));
  EXPECT_TRUE(
      error_of(sacct("Submit  Elapsed  NCPUS")).starts_with("t:1: expected sacct's header"));
}

TEST(SacctTrace, ErrorsNameTheLineAndTheField) {
  EXPECT_TRUE(
      error_of(sacct("JobID|Elapsed|NCPUS")).starts_with("t:1: the header has no field Submit"));
  EXPECT_EQ(error_of(sacct("Submit|Elapsed|NCPUS\n1|2")),
            "t:2: the header has 3 fields, and this line has 2");
  EXPECT_EQ(error_of(sacct("Submit|Elapsed|NCPUS\n1|1:2:3:4|1")),
            "t:2: Elapsed must be a duration such as 1-02:03:04, not '1:2:3:4'");
  EXPECT_TRUE(error_of(sacct("Submit|Elapsed|NCPUS\nnow|5|1")).starts_with("t:2: Submit must be"));
}

TEST(Traces, AnyFieldsGiveAnErrorOrJobsWithinTheLimits) {
  const auto field = rc::gen::weightedOneOf<std::string>(
      {{12, rc::gen::element<std::string>("1", "60", "7", "0")},
       {3,
        rc::gen::element<std::string>("-1", "1e15", "1e99", "4294967295", "1-", ":", "9K", "mem=.",
                                      "mem=1.5G", "gres/=", "2026-02-30T00:00:00", "1:1")},
       {1, rc::gen::arbitrary<std::string>()}});
  EXPECT_TRUE(rc::check([&] {
    const bool is_swf = *rc::gen::arbitrary<bool>();
    std::string text = is_swf ? "" : "Submit|Start|Elapsed|Timelimit|NCPUS|NNodes|ReqTRES|\n";
    for (int i = 0; i < (is_swf ? 18 : 7); ++i) text += *field + (is_swf ? " " : "|");
    const auto trace = is_swf ? swf(text) : sacct(text);
    if (!trace) RC_SUCCEED_IF(error_of(trace).starts_with("t:"));
    for (const TraceJob& job : trace.value().jobs) {
      RC_ASSERT(job.cpus > 0U && job.origin < trace->origins.size());
      RC_ASSERT(job.submit_time >= 0 && job.submit_time <= kLatestTraceTime);
      RC_ASSERT(job.run_seconds > 0 && job.run_seconds <= job.limit_seconds);
      RC_ASSERT(job.run_seconds <= kLongestTraceJob);
    }
  }));
}

}  // namespace
}  // namespace bulkhead::tools
