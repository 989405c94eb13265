#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cmath>

#include "control/accounts/fair_tree.h"
#include "site.h"

namespace bulkhead::control {
namespace {

struct Shares : testing::Test, Site {
  Shares() {
    config.priority.half_life_seconds = 0;
    run({"add account a,b", "add user a1,a2 account=a", "add user b1 account=b"});
  }

  void use(const std::string& user, const std::string& account, int64_t seconds,
           const std::string& qos = "") {
    const Job job = start(spec(user, account, qos));
    now += seconds;
    stop(job);
  }
};

TEST_F(Shares, AnAccountsUsageWeighsOnItsIdleUsers) {
  use("a1", "a", 300);
  use("b1", "b", 100);
  EXPECT_EQ(share("root", "root").fair_share, 1);
  EXPECT_EQ(share("b", "b1").fair_share, 0.75);
  EXPECT_EQ(share("a", "a2").fair_share, 0.5);
  EXPECT_EQ(share("a", "a1").fair_share, 0.25);
  EXPECT_DOUBLE_EQ(share("a").level_fair_share, (1.0 / 3) / 0.75);
  EXPECT_EQ(accounts->standing_of(spec("a2", "a"), main()).fair_share, 0.5);
}

TEST_F(Shares, AccountsThatTieAreRankedAsOne) {
  use("a1", "a", 90);
  use("a2", "a", 10);
  use("b1", "b", 100);
  use("root", "root", 100);
  // Root ties with both accounts, and so with the best user in either.
  EXPECT_EQ(share("root", "root").fair_share, 1);
  EXPECT_EQ(share("a", "a2").fair_share, 1);
  EXPECT_EQ(share("b", "b1").fair_share, 0.5);
  EXPECT_EQ(share("a", "a1").fair_share, 0.25);
}

TEST_F(Shares, FairshareParentLiftsAnAccountsChildrenAndLevelsItsUsers) {
  use("a1", "a", 100);
  run({"modify account a set fairshare=parent"});
  EXPECT_EQ(share("a", "a1").shares, 0.25);
  EXPECT_EQ(share("a", "a2").fair_share, 1);
  run({"modify account a set fairshare=1", "modify user a1,a2 set fairshare=parent"});
  EXPECT_EQ(share("a", "a1").fair_share, 0.5);
  EXPECT_EQ(share("a", "a2").fair_share, 0.5);
}

TEST_F(Shares, UsageIsBillingTimesTheFactorAndDecays) {
  main().billing_weights = {{"cpu", 3}};
  run({"add qos dear UsageFactor=2", "modify user a1 set qos+=dear"});
  use("a1", "a", 100, "dear");
  EXPECT_EQ(share("a").raw_usage, 600);
  config.priority.half_life_seconds = 1000;
  now += 2000;
  restart();
  EXPECT_DOUBLE_EQ(share("a").raw_usage, 150);
  run({"modify account a set RawUsage=0"});
  restart();
  EXPECT_EQ(share("a", "a1").raw_usage, 0);
}

TEST_F(Shares, AResetClearsAllButAQosWithNoDecay) {
  config.priority.usage_reset = UsageReset::kDaily;
  run({"add qos kept Flags=NoDecay GrpWall=1", "modify user a1 set qos+=kept"});
  use("a1", "a", 60, "kept");
  now += 2 * 86400;
  restart();
  EXPECT_EQ(share("a").raw_usage, 0);
  EXPECT_EQ(objection(spec("a1", "a", "kept")), "QOSGrpWallLimit");
}

TEST_F(Shares, ARestartChargesEachSecondOnce) {
  const Job job = start(spec("a1", "a"));
  pass(300);
  use("a1", "a", 50);
  now += 70;
  restart();
  count(job);
  pass(300);
  now += 5;
  stop(job);
  restart();
  EXPECT_EQ(share("a", "a1").raw_usage, 725 + 50);
}

TEST_F(Shares, MemoryIsFlatAndAnIdleClusterSleeps) {
  use("a1", "a", 10);
  save();
  const size_t bytes = accounts->memory_bytes();
  const size_t rows = stored.size();
  for (int i = 0; i < 200; ++i) {
    const Job job = start(spec("a1", "a"));
    EXPECT_TRUE(accounts->next_period());
    pass(86400);
    stop(job);
    save();
  }
  EXPECT_EQ(accounts->memory_bytes(), bytes);
  EXPECT_EQ(stored.size(), rows);
  EXPECT_FALSE(accounts->next_period());
}

RC_GTEST_PROP(FairTree, EveryUserBelowABetterSiblingRanksHigher, ()) {
  Registry registry;
  registry.seed();
  std::vector<std::string> accounts = {"root"};
  for (int i = *rc::gen::inRange(0, 30); i > 0; --i) {
    const std::string name = format("n{}", i);
    const std::string parent = *rc::gen::elementOf(accounts);
    const uint32_t shares = *rc::gen::inRange(0U, 4U);
    if (*rc::gen::arbitrary<bool>()) {
      registry.add({.account = parent, .user = name, .shares = shares});
    } else {
      registry.add({.account = accounts.emplace_back(name), .parent = parent, .shares = shares});
    }
  }
  const AccountTree tree(registry);
  const size_t size = tree.branches().size();
  std::vector<double> usage(size);
  std::vector<size_t> users;
  for (size_t i = size - 1; i > 0; --i) {
    if (!tree[i].own->user.empty()) usage[users.emplace_back(i)] = *rc::gen::inRange(0, 4);
    usage[tree[i].parent] += usage[i];
  }
  const std::vector<FairShare> shares = rank_by_fair_tree(tree, usage);
  const auto level = [&](size_t i) {
    const double own = tree[i].own->shares;
    return own == 0 ? 0 : usage[i] == 0 ? INFINITY : own / usage[i];
  };
  for (const size_t a : users) {
    size_t better = 0;
    for (const size_t b : users) {
      better += shares[b].factor > shares[a].factor;
      size_t x = a;
      size_t y = b;
      while (tree[x].parent != tree[y].parent) {
        size_t& deeper = tree[x].depth > tree[y].depth ? x : y;
        deeper = tree[deeper].parent;
      }
      if (level(x) > level(y)) RC_ASSERT(shares[a].factor > shares[b].factor);
      if (x == a && y == b && level(x) == level(y)) RC_ASSERT(shares[a].factor == shares[b].factor);
    }
    RC_ASSERT(shares[a].factor ==
              static_cast<double>(users.size() - better) / static_cast<double>(users.size()));
  }
}

}  // namespace
}  // namespace bulkhead::control
