#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/files.h"
#include "scratch_directory.h"
#include "slurm_plugin/health_check.h"
#include "slurm_plugin/record.h"
#include "slurm_plugin/settings.h"
#include "slurm_plugin/slurm_cgroups.h"

namespace bulkhead::slurm_plugin {
namespace {

std::string shown_node(const std::string& state, const std::string& reason) {
  return format("NodeName=n1 Arch=x86_64\n   State={} ThreadsPerCore=1\n{}", state,
                reason.empty() ? "" : format("   Reason={} [root@2026-03-01T14:05:00]\n", reason));
}

TEST(Health, TouchesOnlyANodeInServiceOrOneThatItDrained) {
  using enum HealthAction;
  const std::string own = drain_reason_for("a leak [big]");
  EXPECT_EQ(decide_health(shown_node("IDLE", ""), ""), kNothing);
  EXPECT_EQ(decide_health(shown_node("MIXED", ""), "a leak"), kDrain);
  EXPECT_EQ(decide_health(shown_node("IDLE+DRAIN", own), "a leak [big]"), kNothing);
  EXPECT_EQ(decide_health(shown_node("IDLE+DRAIN", own), "another"), kDrain);
  EXPECT_EQ(decide_health(shown_node("MIXED+DRAIN", own), ""), kResume);
  for (const char* problem : {"", "a leak"}) {
    for (const std::string& reason :
         {std::string("bad fan"), own + ", and a bad fan", "see " + own})
      EXPECT_EQ(decide_health(shown_node("IDLE+DRAIN", reason), problem), kNothing) << reason;
    EXPECT_EQ(decide_health(shown_node("DOWN+DRAIN", own), problem), kNothing);
    EXPECT_EQ(decide_health("", problem), kNothing);
  }
}

TEST(SlurmCgroups, OnlyTheJobsOwnAreTakenForIts) {
  EXPECT_EQ(job_part_of("/slurm/uid_5/job_12/step_0/task_1", 12), "/slurm/uid_5/job_12");
  EXPECT_EQ(job_part_of("/slurm/uid_5/job_12", 12), "/slurm/uid_5/job_12");
  EXPECT_EQ(job_part_of("/a/slurmstepd.scope/s5K1KKYAYG5D00/step_batch/slurm", 12),
            "/a/slurmstepd.scope/s5K1KKYAYG5D00");
  EXPECT_EQ(job_part_of("/a/slurmstepd.scope/job_123/step_0/user", 12), "");
  EXPECT_EQ(job_part_of("/system.slice/slurmd.service", 12), "");
}

TEST(PluginSettings, WarnModeWinsAndAFaultyWordIsNamed) {
  const std::vector<std::string> words = {"mode=warn", "guard=kill", "on_fault=fail"};
  const auto warning = PluginSettings::parse(words);
  ASSERT_TRUE(warning);
  EXPECT_TRUE(warning->guard_watches);
  EXPECT_FALSE(warning->acts || warning->guard_kills || fails_on_fault(words));
  EXPECT_EQ(PluginSettings::parse({"timeout=0"}).error().message,
            "'timeout=0': expected a whole number from 1 to 3600");
  for (const char* word : {"warn", "mode=", "records=here", "guard=maybe"})
    EXPECT_FALSE(PluginSettings::parse({word})) << word;
}

RC_GTEST_PROP(PluginSettings, AnyValueIsTakenOrRefusedOnOneLine, (const std::string& value)) {
  const std::string key = *rc::gen::element<std::string>("mode", "guard", "timeout", "run", "");
  const auto settings = PluginSettings::parse({key + "=" + value});
  RC_ASSERT((settings || settings.error().message.find('\n') == std::string::npos));
}

TEST(PluginRecords, AreFoundByJobOrTaskUntilTheyAreOld) {
  const ScratchDirectory scratch;
  const PluginSettings settings{.records = scratch.path("records")};
  PluginRecord record{.job = 1001, .array_task = "999_2", .name = "a\nb\xff", .uid = getuid()};
  record.cache_bytes = 7;
  for (const char* node : {"n2", "n1"}) {
    record.node = node;
    ASSERT_TRUE(save_record(settings, record));
  }
  const auto found = find_records(settings.records, "999_2").value();
  ASSERT_EQ(found.size(), 2U);
  EXPECT_EQ(found[0].node, "n1");
  EXPECT_EQ(found[0].cache_bytes, 7U);
  EXPECT_EQ(found[0].max_rss_bytes, std::nullopt);
  EXPECT_TRUE(describe_record(found[0]).starts_with("Job 999_2 (a?b"));
  EXPECT_TRUE(find_records(settings.records, "100")->empty());
  EXPECT_FALSE(find_records(settings.records, "1_../x"));

  const timeval long_ago[2] = {};
  ASSERT_EQ(utimes((settings.records + "/jobs-1").c_str(), long_ago), 0);
  ASSERT_TRUE(save_record(settings, {.job = 5000, .uid = getuid(), .node = "n1"}));
  EXPECT_TRUE(find_records(settings.records, "1001")->empty());
}

}  // namespace
}  // namespace bulkhead::slurm_plugin
