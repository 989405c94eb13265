#include "node/ledger/ledger.h"

#include <gtest/gtest.h>

#include "node/ledger/ledger_text.h"

namespace bulkhead::node {
namespace {

constexpr int64_t kMb = 1 << 20;

class LedgerTest : public testing::Test {
 protected:
  LedgerTest() { pass(1); }

  void start(const std::string& id) { ledger.job_started(id, {"", "", now}); }
  void end(const std::string& id) { ledger.job_ended(id, now); }
  void pass(int seconds, int64_t megabytes_a_second = 0) {
    while (seconds-- > 0) {
      slab += megabytes_a_second * kMb;
      host_us += 100'000;
      jobs_us += 1000 * jobs_percent;
      ledger.observe({.time = ++now,
                      .unreclaimable = slab,
                      .host_system_us = host_us,
                      .jobs_system_us = jobs_us},
                     [&] {
                       return CacheSizes{{"driver", slab}};
                     });
    }
  }

  Ledger ledger{.least_loss = 16 * kMb};
  int64_t now = 100;
  int64_t slab = 50 * kMb;
  int64_t jobs_percent = 100;
  int64_t host_us = 0;
  int64_t jobs_us = 0;
};

TEST_F(LedgerTest, WhatIsFreedAfterAJobWasOnlyLazy) {
  start("1");
  pass(2, 50);
  end("1");
  pass(3);
  EXPECT_EQ(ledger.summarise().lazy, 100 * kMb);
  pass(2, -50);
  pass(30);
  EXPECT_EQ(ledger.summarise().lost + ledger.summarise().lazy, 0);
  EXPECT_TRUE(ledger.jobs.empty());
}

TEST_F(LedgerTest, GrowthWithNoJobIsTheSystems) {
  pass(2, 50);
  pass(30);
  EXPECT_EQ(ledger.summarise().lost, 0);
}

TEST_F(LedgerTest, AJobAloneIsCertainAlsoAfterARestart) {
  start("1");
  pass(2, 50);
  end("1");
  pass(11);
  EXPECT_EQ(describe_loss(restore_ledger(save_ledger(ledger))->summarise()),
            "100 MB of kernel memory lost (driver; job 1, certain)");
  EXPECT_FALSE(restore_ledger("{\"episodes\": 3"));
}

TEST_F(LedgerTest, AJobBesideOtherProgramsIsNotCertain) {
  for (const auto& [percent, confidence] : {std::pair(50, "likely"), std::pair(1, "possible")}) {
    jobs_percent = percent;
    start("1");
    pass(2, 50);
    end("1");
    pass(11);
    EXPECT_EQ(restore_ledger(save_ledger(ledger))->summarise().suspects.at(0).confidence,
              confidence);
    pass(2, -50);
  }
}

TEST_F(LedgerTest, AmongOverlappingJobsTheOneThatSawItAllIsLikely) {
  start("before");
  pass(5);
  start("guilty");
  start("beside");
  pass(2, 20);
  end("before");
  end("beside");
  pass(1, 20);
  start("after");
  pass(2, 20);
  end("guilty");
  pass(11);
  const LedgerSummary summary = ledger.summarise();
  EXPECT_EQ(summary.lost, 100 * kMb);
  EXPECT_EQ(summary.suspects.at(0).job + " " + summary.suspects.at(0).confidence, "guilty likely");
  EXPECT_EQ(summary.suspects.at(1).confidence, "possible");
}

TEST_F(LedgerTest, StaysBoundedThroughASlowLeak) {
  for (int job = 0; job < 600; ++job) {
    start(std::to_string(job));
    pass(2, 1);
    end(std::to_string(job));
  }
  pass(11);
  EXPECT_EQ(ledger.summarise().lost, 1200 * kMb);
  EXPECT_LE(ledger.episodes.size(), 128U);
  EXPECT_LE(ledger.history.size(), 512U);
}

}  // namespace
}  // namespace bulkhead::node
