// A fault simulation, one step at a time: who goes next, and what goes wrong.
#include <algorithm>
#include <exception>

#include "tools/sim/faults/model_server.h"
#include "tools/sim/faults/workload.h"
#include "tools/sim/virtual_cluster.h"

namespace bulkhead::tools::inline sim {
namespace {

constexpr uint32_t kBusySteps = 2000;
constexpr uint32_t kMostCalmSteps = 50'000;
constexpr uint32_t kStepsForARequest = 35;
constexpr uint32_t kStepsForATick = 20;
constexpr uint32_t kLongestTick = 30;  // seconds
constexpr uint32_t kLongestClockStep = 7200;

class World {
 public:
  World(const FaultOptions& options, FaultCounts& counts)
      : run_{options, counts, Dice(options.seed), kSimulatedEpoch} {}

  // A busy time with faults, then a calm one in which everything must end.
  Result<> run();

 private:
  using Node = ModelNetwork::Node;

  Result<> step();
  void inject_fault();
  void trouble_node(Node& node);
  void step_a_clock();
  Result<> wind_down();
  bool is_at_rest();
  std::string describe_unfinished();
  void pass_time(int64_t seconds);

  FaultRun run_;
  ClusterConfig site_ = random_site(run_.dice);
  ModelStore store_;
  GroundTruth truth_;
  Checker checker_{site_, store_, truth_};
  ModelNetwork network_{run_, site_, truth_, checker_};
  ModelServer server_{run_, site_, store_, truth_, checker_, network_};
};

Result<> World::run() {
  run_.log("site: backfill {} of depth {}, preemption {}, multifactor {}, limits {}",
           static_cast<int>(site_.backfill.kind), site_.backfill.depth,
           static_cast<int>(site_.preemption.mode), site_.priority.multifactor,
           site_.enforcement.limits);
  server_.start();
  if (site_.enforcement.limits) {
    server_.apply(site_accounts());
    do {
      BH_TRY(server_.advance_batch());
    } while (server_.has_batch());
    if (store_.accounts.empty()) return fail("refused: the site's accounts");
  }
  const uint32_t steps_for_a_fault = 20U << run_.dice.below(5);
  for (uint32_t i = 0; i < kBusySteps; ++i) {
    if (run_.dice.one_in(steps_for_a_fault)) inject_fault();
    if (run_.dice.one_in(kStepsForARequest)) {
      network_.ask(
          random_request(network_.last_request() + 1, site_, store_, server_.time(), run_.dice));
    }
    BH_TRY(step());
  }
  return wind_down();
}

// Whoever is chosen does the next thing that it can. The others are late.
Result<> World::step() {
  ++run_.counts.steps;
  if (run_.dice.one_in(kStepsForATick)) pass_time(run_.dice.below(kLongestTick));
  if (run_.dice.one_in(2 * kStepsForARequest)) network_.retry();
  const uint32_t part = run_.dice.below(8);
  if (part < 3) {
    const size_t index = run_.dice.below(network_.nodes().size());
    Node& node = network_.nodes()[index];
    if (node.late_until > run_.now) return {};
    if (node.link != 0) return network_.hear(node, server_.is_idle());
    if (server_.controller() && node.away_until <= run_.now) network_.connect(index);
  } else if (!server_.controller()) {
    server_.start();
  } else if (part < 5) {
    return server_.advance_batch();
  } else if (!network_.links().empty()) {
    server_.serve(run_.dice.pick(network_.links()).first);
  }
  return {};
}

void World::inject_fault() {
  const uint32_t kind = run_.dice.below(17);
  if (kind < 3) return server_.crash();
  if (kind < 4) return step_a_clock();
  Node& node = run_.dice.pick(network_.nodes());
  if (kind < 6) return network_.register_node(node);  // and so repeats its reports
  if (kind < 12) return trouble_node(node);
  if (node.link != 0) network_.cut(network_.links().at(node.link));
  if (run_.dice.one_in(2)) node.away_until = run_.now + run_.dice.below(700);
  if (kind < 16) return;
  run_.log("node {} reboots", node.agent.name());
  ++run_.counts.reboots;
  node.agent.reboot(!run_.breaks(Sabotage::kNodeHidesReboot));
  node.link = 0;
}

// Faults that leave its connection alone.
void World::trouble_node(Node& node) {
  const uint32_t kind = run_.dice.below(6);
  if (kind < 3) {
    run_.log("the agent of node {} stands still", node.agent.name());
    ++run_.counts.late_agents;
    node.late_until = run_.now + run_.dice.below(200);
  } else if (kind < 5) {
    run_.log("node {} loses a keeper", node.agent.name());
    ++run_.counts.lost_keepers;
    node.agent.lose_keeper(run_.now, run_.dice);
    network_.send_news(node);
  } else {
    run_.log("the disk of node {} is full", node.agent.name());
    node.agent.fill_disk_until(run_.now + run_.dice.below(300));
  }
}

void World::step_a_clock() {
  const int64_t seconds = int64_t{run_.dice.below(2 * kLongestClockStep)} - kLongestClockStep;
  ++run_.counts.clock_steps;
  if (run_.dice.one_in(2)) return run_.dice.pick(network_.nodes()).agent.set_clock(seconds);
  if (run_.dice.one_in(4)) server_.crash();  // and then nobody sees it
  server_.set_clock(seconds);
}

Result<> World::wind_down() {
  run_.log("faults stop");
  for (uint32_t i = 0; i < kMostCalmSteps; ++i) {
    if (run_.dice.one_in(kStepsForARequest)) {
      if (is_at_rest()) return checker_.check_history();
      if (auto request = tidying_request(store_, run_.dice)) network_.ask(std::move(*request));
      pass_time(run_.dice.below(10 * kLongestTick));
    }
    BH_TRY(step());
  }
  return fail("never ends: {}", describe_unfinished());
}

bool World::is_at_rest() {
  const auto is_empty = [](const Node& node) { return node.agent.spool().empty(); };
  const auto has_ended = [](const auto& entry) { return is_final(entry.second.state); };
  return server_.controller() && server_.controller()->live_jobs() == 0 && !server_.has_batch() &&
         network_.unanswered() == 0 && std::ranges::all_of(network_.nodes(), is_empty) &&
         std::ranges::all_of(store_.jobs, has_ended);
}

std::string World::describe_unfinished() {
  std::string text = format("{} submissions are unanswered", network_.unanswered());
  for (const Node& node : network_.nodes())
    text += format("; node {} holds {}", node.agent.name(), node.agent.spool().size());
  if (!server_.controller()) return text;
  server_.controller()->apply(by_admin(ListJobs{}), server_.time());
  for (const control::Effect& effect :
       server_.controller()->close_batch(server_.time(), false).effects) {
    const auto* reply = std::get_if<control::SendReply>(&effect);
    const auto* page = reply != nullptr ? std::get_if<JobPage>(&reply->reply) : nullptr;
    if (page == nullptr) continue;
    for (const JobView& view : page->jobs)
      text += format("; {} ({})", describe(view.job), view.wait_reason);
  }
  return text;
}

void World::pass_time(int64_t seconds) {
  run_.now += seconds;
  run_.log("time {}", run_.now - kSimulatedEpoch);
  for (Node& node : network_.nodes()) {
    node.agent.run_for(seconds, run_.now, run_.dice);
    network_.send_news(node);
    network_.ask_for_steps(node);
    if (node.missed_since && run_.now - *node.missed_since >= site_.node_life.silence_seconds)
      server_.excuse(node, &TrueWork::had_silent_node);
  }
  if (server_.controller() &&
      server_.controller()->next_wakeup().value_or(INT64_MAX) <= server_.time())
    server_.apply(control::TimePassed{});
}

}  // namespace

std::string simulate_faults(const FaultOptions& options, FaultCounts& counts) {
  try {
    const Result<> outcome = World(options, counts).run();
    return outcome ? "" : outcome.error().message;
  } catch (const std::exception& error) {
    return format("threw: {}", error.what());
  }
}

}  // namespace bulkhead::tools::inline sim
