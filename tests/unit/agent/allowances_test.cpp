#include "node/agent/allowances.h"

#include <gtest/gtest.h>

namespace bulkhead::node {
namespace {

using std::chrono::milliseconds;

size_t take_all(Allowances& allowances, uint32_t uid) {
  size_t count = 0;
  while (allowances.take_connection(uid)) ++count;
  return count;
}

TEST(Allowances, EachFloodLeavesConnectionsForTheNextUser) {
  Allowances allowances(1000);
  EXPECT_EQ(take_all(allowances, 1), 500U);
  EXPECT_EQ(take_all(allowances, 2), 250U);
  EXPECT_EQ(take_all(allowances, 3), 125U);
  for (int i = 0; i < 250; ++i) allowances.return_connection(2);
  EXPECT_EQ(take_all(allowances, 3), 125U);
}

TEST(Allowances, APollingUserWaitsAndAnotherDoesNot) {
  Allowances allowances(10);
  const Instant now = SteadyClock::now();
  for (int i = 0; i < 1000; ++i) ASSERT_LE(allowances.book(1, milliseconds(1), now), now);
  EXPECT_EQ(allowances.book(1, milliseconds(1), now), now + milliseconds(1));
  EXPECT_LE(allowances.book(2, milliseconds(1), now), now);
  const Instant later = now + milliseconds(100);
  EXPECT_LE(allowances.book(1, milliseconds(1), later), later);
}

TEST(Allowances, CallsAreBoundedInNumberAndBytes) {
  constexpr auto kKind = Allowances::Call::kKeeper;
  Allowances allowances(10);
  for (int i = 0; i < 256; ++i) ASSERT_TRUE(allowances.take_call(1, kKind, 1));
  EXPECT_FALSE(allowances.take_call(1, kKind, 1));
  allowances.return_call(1, kKind, 1);
  EXPECT_TRUE(allowances.take_call(1, kKind, 1));
  EXPECT_TRUE(allowances.take_call(2, kKind, size_t{64} << 20));
  EXPECT_FALSE(allowances.take_call(2, kKind, 1));
}

}  // namespace
}  // namespace bulkhead::node
