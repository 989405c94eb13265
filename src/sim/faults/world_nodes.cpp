// The agents' part: connections, and what goes over them.
#include <utility>

#include "base/overloaded.h"
#include "sim/faults/world.h"

namespace bulkhead {

void World::connect(size_t index) {
  Node& node = nodes_[index];
  node.link = ++last_link_;
  links_[node.link].node = index;
  log("node {} connects as link {}", node.agent.name(), node.link);
  register_node(node);
}

void World::register_node(Node& node) {
  report(node, node.agent.registration());
  report(node, NodeHealth{});
  if (breaks(Sabotage::kAgentReportsOnce)) return;
  for (const auto& [attempt, entry] : node.agent.spool()) {
    if (entry.exit_record) report(node, *entry.exit_record);
  }
}

Result<> World::hear(Node& node) {
  Link& link = links_.at(node.link);
  if (link.to_agent.empty()) {
    if (link.is_cut) node.link = 0;
    return {};
  }
  const ToAgent message = std::move(link.to_agent.front());
  link.to_agent.pop_front();
  const Overloaded take{
      [&](const SendReply& reply) { return take_reply(reply); },
      [&](const SendLaunch& launch) -> Result<> {
        if (!node.agent.launch(*launch.job, dice_)) return {};
        log("node {} starts {}", node.agent.name(), attempt_text(attempt_of(*launch.job)));
        ++counts_.starts;
        return checker_.started(node.agent.name(), *launch.job);
      },
      [&](const SendOrder& sent) -> Result<> {
        const auto* suspend = std::get_if<SuspendAttempt>(&sent.order.body);
        if (suspend != nullptr && suspend->suspended) ++counts_.suspensions;
        if (const auto record = node.agent.obey(sent.order, now_)) report_exit(node, *record);
        return {};
      },
  };
  BH_TRY(std::visit(take, message));
  return link.to_agent.empty() && !link.is_cut ? checker_.check_node(node.agent) : Result<>();
}

Result<> World::take_reply(const SendReply& reply) {
  unanswered_.erase(reply.to.client);
  const auto* submitted = std::get_if<Submitted>(&reply.reply);
  if (submitted == nullptr) return {};
  return checker_.acknowledged(std::to_string(reply.to.client), submitted->job);
}

void World::report(Node& node, decltype(Reported::report) body) {
  send(node, Reported{node.agent.name(), node.link, std::move(body)});
}

void World::report_exit(Node& node, const AttemptEnded& record) {
  log("node {} ends {}", node.agent.name(), attempt_text(record.attempt));
  checker_.note_exit(record);
  report(node, record);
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
