#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "api/submit/job_options.h"
#include "base/format.h"
#include "base/text.h"
#include "model/gpu_binding.h"
#include "model/tres.h"

namespace bulkhead::api {
namespace {

// The least on a node, the nodes, the tasks, and what limits count.
std::string gpu_request_of(std::string_view line) {
  const std::vector<std::string_view> words = split_words(line);
  const auto options = parse_option_words({words.begin(), words.end()});
  if (!options) return options.error().message;
  const Resources& request = options->submit.spec.resources;
  Tres tres = requested_tres(request);
  return format("{} N{}-{} n{} gpus={} cpus={} mem={}", to_string(request.gres), request.min_nodes,
                request.max_nodes, request.tasks, tres["gres/gpu"], tres["cpu"], tres["mem"]);
}

TEST(GpuOptions, AreJoinedIntoOneRequest) {
  const std::pair<const char*, const char*> cases[] = {
      {"--gpus=big:6 --gres=widget", "widget:1,gpu:big:1 N0-0 n0 gpus=6 cpus=1 mem=0"},
      {"-N1 --gpus=2", "gpu:2 N1-1 n0 gpus=2 cpus=1 mem=0"},
      {"-N2 --gpus=3 --cpus-per-gpu=2", "gpu:1 N2-2 n0 gpus=3 cpus=6 mem=0"},
      {"-n3 --gpus-per-task=2 --mem-per-gpu=1G", "gpu:2 N0-0 n3 gpus=6 cpus=3 mem=6144"},
      {"--gpus=4 --gpus-per-task=2", "gpu:2 N0-0 n2 gpus=4 cpus=2 mem=0"},
      {"--gpus=4 --gpus-per-node=2", "gpu:2 N2-2 n0 gpus=4 cpus=2 mem=0"},
      {"-n8 --gres=gpu:4 --gpus-per-task=1", "gpu:4 N0-0 n8 gpus=8 cpus=8 mem=0"},
      {"-n6 --ntasks-per-gpu=3", "gpu:1 N0-0 n6 gpus=2 cpus=6 mem=0"},
      {"-N2 --gpus=big:2,small:4", "gpu:big:1,gpu:small:2 N2-2 n0 gpus=6 cpus=2 mem=0"},
      {"--gpus=3 --gpus-per-node=2",
       "Failed to validate job spec, --gpus is not multiple of --gres=gpu/--gpus-per-node"},
      {"-n5 --ntasks-per-gpu=2",
       "Failed to validate job spec, -n/--ntasks has to be a multiple of --ntasks-per-gpu."},
      {"--gres=gpu:2 --gpus-per-node=1", "gpu:2 N0-0 n0 gpus=2 cpus=1 mem=0"},
      {"--gres=gpu:big:2 --gpus=small:2", "--gres and the --gpus options ask for different GPUs"},
      {"--gres=gpu:1 --gpus-per-task=2",
       "--gpus-per-task asks for more GPUs than each node is to give"},
  };
  for (const auto& [line, expected] : cases) EXPECT_EQ(gpu_request_of(line), expected) << line;
}

TEST(GpuOptions, ABindingNamesOnlyTheStepsGpus) {
  const auto places = [](std::string_view text, uint32_t task) {
    return parse_gpu_binding(text).value().deal(4, std::vector<GpuChoice>(4)).value()[task];
  };
  EXPECT_EQ(places("map_gpu:1,0*2", 2), std::vector<uint32_t>{0});
  EXPECT_EQ(places("map_gpu:1,0*2", 3), std::vector<uint32_t>{1});
  EXPECT_EQ(places("per_task:2", 1), (std::vector<uint32_t>{2, 3}));
  EXPECT_EQ(places("none", 1).size(), 4U);
  EXPECT_TRUE(rc::check([] {
    std::string text = *rc::gen::element("map_gpu:", "mask_gpu:", "single:", "per_task:", "");
    for (int count = *rc::gen::inRange(0, 6); count > 0; --count)
      text += *rc::gen::element("0", "1", "7", "0x", "f", ",", "*", "99999999999");
    const GpuBinding binding = parse_gpu_binding(text).value_or(GpuBinding());
    const auto dealt = binding.deal(3, std::vector<GpuChoice>(5));
    for (const GpuChoice& places : dealt.value_or(std::vector<GpuChoice>()))
      RC_ASSERT(!places.empty() && places.back() < 3U);
  }));
}

TEST(GpuOptions, TasksTakeTheGpusBesideTheirCpusFirst) {
  using Choices = std::vector<GpuChoice>;
  const auto dealt = [](std::string_view text, const Choices& near) {
    return parse_gpu_binding(text).value().deal(4, near).value();
  };
  const Choices in_turns = {{0, 1}, {2, 3}, {0, 1}, {2, 3}};
  EXPECT_EQ(dealt("closest", in_turns), in_turns);
  EXPECT_EQ(dealt("per_task:1", in_turns), (Choices{{0}, {2}, {1}, {3}}));
  EXPECT_EQ(dealt("single:2", in_turns), (Choices{{0}, {2}, {0}, {2}}));
  EXPECT_EQ(dealt("single:1", {{3}, {3}, {3}}), (Choices{{3}, {0}, {1}}));
}

}  // namespace
}  // namespace bulkhead::api
