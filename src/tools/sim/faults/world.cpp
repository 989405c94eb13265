#include "tools/sim/faults/world.h"

#include <algorithm>
#include <exception>

#include "tools/sim/faults/workload.h"
#include "tools/sim/virtual_cluster.h"

namespace bulkhead {
namespace {

constexpr uint32_t kBusySteps = 2000;
constexpr uint32_t kMostCalmSteps = 50'000;
constexpr uint32_t kStepsForARequest = 35;
constexpr uint32_t kStepsForATick = 20;
constexpr uint32_t kLongestTick = 30;  // seconds
constexpr uint32_t kLongestClockStep = 7200;

}  // namespace

World::World(const FaultOptions& options, FaultCounts& counts)
    : options_(options),
      counts_(counts),
      dice_(options.seed),
      site_(random_site(dice_)),
      now_(kSimulatedEpoch),
      checker_(site_, store_, truth_) {
  for (const NodeSpec& node : site_.nodes) nodes_.push_back({ModelAgent(node.name, truth_)});
}

Result<> World::run() {
  log("site: backfill {} of depth {}, preemption {}, multifactor {}, limits {}",
      static_cast<int>(site_.backfill.kind), site_.backfill.depth,
      static_cast<int>(site_.preemption.mode), site_.priority.multifactor,
      site_.enforcement.limits);
  start_controller();
  if (site_.enforcement.limits) {
    apply(site_accounts());
    do {
      BH_TRY(advance_batch());
    } while (batch_);
    if (store_.accounts.empty()) return fail("refused: the site's accounts");
  }
  const uint32_t steps_for_a_fault = 20U << dice_.below(5);
  for (uint32_t i = 0; i < kBusySteps; ++i) {
    if (dice_.one_in(steps_for_a_fault)) inject_fault();
    if (dice_.one_in(kStepsForARequest)) {
      ask(random_request(last_request_ + 1, site_, store_, controllers_time(), dice_));
    }
    BH_TRY(step());
  }
  return wind_down();
}

// Whoever is chosen does the next thing that it can. The others are late.
Result<> World::step() {
  ++counts_.steps;
  if (dice_.one_in(kStepsForATick)) pass_time(dice_.below(kLongestTick));
  if (dice_.one_in(2 * kStepsForARequest)) retry();
  const uint32_t part = dice_.below(8);
  if (part < 3) {
    const size_t index = dice_.below(nodes_.size());
    if (nodes_[index].late_until > now_) return {};
    if (nodes_[index].link != 0) return hear(nodes_[index]);
    if (controller_ && nodes_[index].away_until <= now_) connect(index);
  } else if (!controller_) {
    start_controller();
  } else if (part < 5) {
    return advance_batch();
  } else if (!links_.empty()) {
    serve(dice_.pick(links_).first);
  }
  return {};
}

void World::inject_fault() {
  const uint32_t kind = dice_.below(17);
  if (kind < 3) return crash();
  if (kind < 4) return step_a_clock();
  Node& node = dice_.pick(nodes_);
  if (kind < 6) return register_node(node);  // and so repeats its reports
  if (kind < 12) return trouble_node(node);
  if (node.link != 0) cut(links_.at(node.link));
  if (dice_.one_in(2)) node.away_until = now_ + dice_.below(700);
  if (kind < 16) return;
  log("node {} reboots", node.agent.name());
  ++counts_.reboots;
  node.agent.reboot(!breaks(Sabotage::kNodeHidesReboot));
  node.link = 0;
}

// Faults that leave its connection alone.
void World::trouble_node(Node& node) {
  const uint32_t kind = dice_.below(6);
  if (kind < 3) {
    log("the agent of node {} stands still", node.agent.name());
    ++counts_.late_agents;
    node.late_until = now_ + dice_.below(200);
  } else if (kind < 5) {
    log("node {} loses a keeper", node.agent.name());
    ++counts_.lost_keepers;
    node.agent.lose_keeper(now_, dice_);
    send_news(node);
  } else {
    log("the disk of node {} is full", node.agent.name());
    node.agent.fill_disk_until(now_ + dice_.below(300));
  }
}

void World::step_a_clock() {
  const int64_t seconds = int64_t{dice_.below(2 * kLongestClockStep)} - kLongestClockStep;
  ++counts_.clock_steps;
  if (dice_.one_in(2)) return dice_.pick(nodes_).agent.set_clock(seconds);
  if (dice_.one_in(4)) crash();  // and then nobody sees it
  log("the controller's clock is set by {}", seconds);
  clock_error_ += seconds;
  if (!controller_ || breaks(Sabotage::kServerMissesClockSteps)) return;
  controller_->shift_clock(seconds);
  apply(TimePassed{});
}

Result<> World::wind_down() {
  log("faults stop");
  for (uint32_t i = 0; i < kMostCalmSteps; ++i) {
    if (dice_.one_in(kStepsForARequest)) {
      if (is_at_rest()) return checker_.check_history();
      if (auto request = tidying_request(store_, dice_)) ask(std::move(*request));
      pass_time(dice_.below(10 * kLongestTick));
    }
    BH_TRY(step());
  }
  return fail("never ends: {}", describe_unfinished());
}

bool World::is_at_rest() const {
  const auto is_empty = [](const Node& node) { return node.agent.spool().empty(); };
  const auto has_ended = [](const auto& entry) { return is_final(entry.second.state); };
  return controller_ && controller_->live_jobs() == 0 && !batch_ && unanswered_.empty() &&
         std::all_of(nodes_.begin(), nodes_.end(), is_empty) &&
         std::all_of(store_.jobs.begin(), store_.jobs.end(), has_ended);
}

std::string World::describe_unfinished() {
  std::string text = format("{} submissions are unanswered", unanswered_.size());
  for (const Node& node : nodes_) {
    text += format("; node {} holds {}", node.agent.name(), node.agent.spool().size());
  }
  if (!controller_) return text;
  controller_->apply(simulated_request(0, kSimulatedAdmin, "root", ListJobs{}), controllers_time());
  for (const Effect& effect : controller_->close_batch(controllers_time(), false).effects) {
    const auto* reply = std::get_if<SendReply>(&effect);
    const auto* page = reply != nullptr ? std::get_if<JobPage>(&reply->reply) : nullptr;
    if (page == nullptr) continue;
    for (const JobView& view : page->jobs) {
      text += format("; {} ({})", describe(view.job), view.wait_reason);
    }
  }
  return text;
}

void World::pass_time(int64_t seconds) {
  now_ += seconds;
  log("time {}", now_ - kSimulatedEpoch);
  for (Node& node : nodes_) {
    node.agent.run_for(seconds, now_, dice_);
    send_news(node);
    ask_for_steps(node);
    if (node.missed_since && now_ - *node.missed_since >= site_.node_life.silence_seconds)
      excuse(node, &TrueWork::had_silent_node);
  }
  if (controller_ && controller_->next_wakeup().value_or(INT64_MAX) <= controllers_time())
    apply(TimePassed{});
}

// Through any node. Only submissions are sent again.
void World::ask(Asked asked) {
  if (asked.caller.id.client == 0) asked.caller.id.client = ++last_request_;
  const uint64_t number = asked.caller.id.client;
  last_request_ = std::max(last_request_, number);
  const auto* submit = std::get_if<Submit>(&asked.request);
  if (submit != nullptr && submissions_.try_emplace(number, asked).second) {
    checker_.note_submission(*submit);
    unanswered_.insert(number);
  }
  const Node& node = dice_.pick(nodes_);
  asked.caller.id.connection = node.link;
  asked.caller.node = node.agent.name();
  send(node, std::move(asked));
}

// A retry can arrive at any time: beside the first, or after its job has ended.
void World::retry() {
  if (submissions_.empty() || (unanswered_.empty() && !dice_.one_in(4))) return;
  ++counts_.retries;
  ask(unanswered_.empty() ? dice_.pick(submissions_).second
                          : submissions_.at(dice_.pick(unanswered_)));
}

std::string simulate_faults(const FaultOptions& options, FaultCounts& counts) {
  try {
    const Result<> outcome = World(options, counts).run();
    return outcome ? "" : outcome.error().message;
  } catch (const std::exception& error) {
    return format("threw: {}", error.what());
  }
}

}  // namespace bulkhead
