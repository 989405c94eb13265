// The agents' part: connections, and what goes over them.
#include <algorithm>
#include <utility>

#include "base/overloaded.h"
#include "tools/sim/faults/world.h"
#include "tools/sim/virtual_cluster.h"

namespace bulkhead {

void World::connect(size_t index) {
  Node& node = nodes_[index];
  node.link = ++last_link_;
  node.askings.clear();
  links_[node.link].node = index;
  log("node {} connects as link {}", node.agent.name(), node.link);
  register_node(node);
}

void World::register_node(Node& node) {
  report(node, node.agent.registration());
  report(node, node.agent.health());
  if (!breaks(Sabotage::kAgentReportsOnce)) node.agent.repeat_reports();
  send_news(node);
}

Result<> World::hear(Node& node) {
  Link& link = links_.at(node.link);
  if (link.to_agent.empty()) {
    if (link.is_cut) node.link = 0;
    const bool is_quiet = !link.is_cut && link.to_controller.empty() && !batch_ && !batch_is_due_;
    return is_quiet ? checker_.check_running_jobs(node.agent) : Result<>();
  }
  const ToAgent message = std::move(link.to_agent.front());
  link.to_agent.pop_front();
  const Overloaded take{
      [&](const SendReply& reply) { return take_reply(node, reply); },
      [&](const SendLaunch& launch) -> Result<> {
        if (!node.agent.launch(*launch.job, now_, dice_)) return {};
        log("node {} starts {}", node.agent.name(), attempt_text(attempt_of(*launch.job)));
        ++counts_.starts;
        return checker_.started(node.agent.name(), *launch.job);
      },
      [&](const SendOrder& sent) -> Result<> {
        const auto* suspend = std::get_if<SuspendAttempt>(&sent.order.body);
        if (suspend != nullptr && suspend->suspended) ++counts_.suspensions;
        node.agent.obey(sent.order, now_);
        return {};
      },
  };
  BH_TRY(std::visit(take, message));
  send_news(node);
  return link.to_agent.empty() && !link.is_cut ? checker_.check_node(node.agent) : Result<>();
}

Result<> World::take_reply(Node& node, const SendReply& reply) {
  if (const auto asking = node.askings.extract(reply.to.client)) {
    const auto keeper = node.agent.spool().find(asking.mapped());
    if (keeper == node.agent.spool().end() || !keeper->second.wants_step()) return {};
    keeper->second.take_answer(reply.reply);
    const auto* granted = std::get_if<StepGranted>(&reply.reply);
    if (granted == nullptr || granted->step.attempt == keeper->first) return {};
    return fail("out of place: {} got a step of another attempt", attempt_text(keeper->first));
  }
  unanswered_.erase(reply.to.client);
  const auto* submitted = std::get_if<Submitted>(&reply.reply);
  if (submitted == nullptr) return {};
  return checker_.acknowledged(std::to_string(reply.to.client), submitted->job);
}

void World::report(Node& node, decltype(Reported::report) body) {
  send(node, Reported{node.agent.name(), node.link, std::move(body)});
}

void World::send_news(Node& node) {
  for (ModelAgent::Report& news : node.agent.take_reports()) {
    auto* step = std::get_if<StepEnded>(&news);
    if (step != nullptr && breaks(Sabotage::kKeeperHidesCuts)) step->cut_by.reset();
    if (auto* record = std::get_if<AttemptEnded>(&news)) {
      log("node {} ends {}", node.agent.name(), attempt_text(record->attempt));
      const bool failed_to_launch =
          record->outcome.cause == kCauseLaunchFailure && record->never_began;
      counts_.failed_launches += failed_to_launch ? 1 : 0;
      if (failed_to_launch && breaks(Sabotage::kAgentHidesFailedLaunches)) continue;
      if (breaks(Sabotage::kKeeperHidesDurations)) record->duration.reset();
    }
    report(node, std::move(news));
  }
}

// As srun does: once on each connection, and again after a refusal that says to.
void World::ask_for_steps(Node& node) {
  for (const auto& [attempt, keeper] : node.agent.spool()) {
    const auto is_its = [&, attempt = attempt](const auto& each) { return each.second == attempt; };
    if (!keeper.wants_step() || node.link == 0 ||
        std::any_of(node.askings.begin(), node.askings.end(), is_its)) {
      continue;
    }
    node.askings[++last_request_] = attempt;
    Asked asked = simulated_request(
        last_request_, kSimulatedAdmin, "root",
        CreateStep{
            .key = attempt_text(attempt), .job = attempt.job, .from_node = node.agent.name()});
    asked.caller.id.connection = node.link;
    asked.caller.node = node.agent.name();
    send(node, std::move(asked));
  }
}

void World::send(const Node& node, Event event) {
  if (node.link == 0 || links_.at(node.link).is_cut) return;
  links_.at(node.link).to_controller.push_back(std::move(event));
}

void World::cut(Link& link) {
  if (std::exchange(link.is_cut, true)) return;
  log("the link of node {} is cut", nodes_[link.node].agent.name());
  ++counts_.cuts;
  link.to_controller.resize(dice_.below(link.to_controller.size() + 1));
  link.to_agent.resize(dice_.below(link.to_agent.size() + 1));
}

}  // namespace bulkhead
