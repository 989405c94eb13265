#include "tools/sim/faults/model_network.h"

#include <algorithm>
#include <utility>

#include "base/overloaded.h"
#include "model/het_job.h"
#include "tools/sim/virtual_cluster.h"

namespace bulkhead::tools::inline sim {

ModelNetwork::ModelNetwork(FaultRun& run, const ClusterConfig& site, GroundTruth& truth,
                           Checker& checker)
    : run_(run), checker_(checker) {
  for (const NodeSpec& node : site.nodes) nodes_.push_back({ModelAgent(node.name, truth)});
}

void ModelNetwork::connect(size_t index) {
  Node& node = nodes_[index];
  node.link = ++last_link_;
  node.askings.clear();
  links_[node.link].node = index;
  run_.log("node {} connects as link {}", node.agent.name(), node.link);
  register_node(node);
}

void ModelNetwork::register_node(Node& node) {
  report(node, node.agent.registration());
  report(node, node.agent.health());
  if (!run_.breaks(Sabotage::kAgentReportsOnce)) node.agent.repeat_reports();
  send_news(node);
}

Result<> ModelNetwork::hear(Node& node, bool server_is_idle) {
  Link& link = links_.at(node.link);
  if (link.to_agent.empty()) {
    if (link.is_cut) node.link = 0;
    const bool is_quiet = !link.is_cut && link.to_controller.empty() && server_is_idle;
    return is_quiet ? checker_.check_running_jobs(node.agent) : Result<>();
  }
  const ToAgent message = std::move(link.to_agent.front());
  link.to_agent.pop_front();
  const Overloaded take{
      [&](const control::SendReply& reply) { return take_reply(node, reply); },
      [&](const control::SendLaunch& launch) -> Result<> {
        if (!node.agent.launch(*launch.job, run_.now, run_.dice)) return {};
        run_.log("node {} starts {}", node.agent.name(), attempt_text(attempt_of(*launch.job)));
        ++run_.counts.starts;
        return checker_.started(node.agent.name(), *launch.job);
      },
      [&](const control::SendOrder& sent) -> Result<> {
        const auto* suspend = std::get_if<SuspendAttempt>(&sent.order.body);
        if (suspend != nullptr && suspend->suspended) ++run_.counts.suspensions;
        node.agent.obey(sent.order, run_.now);
        return {};
      },
  };
  BH_TRY(std::visit(take, message));
  send_news(node);
  return link.to_agent.empty() && !link.is_cut ? checker_.check_node(node.agent) : Result<>();
}

Result<> ModelNetwork::take_reply(Node& node, const control::SendReply& reply) {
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

void ModelNetwork::report(Node& node, ModelAgent::Report body) {
  send(node, control::Reported{node.agent.name(), node.link, std::move(body)});
}

void ModelNetwork::send_news(Node& node) {
  for (ModelAgent::Report& news : node.agent.take_reports()) {
    auto* step = std::get_if<StepEnded>(&news);
    if (step != nullptr && run_.breaks(Sabotage::kKeeperHidesCuts)) step->cut_by.reset();
    if (auto* record = std::get_if<AttemptEnded>(&news)) {
      run_.log("node {} ends {}", node.agent.name(), attempt_text(record->attempt));
      const bool failed_to_launch =
          record->outcome.cause == Cause::kLaunchFailure && record->never_began;
      run_.counts.failed_launches += failed_to_launch ? 1 : 0;
      if (failed_to_launch && run_.breaks(Sabotage::kAgentHidesFailedLaunches)) continue;
      if (run_.breaks(Sabotage::kKeeperHidesDurations)) record->duration.reset();
    }
    report(node, std::move(news));
  }
}

// As srun does: once on each connection, and again after a refusal that says to.
void ModelNetwork::ask_for_steps(Node& node) {
  for (const auto& [attempt, keeper] : node.agent.spool()) {
    const auto is_its = [&, attempt = attempt](const auto& each) { return each.second == attempt; };
    if (!keeper.wants_step() || node.link == 0 || std::ranges::any_of(node.askings, is_its))
      continue;
    node.askings[++last_request_] = attempt;
    const CreateStep step{
        .key = attempt_text(attempt), .job = attempt.job, .from_node = node.agent.name()};
    ask_through(node, by_admin(step, last_request_));
  }
}

// Through any node. Only submissions are sent again.
void ModelNetwork::ask(control::Asked asked) {
  if (asked.caller.id.client == 0) asked.caller.id.client = ++last_request_;
  const uint64_t number = asked.caller.id.client;
  last_request_ = std::max(last_request_, number);
  const std::span<Submit> submitted = submissions_in(asked.request);
  if (!submitted.empty() && submissions_.try_emplace(number, asked).second) {
    checker_.note_submission(submitted.front());
    unanswered_.insert(number);
  }
  ask_through(run_.dice.pick(nodes_), std::move(asked));
}

void ModelNetwork::ask_through(const Node& node, control::Asked asked) {
  asked.caller.id.connection = node.link;
  asked.caller.node = node.agent.name();
  send(node, std::move(asked));
}

// A retry can arrive at any time: beside the first, or after its job has ended.
void ModelNetwork::retry() {
  if (submissions_.empty() || (unanswered_.empty() && !run_.dice.one_in(4))) return;
  ++run_.counts.retries;
  ask(unanswered_.empty() ? run_.dice.pick(submissions_).second
                          : submissions_.at(run_.dice.pick(unanswered_)));
}

void ModelNetwork::send(const Node& node, control::Event event) {
  if (node.link == 0 || links_.at(node.link).is_cut) return;
  links_.at(node.link).to_controller.push_back(std::move(event));
}

void ModelNetwork::cut(Link& link) {
  if (std::exchange(link.is_cut, true)) return;
  run_.log("the link of node {} is cut", nodes_[link.node].agent.name());
  ++run_.counts.cuts;
  link.to_controller.resize(run_.dice.below(link.to_controller.size() + 1));
  link.to_agent.resize(run_.dice.below(link.to_agent.size() + 1));
}

}  // namespace bulkhead::tools::inline sim
