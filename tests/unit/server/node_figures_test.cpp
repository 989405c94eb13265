#include <gtest/gtest.h>

#include "control/server/inquiries.h"
#include "control/server/samples.h"

namespace bulkhead::control {
namespace {

using std::chrono::seconds;

const Instant kStart = Instant() + std::chrono::hours(1);

// Of job 1, as a listing gets it.
Boxed<UseSample> listed(Samples& samples, Instant now, Changes changes = {}) {
  JobPage page;
  page.jobs.push_back({{.id = 1}});
  page.jobs.back().sample.emplace();
  page.jobs.push_back({{.id = 1}});
  Batch batch{std::move(changes), {SendReply{{}, page}}};
  samples.go_over(batch, now);
  const auto& filled = std::get<JobPage>(std::get<SendReply>(batch.effects[0]).reply);
  EXPECT_FALSE(filled.jobs[1].sample) << "none was asked for";
  return filled.jobs[0].sample;
}

TEST(Samples, CountEachNodeOnceForAsLongAsItSpeaks) {
  Samples samples;
  EXPECT_FALSE(listed(samples, kStart));
  samples.take("a", {.job = 1, .use = {.cpu_permille = 1}}, kStart);
  samples.take("b", {.job = 1, .use = {.cpu_permille = 20}}, kStart);
  samples.take("b", {.job = 1, .use = {.cpu_permille = 300}}, kStart + seconds(20));
  samples.take("c", {.job = 1, .attempt = 1, .use = {.cpu_permille = 4000}}, kStart);
  EXPECT_EQ(listed(samples, kStart + seconds(20))->use.cpu_permille, 301U);
  EXPECT_EQ(listed(samples, kStart + seconds(40))->use.cpu_permille, 300U);
  EXPECT_FALSE(listed(samples, kStart + seconds(60)));
}

TEST(Samples, GoWithTheirJob) {
  Samples samples;
  samples.take("a", {.job = 1}, kStart);
  EXPECT_TRUE(listed(samples, kStart, {.jobs = {{.id = 1}}}));
  EXPECT_FALSE(listed(samples, kStart, {.jobs = {{.id = 1, .end_time = 5}}}));
}

TEST(Inquiries, EndOnceWhenEachAgentHasAnsweredOrGone) {
  EventLoop loop;
  Inquiries inquiries(loop);
  int answers = 0;
  int ends = 0;
  NodeAnswer answer{
      inquiries.open({{1, 2}, [&](NodeAnswer&) { ++answers; }, [&] { ++ends; }}).value()};
  for (const ConnectionId from : {1, 1, 3}) inquiries.take(from, answer);
  inquiries.lose(1);
  EXPECT_EQ(ends, 0);
  inquiries.lose(2);
  inquiries.take(2, answer);
  EXPECT_EQ(answers, 1);
  EXPECT_EQ(ends, 1);
}

TEST(Inquiries, AreBounded) {
  EventLoop loop;
  Inquiries inquiries(loop);
  const Inquiries::Inquiry unanswered{{1}, nullptr, [] {}};
  int opened = 0;
  while (opened < 1000 && inquiries.open(unanswered)) ++opened;
  EXPECT_EQ(opened, 128);
  inquiries.lose(1);
  EXPECT_TRUE(inquiries.open(unanswered));
}

}  // namespace
}  // namespace bulkhead::control
