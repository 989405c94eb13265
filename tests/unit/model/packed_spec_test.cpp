#include "model/packed_spec.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace bulkhead {
namespace {

std::string any_text() {
  return *rc::gen::element<std::string>("", "a", "ab", "aba", "b", std::string(200, 'c'));
}

JobSpec any_spec() {
  JobSpec spec{.uid = 7, .name = any_text(), .work_dir = any_text(), .submit_line = any_text()};
  Resources& request = spec.resources;
  spec.nice = *rc::gen::element(0, -5, INT32_MAX);
  spec.begin_time = *rc::gen::element<UnixTime>(0, 2'000'000'000);
  spec.time_limit_minutes = *rc::gen::element<std::optional<uint32_t>>(std::nullopt, 0U, 90U);
  request.tasks = *rc::gen::inRange(0U, 300U);
  request.exclusive = *rc::gen::arbitrary<bool>();
  request.constraint = any_text();
  if (*rc::gen::arbitrary<bool>()) request.before_adjustment = {.memory_per_cpu_mb = 5};
  for (int count = *rc::gen::inRange(0, 3); count > 0; --count) {
    spec.arguments.push_back(any_text());
    request.gres.push_back({"gpu", any_text(), *rc::gen::inRange(0U, 200U)});
  }
  return spec;
}

RC_GTEST_PROP(PackedSpec, OneReaderGivesEachJobItsOwnSpecBack, ()) {
  std::vector<SpecPattern> patterns;
  for (const uint64_t id : {0, 1}) {
    JobSpec common = any_spec();
    common.uid += id;
    OwnPart own = take_own_part(common);
    RC_ASSERT(common == JobSpec{.uid = common.uid});
    patterns.push_back({id, common, own.texts});
  }
  SpecReader reader;
  for (int turn = 0; turn < 20; ++turn) {
    const SpecPattern& pattern = patterns[*rc::gen::inRange(0, 2)];
    JobSpec spec = any_spec();
    spec.uid = pattern.common.uid;
    JobSpec taken = spec;
    const std::string packed = pack_own_part(take_own_part(taken), pattern);
    using enum SpecReader::Depth;
    const SpecReader::Depth depth = *rc::gen::element(kRequest, kName, kWhole);
    RC_ASSERT(reader.read(pattern, packed, depth));
    RC_ASSERT(reader.spec()->resources == spec.resources);
    RC_ASSERT(depth == kRequest || reader.spec()->name == spec.name);
    RC_ASSERT(depth != kWhole || *reader.spec() == spec);
  }
}

RC_GTEST_PROP(PackedSpec, BytesThatAreCutShortAreRefused, ()) {
  JobSpec first = any_spec();
  JobSpec second = any_spec();
  const SpecPattern pattern{1, {}, take_own_part(first).texts};
  const std::string packed = pack_own_part(take_own_part(second), pattern);
  const auto size = *rc::gen::inRange<size_t>(0, packed.size());
  RC_ASSERT(!SpecReader().read(pattern, packed.substr(0, size), SpecReader::Depth::kWhole));
}

// Commands and controllers of different releases meet.
TEST(PackedSpec, ItsBytesChangeOnlyWithItsVersion) {
  JobSpec blank;
  const SpecPattern pattern{1, {}, take_own_part(blank).texts};
  JobSpec spec{.resources = {.tasks = 3}, .notes = {"n"}, .site_factor = 1};
  EXPECT_EQ(kPackingVersion, 1U);
  EXPECT_EQ(pack_own_part(take_own_part(spec), pattern),
            std::string("\x82\x80\x80\x01\x03\x01\x80\x80\x10\x00\x00\x02\x01n", 14));
}

}  // namespace
}  // namespace bulkhead
