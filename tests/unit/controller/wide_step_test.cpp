// A step on many nodes costs in proportion to them.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "base/format.h"
#include "control/controller/share_search.h"
#include "model/distribution.h"
#include "model/step_outline.h"
#include "simulation.h"

namespace bulkhead::control {
namespace {

uint32_t draw_below(uint32_t bound) { return *rc::gen::resize(100, rc::gen::inRange(0U, bound)); }

// Their names are not in order.
ClusterConfig many_nodes(uint32_t count) {
  ClusterConfig config;
  Partition& all = config.partitions.emplace_back(Partition{.name = "main", .is_default = true});
  for (uint32_t i = 0; i < count; ++i) {
    all.nodes.push_back(i < count / 2 ? format("z{}", i) : format("r{}n{:02}", i / 32, i % 32));
    config.nodes.push_back({.name = all.nodes.back(), .cpus = 4, .memory_mb = 1000});
  }
  return config;
}

struct WideStep {
  explicit WideStep(uint32_t nodes, uint32_t abilities = kAllAbilities)
      : cluster(many_nodes(nodes)) {
    cluster.abilities = abilities;
    cluster.restart();
    const JobId job = cluster.submit({.min_nodes = nodes, .exclusive = true});
    cluster.orders.clear();
    const CreateStep request{.job = job, .resources = {.tasks = nodes + 5}};
    whole = std::get<StepGranted>(cluster.ask(request)).step;
  }

  // One for each receiver.
  std::vector<Step> grants() const {
    std::vector<Step> sent;
    for (const SendOrder& effect : cluster.orders) {
      if (const auto* grant = std::get_if<GrantStep>(&effect.order.body))
        sent.insert(sent.end(), effect.to.size(), grant->step);
    }
    return sent;
  }

  Simulation cluster;
  Step whole;
};

TEST(WideSteps, SendEachNodeAFewSharesThatTellItAll) {
  for (const uint32_t nodes : {40, 200}) {
    const WideStep step(nodes);
    std::vector<Step> grants = step.grants();
    ASSERT_EQ(grants.size(), nodes);
    for (uint32_t i = 0; i < nodes; ++i) {
      EXPECT_EQ(grants[i].shares.size(), 3U);
      ASSERT_TRUE(fill_in_outline(grants[i]));
      EXPECT_EQ(node_names(grants[i].shares), node_names(step.whole.shares));
      EXPECT_EQ(tasks_by_node(grants[i]), tasks_by_node(step.whole));
      EXPECT_EQ(grants[i].shares[i].cpus, step.whole.shares[i].cpus);
    }
  }
}

TEST(WideSteps, AreRepeatedInOutlineToANodeThatComesBack) {
  WideStep step(40);
  step.cluster.orders.clear();
  step.cluster.register_node("z7");
  ASSERT_EQ(step.grants().size(), 1U);
  EXPECT_EQ(step.grants()[0].shares.size(), 3U);
  EXPECT_EQ(step.grants()[0].shares.back().node, "z7");
}

TEST(WideSteps, GoWholeToOlderKeepers) {
  const std::vector<Step> grants = WideStep(40, kAllAbilities & ~kReadsStepOutlines).grants();
  ASSERT_EQ(grants.size(), 40U);
  EXPECT_EQ(grants.back().shares.size(), 40U);
}

TEST(WideSteps, RefuseAnOutlineThatLacksItsReceiver) {
  for (const char* list : {"n[1-40]", "n[1-", "n[1-99999999]"}) {
    Step step{.shares = {{list, 1}, {"m1", 1}}};
    EXPECT_FALSE(fill_in_outline(step));
  }
}

TEST(ShareSearch, AgreesWithAWalkOverAllShares) {
  constexpr uint32_t kNodes = 24;
  const Simulation cluster(many_nodes(kNodes));
  const std::vector<NodeSpec>& nodes = cluster.state().config.nodes;
  EXPECT_TRUE(rc::check([&] {
    std::vector<NodeShare> shares;
    for (const NodeSpec& node : nodes) {
      if (draw_below(2) == 0) shares.push_back({.node = node.name, .released = draw_below(8) != 0});
    }
    // As after a change of the configuration.
    if (draw_below(3) == 0) std::ranges::sort(shares, {}, &NodeShare::node);
    if (draw_below(3) == 0) shares.insert(shares.begin() + std::ssize(shares) / 2, {"gone"});
    for (const std::string& name : {nodes[draw_below(kNodes)].name, std::string("gone")}) {
      const auto walked = std::ranges::find(shares, name, &NodeShare::node);
      const NodeShare* found = find_share(cluster.state().inventory, shares, name);
      RC_ASSERT(found == (walked != shares.end() ? &*walked : nullptr));
      if (found != nullptr) RC_ASSERT(all_released_around(shares, *found) == all_released(shares));
    }
  }));
}

}  // namespace
}  // namespace bulkhead::control
