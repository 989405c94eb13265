#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "front/cli/run/multi_prog.h"
#include "wire/cpu_binding.h"

namespace bulkhead::front {
namespace {

// Two sockets of two cores of two threads, numbered as Linux does: 0 and 4 share a core.
std::string masks(const std::string& binding, TaskShape shape, const std::string& dealing = "") {
  std::vector<HostCpu> cpus;
  for (uint32_t cpu = 0; cpu < 8; ++cpu) cpus.push_back({cpu, cpu % 2, cpu / 2 % 2, cpu / 2 % 2});
  shape.distribution = parse_distribution(dealing).value();
  const auto bound = bind_tasks(parse_cpu_binding(binding).value(), cpus, shape);
  if (!bound) return bound.error().message;
  std::vector<std::string> words;
  for (const auto& set : *bound) words.push_back(format_cpu_mask(set));
  return join(words, " ");
}

// Text made of a parser's own words reaches further into it than random bytes do.
std::string text_from(const std::vector<std::string>& pieces) {
  return join(*rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(pieces)), "");
}

TEST(CpuBinding, FollowsTheTopology) {
  EXPECT_EQ(masks("none", {2}), "0xff 0xff");
  EXPECT_EQ(masks("cores", {5}), "0x11 0x44 0x22 0x88 0x11");
  EXPECT_EQ(masks("cores", {2}, "block:block"), "0x11 0x22");
  EXPECT_EQ(masks("cores", {2, 4}), "0x33 0xcc");
  EXPECT_EQ(masks("cores", {2, 4}, "*:fcyclic"), "0x55 0xaa");
  EXPECT_EQ(masks("threads", {3}, "*:block"), "0x1 0x10 0x2");
  EXPECT_EQ(masks("threads", {3}, "*:block:cyclic"), "0x1 0x2 0x10");
  EXPECT_EQ(masks("threads", {2, 2, 1}), "0x3 0xc");
  EXPECT_EQ(masks("cores", {2, 2, 1}), "0x33 0xcc");
  EXPECT_EQ(masks("sockets", {2}), "0x33 0xcc");
}

TEST(CpuBinding, IsAutomaticWhereTasksMatchThreadsCoresOrSockets) {
  EXPECT_EQ(masks("", {8}), "0x1 0x4 0x10 0x40 0x2 0x8 0x20 0x80");
  EXPECT_EQ(masks("", {2, 4}), "0x33 0xcc");
  EXPECT_EQ(masks("", {4}), "0x11 0x44 0x22 0x88");
  EXPECT_EQ(masks("", {2, 2}), "0x33 0xcc");
  EXPECT_EQ(masks("", {.tasks = 2, .cpus_per_socket = 4}), "0x33 0xcc");
  EXPECT_EQ(masks("", {.tasks = 2, .cpus_per_socket = 8}), "0xff 0xff");
  EXPECT_EQ(masks("", {3}), "0xff 0xff 0xff");
  EXPECT_EQ(masks("", {.tasks = 3, .fallback = BindTo::kCores}), "0x11 0x44 0x22");
}

TEST(CpuBinding, TakesLists) {
  EXPECT_EQ(masks("map_cpu:3*2,0x7,v", {4}), "0x8 0x8 0x80 0x8");
  EXPECT_EQ(masks("mask_cpu:0x0F,f0", {2}), "0xf 0xf0");
  EXPECT_EQ(masks("map_ldom:1", {1}), "0xcc");
  EXPECT_TRUE(masks("map_cpu:8", {1}).ends_with("allocated CPUs are: 0xff"));
  for (const char* bad :
       {"near", "map_cpu", "map_cpu:1,", "mask_cpu:0", "cores:1", "map_cpu:0*4000000000"})
    EXPECT_FALSE(parse_cpu_binding(bad)) << bad;
}

TEST(CpuBinding, AnyTextBindsEveryTaskOrIsRefused) {
  EXPECT_TRUE(rc::check([] {
    const std::string text = *rc::gen::resize(
        5, rc::gen::exec([] {
          return text_from({"map_cpu:", "mask_ldom:", "cores", "v", ",", "*", "0x", "1", "f"});
        }));
    if (parse_cpu_binding(text)) RC_ASSERT(!masks(text, {3, 3}).empty());
  }));
}

TEST(Distribution, IsWrittenAsItIsRead) {
  EXPECT_EQ(to_string(parse_distribution("*:Cyclic,NoPack").value()), "block:cyclic,nopack");
  for (const char* bad :
       {"fcyclic", "plane=0", "block:arbitrary", "block,cyclic", "*:*:*:*", ",pack"})
    EXPECT_FALSE(parse_distribution(bad)) << bad;
  EXPECT_TRUE(rc::check([] {
    const auto read = parse_distribution(*rc::gen::resize(
        5, rc::gen::exec([] {
          return text_from({"block", "cyclic", "plane=", "2", ":", "*", ",", "pack"});
        })));
    if (read)
      RC_ASSERT(to_string(parse_distribution(to_string(*read)).value()) == to_string(*read));
  }));
}

TEST(Distribution, GivesEveryTaskOneNode) {
  EXPECT_TRUE(rc::check([] {
    Step step;
    step.layout.distribution = *rc::gen::element<std::string>("", "cyclic", "plane=3");
    for (const uint32_t tasks :
         *rc::gen::container<std::vector<uint32_t>>(rc::gen::inRange(1U, 9U)))
      step.shares.push_back({.tasks = tasks});
    const auto by_node = tasks_by_node(step);
    std::vector<uint32_t> all;
    for (size_t i = 0; i < by_node.size(); ++i) {
      RC_ASSERT(by_node[i].size() == step.shares[i].tasks);
      all.insert(all.end(), by_node[i].begin(), by_node[i].end());
    }
    std::vector<uint32_t> expected(total_tasks(step.shares));
    std::iota(expected.begin(), expected.end(), 0);
    std::sort(all.begin(), all.end());
    RC_ASSERT(all == expected);
  }));
}

std::string programs_of(std::string_view text, uint32_t tasks) {
  const auto programs = parse_task_programs(text, "f", tasks);
  if (!programs) return programs.error().message;
  std::vector<std::string> lines;
  for (const auto& words : *programs) lines.push_back(join(words, "|"));
  return join(lines, " ");
}

TEST(MultiProg, ReadsTasksQuotesAndContinuedLines) {
  EXPECT_EQ(programs_of("# a\r\n1-2 b %t:%o \\\r\n 'x %t' y\\ z\r\n* a", 3),
            "a b|1:0|x %t|y z b|2:1|x %t|y z");
  EXPECT_TRUE(programs_of("0 a", 2).ends_with("no record for task id 1"));
  EXPECT_EQ(programs_of("0 a\n\n0 b", 1),
            "Line 3 of configuration file f invalid: duplicate record for task 0");
  EXPECT_TRUE(programs_of("0-4000000000 a", 2).ends_with(">= ntasks"));
  EXPECT_TRUE(rc::check([] {
    const auto programs = parse_task_programs(
        text_from({"* ", "0", "-", "1", ",", " a", "'", "\\", "%t", "\n"}), "f", 2);
    if (programs) RC_ASSERT(programs->size() == 2U && !programs->back().empty());
  }));
}

}  // namespace
}  // namespace bulkhead::front
