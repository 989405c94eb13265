#include "model/index_set.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <vector>

namespace bulkhead {
namespace {

uint32_t number_below(uint32_t limit) { return *rc::gen::resize(100, rc::gen::inRange(0U, limit)); }

// Even, or with gaps, and now and then with more of them than are cut one by one.
IndexSet some_tasks() {
  const uint32_t stride = 1 + number_below(3);
  const bool has_gaps = number_below(2) == 0;
  std::vector<uint32_t> values{number_below(10)};
  for (uint32_t left = number_below(number_below(10) == 0 ? 600 : 12); left > 0; --left)
    values.push_back(values.back() + stride + (has_gaps ? number_below(3) / 2 : 0));
  return IndexSet::of(values);
}

TEST(TaskSets, AgreeWithIntersectionAndDifference) {
  EXPECT_TRUE(rc::check([] {
    IndexSet rest = some_tasks();
    for (int turn = 0; turn < 8 && !rest.empty(); ++turn) {
      const IndexSet before = rest;
      const IndexSet wanted =
          number_below(2) == 0 ? IndexSet::of({number_below(20)}) : some_tasks();
      const IndexSet common = before.intersection(wanted);
      RC_ASSERT(share_a_task(before, wanted) == !common.empty());
      const IndexSet taken = take_tasks(rest, wanted);
      RC_ASSERT(taken.well_formed() && rest.well_formed());
      RC_ASSERT(taken.to_string() == common.to_string());
      RC_ASSERT(rest.to_string() == before.difference(wanted).to_string());
    }
  }));
}

}  // namespace
}  // namespace bulkhead
