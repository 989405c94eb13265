#include <utility>

#include "base/files.h"
#include "base/overloaded.h"
#include "base/text.h"
#include "base/users.h"
#include "io/daemon.h"
#include "io/log.h"
#include "node/agent/agent.h"
#include "node/agent/host_files.h"
#include "node/agent/readings.h"
#include "node/contain/host.h"

namespace bulkhead {
namespace {

// Beyond this, commands are asked to come again, and samples are dropped.
constexpr size_t kMostBytesForController = size_t{64} << 20;

}  // namespace

Result<> Agent::join_cluster() {
  if (!network_) {
    controller_.start(paths_.controller_socket());
    return {};
  }
  neighbours_.use(*network_);
  // Running steps are reached at the last port, even while no controller answers.
  const std::string port = read_file(paths_.node_file(node_, "port")).value_or("");
  if (!attempts_.running().empty())
    (void)listen_for_agents(parse_number<uint16_t>(port).value_or(0));
  controller_.start(*network_, options_.controllers, paths_.node_file(node_, "epoch"));
  return offer_to_relay(paths_, node_);
}

Result<> Agent::listen_for_agents(uint32_t port) {
  if (port == port_) return {};
  gate_.reset();
  port_ = 0;
  if (port == 0) return {};
  BH_LET(Fd socket, listen_on_port(port));
  gate_.emplace(*network_, std::move(socket),
                [this](std::unique_ptr<Link> agent) { tunnels_.accept(std::move(agent)); });
  port_ = port;
  (void)replace_file(paths_.node_file(node_, "port"), std::to_string(port));
  return {};
}

AgentHello Agent::introduce() const {
  const bool is_sure = !network_ || options_.claims_node || is_node();
  return {is_sure ? node_ : "", short_host_name(), spool_id_, options_.is_companion,
          options_.fetches_files};
}

void Agent::lose_controller() {
  if (std::exchange(is_registered_, false)) log(Severity::kWarning, "lost the controller");
  clients_.controller_is_gone();
  neighbours_.controller_is_gone();
}

bool Agent::report(decltype(FromAgent::body) body) {
  const bool can_wait =
      std::holds_alternative<ClientRequest>(body) || std::holds_alternative<UseSamples>(body);
  if (!is_registered_ || (can_wait && controller_.unsent_bytes() > kMostBytesForController))
    return false;
  controller_.send(std::move(body));
  return true;
}

void Agent::hear(ToAgent& message) {
  if (!true_name_.empty() || (fatal_error_ && !keepers_)) return;
  const auto must = [this](const Result<>& outcome) {
    if (outcome) return;
    fatal_error_ = outcome.error();
    loop_.stop();
  };
  std::visit(Overloaded{
                 [&](Directions& directions) { must(follow(directions)); },
                 [&](Welcome& site) { must(take_welcome(std::move(site))); },
                 [&](Refusal& refusal) { take_refusal(refusal); },
                 [&](ClientReply& reply) { clients_.reply(reply); },
                 [&](Launch& order) { launch(std::move(order)); },
                 [&](Order& order) { attempts_.obey(order); },
                 [&](WatchSubmitter& submitter) { submitters_.watch(submitter); },
                 [&](AgentFound& found) { neighbours_.learn(found); },
                 [&](NodeQuestion& asked) { answer(asked); },
             },
             message.body);
}

void Agent::answer(const NodeQuestion& asked) {
  if (const auto* request = std::get_if<ReadTimeline>(&asked.body)) {
    attempts_.ask_for_timeline(asked.question, *request);
  } else if (care_) {
    report(NodeAnswer{asked.question, view_ledger(care_->ledger())});
  } else {
    report(NodeAnswer{asked.question, Refusal{.message = "The node keeps no ledger"}});
  }
}

void Agent::take_refusal(const Refusal& refusal) {
  if (refusal.kind == RefusalKind::kBusy) return controller_.give_way(refusal.message);
  fatal_error_ = Error{refusal.message};
  if (!keepers_) return loop_.stop();
  // The node has left the configuration, and its jobs are no longer the cluster's.
  is_registered_ = false;
  leave();
}

Result<> Agent::follow(const Directions& directions) {
  if (!network_) return {};
  controller_.follow(directions);
  neighbours_.doubt_all();
  if (!directions.files.empty()) {
    for (const Result<>& kept : {keep_fetched_files(paths_, directions.files),
                                 keep_fetched_programs(paths_, directions.programs)}) {
      if (!kept) log_text(Severity::kWarning, kept.error().message);
    }
  }
  const Result<> listening = listen_for_agents(directions.agent_port);
  if (listening) return {};
  const std::string fault = listening.error().message + "; each node of a host needs its own Port";
  // Commands on this host reach a fellow without TCP, and running jobs need their agent.
  if (!keepers_ && !has_fellow_agent(paths_, node_)) return Failure(Error{fault});
  log_text(Severity::kError, fault);
  return {};
}

Result<> Agent::take_welcome(Welcome site) {
  if (!site.node.name.empty() && site.node.name != node_) {
    true_name_ = site.node.name;
    loop_.stop();
    return {};
  }
  site_ = std::move(site);
  find_site_programs(options_, site_);
  if (is_node()) BH_TRY(settle_in());
  is_registered_ = true;
  if (is_node()) {
    devices_.start(site_, [this] { register_host(); });
  } else {
    tunnels_.configure(nullptr, site_.life);
    register_host();
    for (const AttemptId attempt : attempts_.running()) {
      attempts_.obey({attempt, EndAttempt{node_lost("")}});
    }
  }
  log(Severity::kInfo, "registered with cluster {}{}", site_.cluster,
      is_node() ? "" : " as a login host, which takes no jobs");
  announce_ready();
  return {};
}

void Agent::register_host() {
  registration_is_due_ = false;
  if (is_node() && !devices_.is_done()) return;
  Register registration{format("{}/{}", boot_id(), spool_id_), attempts_.known()};
  if (network_ && is_node()) {
    const std::string fault = fault_of_fetched_programs(options_, site_);
    registration.hardware = read_hardware(fault.empty() ? devices_.fault() : fault);
  }
  report(std::move(registration));
  if (!is_node()) return;
  report_health_regularly();
  attempts_.repeat_reports();
}

}  // namespace bulkhead
