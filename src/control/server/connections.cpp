#include <cstdint>
#include <utility>

#include "base/overloaded.h"
#include "base/users.h"
#include "control/server/server.h"
#include "io/log.h"
#include "wire/codec.h"

namespace bulkhead {
namespace {

bool is_same_agent(const Agents::Connection& earlier, const Agents::Connection& later) {
  // On the Unix socket, the lock on the pid file shows that the earlier one is gone.
  return earlier.address == later.address &&
         (later.address.empty() || (earlier.hello.instance == later.hello.instance &&
                                    earlier.hello.host == later.hello.host));
}

std::string describe_origin(const Agents::Connection& agent) {
  return agent.address.empty() ? "the controller's host"
                               : format("{} ({})", agent.hello.host, agent.address);
}

// The node that an agent stands for, unless it names one.
const NodeSpec* implied_node(const Roster& roster, const Agents::Connection& agent) {
  if (!agent.hello.node.empty() || agent.hello.only_relays) return nullptr;
  return roster.node_on(agent.hello.host, agent.address);
}

Result<std::optional<JobView>> find_attempt(History& history, AttemptId attempt) {
  BH_LET(std::optional<StoredTimeline> stored, history.find_timeline(attempt));
  if (!stored) return std::nullopt;
  JobView found{std::move(stored->job)};
  // A report that is merely repeated needs no steps.
  const Job& job = found.job;
  if (!job.run || (is_final(job.state) && !job.run->findings)) return found;
  return history.find_attempt(attempt);
}

}  // namespace

Result<> Server::start_listening() {
  BH_TRY(agents_.listen(paths_.controller_socket(), settings_.cluster->membership));
  agents_.set_pace(settings_.roster->directions(nullptr, false));
  return {};
}

void Server::drop_connections() {
  agents_.clear();
  turns_.clear();
  inquiries_.drop_all();
  waiters_.clear();
  events_.stop();
}

void Server::disconnect(ConnectionId id) {
  const std::string name = agents_.remove(id);
  if (name.empty()) return;
  log(Severity::kInfo, "the agent of {} has disconnected", name);
  waiters_.erase(waiters_.lower_bound({id, 0}), waiters_.lower_bound({id + 1, 0}));
  turns_.withdraw({id, 0}, {id, UINT64_MAX});
  inquiries_.lose(id);
  note_registration(id);
  apply(Reported{name, id, AgentLeft{}});
}

void Server::receive(ConnectionId id, const Frame& frame) {
  auto message = decode<FromAgent>(frame.payload);
  Agents::Connection& agent = *agents_.find(id);
  if (!message && !agent.name.empty()) {
    if (std::exchange(agent.has_been_unreadable, true)) return;
    return log(Severity::kWarning, "passing over messages from {}, which may be of a later release",
               agent.name);
  }
  if (!message || agent.name.empty() != std::holds_alternative<AgentHello>(message->body)) {
    log(Severity::kWarning, "dropping an agent that sent an unreadable message");
    return disconnect(id);
  }
  std::visit(Overloaded{
                 [&](AgentHello& hello) { greet(id, std::move(hello)); },
                 [&](ClientRequest& request) { take_request(id, request); },
                 [&](ClientGone& gone) {
                   waiters_.erase({id, gone.client});
                   turns_.withdraw({id, gone.client}, {id, gone.client});
                   apply(CallerLeft{{id, gone.client}});
                 },
                 [&](FindAgent& question) { send(id, locate(question.node)); },
                 [&](UseSamples& samples) { take_samples(agent.name, samples); },
                 [&](NodeAnswer& answer) { inquiries_.take(id, answer); },
                 [&](auto& report) {
                   take_report({agent.name, id, std::move(report)});
                 },
             },
             message->body);
}

void Server::greet(ConnectionId id, AgentHello hello) {
  Agents::Connection& agent = *agents_.find(id);
  agent.hello = std::move(hello);
  if (agent.hello.host.empty()) agent.hello.host = short_host_name();
  if (const NodeSpec* own = implied_node(*settings_.roster, agent)) agent.hello.node = own->name;
  // Login hosts may share a name, and each must be asked about its own processes only.
  const std::string name = agent.hello.node.empty()
                               ? format("{}/{}", agent.hello.host, agent.hello.instance)
                               : agent.hello.node;
  if (const auto earlier = agents_.named(name)) {
    Agents::Connection& holder = *agents_.find(*earlier);
    if (!is_same_agent(holder, agent)) {
      const std::string clash = format("both {} and {} claim to be {}; the first is kept",
                                       describe_origin(holder), describe_origin(agent), name);
      if (!std::exchange(holder.has_had_rival, true)) log_text(Severity::kError, clash);
      // If the first has rebooted, its kernel answers this with a reset.
      if (!holder.address.empty()) holder.link->send("");
      return send(id, Refusal{RefusalKind::kBusy, clash});
    }
    disconnect(*earlier);
  }
  agents_.give_name(id, name);
  welcome(id);
}

// An agent answers by registering, whenever it gets this.
void Server::welcome(ConnectionId id) {
  const Roster& roster = *settings_.roster;
  const Agents::Connection& agent = *agents_.find(id);
  // A login host has become a node, and says hello anew.
  if (implied_node(roster, agent) != nullptr) return disconnect(id);
  const NodeSpec* node = roster.find(agent.hello.node);
  if (node == nullptr && !agent.hello.node.empty()) {
    send(id, Refusal{.message = format("the configuration has no node '{}'", agent.hello.node)});
    return note_registration(id);
  }
  if (!agent.address.empty()) send(id, roster.directions(node, agent.hello.wants_files));
  send(id, roster.welcome(node, agent.address));
}

AgentFound Server::locate(const std::string& name) {
  const NodeSpec* node = settings_.roster->find(name);
  if (node == nullptr) return {name};
  const auto id = agents_.named(name);
  return {name, settings_.roster->endpoint_of(*node, id ? agents_.find(*id)->address : "")};
}

void Server::take_report(Reported report) {
  if (agents_.find(report.connection) == nullptr) return;
  const auto* registration = std::get_if<Register>(&report.report);
  if (registration != nullptr && shows_lost_store(*registration)) return;
  if (deferred_reports_) return deferred_reports_->push_back(std::move(report));
  if (registration != nullptr) note_registration(report.connection);
  // The agent repeats the report once it is back.
  if (const Result<> found = look_up_record(report); !found && is_outage(found.error()))
    return disconnect(report.connection);
  apply(std::move(report));
}

Result<> Server::look_up_record(Reported& report) {
  const auto* ended = std::get_if<AttemptEnded>(&report.report);
  if (ended == nullptr) return {};
  const Job* live = controller_->find_live_job(ended->attempt.job);
  if (live != nullptr && attempt_of(*live) == ended->attempt) return {};
  BH_LET(std::optional<JobView> stored, find_attempt(*look_ups_, ended->attempt));
  if (!stored) return {};
  if (committing_) bring_up_to_date(*stored, committing_->changes);
  bring_up_to_date(*stored, controller_->open_changes());
  report.record.emplace() = std::move(*stored);
  return {};
}

}  // namespace bulkhead
