#include "node/agent/agent.h"

#include <unistd.h>

#include <csignal>
#include <utility>

#include "base/files.h"
#include "base/overloaded.h"
#include "base/text.h"
#include "base/users.h"
#include "io/daemon.h"
#include "io/log.h"
#include "node/agent/host_files.h"
#include "node/contain/host.h"

namespace bulkhead::node::inline agent {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

constexpr milliseconds kRegistrationPause(1000);
constexpr milliseconds kLeavingInterval(5);
constexpr milliseconds kKillingInterval(200);
constexpr seconds kReadingsInterval(60);
constexpr seconds kLeavingGrace(3);
constexpr seconds kLeavingPatience(20);
// Beyond this, commands are asked to come again, and samples are dropped.
constexpr size_t kMostBytesForController = size_t{64} << 20;

}  // namespace

Agent::Agent(EventLoop& loop, AgentOptions options, Hardware hardware)
    : loop_(loop),
      options_(std::move(options)),
      attempts_(loop, paths_.spool(node_),
                {.report = [this](auto body) { report(std::move(body)); },
                 .reply = [this](const ClientReply& reply) { clients_.reply(reply); },
                 .on_end =
                     [this](AttemptId attempt) {
                       clients_.attempt_is_over(attempt);
                       if (compute_.care()) compute_.care()->job_ended(attempt);
                     },
                 .on_keeper_done = [this](AttemptId attempt) { compute_.pacer().ended(attempt); },
                 .on_idle_keeper =
                     [this](std::unique_ptr<Link> keeper) {
                       if (compute_.keepers()) compute_.keepers()->put_back(std::move(keeper));
                     },
                 .on_withheld_change = [this] { report_health(); },
                 .on_forgotten =
                     [this] {
                       if (std::exchange(registration_is_due_, true)) return;
                       registration_.after(kRegistrationPause, [this] { register_host(); });
                     },
                 .on_no_room = [this](const NoRoom& lack) { compute_.room().note(lack); }}),
      compute_(loop, paths_, node_, std::move(hardware), site_, attempts_,
               [this] { report_health(); }),
      clients_(loop,
               {.to_controller = [this](auto body) { return report(std::move(body)); },
                .to_keeper = std::bind_front(&Attempts::send, &attempts_),
                .dial = std::bind_front(&Neighbours::connect, &neighbours_),
                .on_salloc_end = std::bind_front(&Submitters::take_salloc_end, &submitters_)}) {}

Result<> Agent::start() {
  if (!options_.controllers.empty()) {
    BH_LET(network_, Network::open(loop_, options_.membership));
  }
  BH_TRY(make_directories(paths_.spool(node_), 0755));
  BH_TRY(read_identity());
  attempts_.recover();
  BH_TRY(logins_.listen(paths_, node_));
  BH_TRY(tunnels_.start(network_ != nullptr));
  BH_LET(Fd keepers, listen_at(paths_.keeper_socket(node_), 0600));
  keeper_listener_.emplace(loop_, std::move(keepers),
                           [this](Fd socket) { attempts_.accept_keeper(std::move(socket)); });
  BH_LET(Fd clients, listen_at(paths_.agent_socket(node_), 0666));
  client_listener_.emplace(loop_, std::move(clients),
                           [this](Fd socket) { clients_.accept(std::move(socket)); });
  return join_cluster();
}

// A spool that was wiped has a new id, and the controller then relies on it no more.
Result<> Agent::read_identity() {
  const std::string path = paths_.spool(node_) + "/id";
  spool_id_ = read_file(path).value_or("");
  if (!spool_id_.empty()) return {};
  spool_id_ = random_text(8);
  return replace_file(path, spool_id_);
}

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
  if (!true_name_.empty() || (fatal_error_ && !compute_.keepers())) return;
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
                 [&](Launch& order) { compute_.launch(std::move(order)); },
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
  } else if (compute_.care()) {
    report(NodeAnswer{asked.question, compute_.care()->view_ledger()});
  } else {
    report(NodeAnswer{asked.question, Refusal{.message = "The node keeps no ledger"}});
  }
}

void Agent::take_refusal(const Refusal& refusal) {
  if (refusal.kind == RefusalKind::kBusy) return controller_.give_way(refusal.message.text);
  fatal_error_ = Error{refusal.message.text};
  if (!compute_.keepers()) return loop_.stop();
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
  if (!compute_.keepers() && !has_fellow_agent(paths_, node_)) return Failure(Error{fault});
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
  site_.configuration =
      options_.fetches_files ? paths_.fetched_conf() : paths_.last_configuration();
  if (is_node()) {
    BH_TRY(compute_.configure(spool_id_));
    tunnels_.configure(std::bind_front(&KeeperPool::start_node_end, &*compute_.keepers()),
                       site_.life);
  }
  is_registered_ = true;
  if (is_node()) {
    compute_.devices().start(site_, [this] { register_host(); });
  } else {
    tunnels_.configure(nullptr, site_.life);
    register_host();
    for (const AttemptId attempt : attempts_.running())
      attempts_.obey({attempt, EndAttempt{node_lost("")}});
  }
  log(Severity::kInfo, "registered with cluster {}{}", site_.cluster,
      is_node() ? "" : " as a login host, which takes no jobs");
  announce_ready();
  return {};
}

void Agent::register_host() {
  registration_is_due_ = false;
  if (is_node() && !compute_.devices().is_done()) return;
  Register registration{format("{}/{}", boot_id(), spool_id_), attempts_.known()};
  if (is_node()) registration.gpus = compute_.gpu_places();
  if (network_ && is_node()) {
    const std::string fault = fault_of_fetched_programs(options_, site_);
    registration.hardware = compute_.hardware();
    if (!fault.empty()) registration.hardware->fault = fault;
  }
  report(std::move(registration));
  if (!is_node()) return;
  report_health_regularly();
  attempts_.repeat_reports();
}

void Agent::report_health() {
  if (auto health = compute_.health()) report(std::move(*health));
}

void Agent::report_health_regularly() {
  report_health();
  readings_.after(kReadingsInterval, [this] { report_health_regularly(); });
}

void Agent::leave() {
  if (compute_.is_closed()) return;
  compute_.close();
  report_health();
  const Outcome stopped{.state = JobState::kCancelled,
                        .cause = Cause::kCancelled,
                        .explanation = "The job was cancelled because the cluster was stopped.",
                        .cancelled_by = geteuid()};
  for (const AttemptId attempt : attempts_.running())
    attempts_.obey({attempt, EndAttempt{stopped}});
  check_leaving(SteadyClock::now());
}

void Agent::check_leaving(Instant began) {
  const auto spent = SteadyClock::now() - began;
  const std::vector<AttemptId> running = attempts_.running();
  const bool all_told = attempts_.known().empty() || !is_registered_;
  if ((running.empty() && all_told) || spent > kLeavingPatience) return loop_.stop();
  const bool is_late = spent > kLeavingGrace;
  for (const AttemptId attempt : running) {
    if (is_late) attempts_.obey({attempt, SignalAttempt{SIGKILL, SignalScope::kEverything}});
  }
  leaving_check_.after(is_late ? kKillingInterval : kLeavingInterval,
                       [this, began] { check_leaving(began); });
}

Result<> Agent::shut_down() {
  client_listener_.reset();
  gate_.reset();
  tunnels_.configure(nullptr, site_.life);
  compute_.shut_down();
  if (fatal_error_) return Failure(*fatal_error_);
  return {};
}

}  // namespace bulkhead::node::inline agent
