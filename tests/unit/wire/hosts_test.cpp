#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "model/job_environment.h"
#include "wire/agent_options.h"
#include "wire/codec.h"
#include "wire/endpoint.h"
#include "wire/wide_launch.h"

namespace bulkhead {
namespace {

TEST(Endpoint, ReadsEachSpellingAndRefusesTheRest) {
  EXPECT_EQ(parse_endpoint("head", 7).value(), (Endpoint{"head", 7}));
  EXPECT_EQ(parse_endpoint("10.0.0.1:80", 7).value(), (Endpoint{"10.0.0.1", 80}));
  EXPECT_EQ(parse_endpoint("fd00::1", 7).value(), (Endpoint{"fd00::1", 7}));
  EXPECT_EQ(parse_endpoint("[fd00::1]:80", 7).value(), (Endpoint{"fd00::1", 80}));
  for (const char* text : {"", ":80", "head:", "head:0", "head:65536", "a b", "[]:80", "["}) {
    EXPECT_FALSE(parse_endpoint(text, 7)) << text;
  }
  EXPECT_TRUE(rc::check([] {
    const auto text = *rc::gen::container<std::string>(rc::gen::elementOf(std::string("a1.:[]")));
    if (const auto read = parse_endpoint(text, 7)) {
      RC_ASSERT(parse_endpoint(to_string(*read), 9).value() == *read);
    }
  }));
}

TEST(AgentOptions, SurviveTheCommandLine) {
  EXPECT_TRUE(rc::check([](const std::string& key, uint32_t seconds, bool flag) {
    const AgentOptions options{.state = "/state",
                               .name = "n1",
                               .controllers = {{"head", 1}, {"fd00::1", 2}},
                               .membership = {.key_file = key, .message_seconds = seconds},
                               .claims_node = flag};
    const std::vector<std::string> words = agent_command(options);
    const AgentOptions read = parse_agent_arguments({words.begin() + 1, words.end()}).value();
    RC_ASSERT(read.controllers == options.controllers && read.claims_node == flag);
    RC_ASSERT(read.membership.key_file == key && read.membership.message_seconds == seconds);
  }));
}

Launch launch_on(uint32_t nodes) {
  Launch launch{.job = {.spec = std::make_shared<JobSpec>()}};
  auto& run = launch.job.run.emplace();
  for (uint32_t i = 0; i < nodes; ++i) {
    run.allocation.shares.push_back({"n" + std::to_string(i), i < 7 ? 2U : 1U,
                                     std::vector<uint32_t>(i < 9 ? 4 : 3, i), 100 + i});
  }
  return launch;
}

TEST(WideLaunch, TellsANodeAllThatItUsesInBytesThatDoNotGrowWithTheJob) {
  for (const uint32_t nodes : {1, 16, 17, 5000}) {
    const Launch whole = launch_on(nodes);
    const LaunchWriter writer(whole);
    for (const uint32_t index : {0U, nodes / 2, nodes - 1}) {
      const NodeShare& share = shares_of(whole.job)[index];
      const std::string bytes = encode(writer.for_node(share.node));
      EXPECT_LT(bytes.size(), 1000U);
      Launch arrived = decode<Launch>(bytes).value();
      ASSERT_TRUE(fill_in_outline(arrived));
      EXPECT_EQ(encode(shares_of(arrived.job).at(index)), encode(share));
      EXPECT_EQ(shares_of(arrived.job).front().node, "n0");
      EXPECT_EQ(job_variables(arrived.job, "c"), job_variables(whole.job, "c"));
    }
  }
}

TEST(WideLaunch, RefusesAnOutlineThatDoesNotFit) {
  Launch beyond = LaunchWriter(launch_on(20)).for_node("n3");
  Launch huge = beyond;
  beyond.own_index = 20;
  huge.outline.push_back({UINT32_MAX, 1, UINT32_MAX});
  EXPECT_FALSE(fill_in_outline(beyond));
  EXPECT_FALSE(fill_in_outline(huge));
}

}  // namespace
}  // namespace bulkhead
