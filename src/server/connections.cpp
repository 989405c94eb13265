#include <unistd.h>

#include <algorithm>

#include "base/overloaded.h"
#include "io/log.h"
#include "server/server.h"
#include "wire/codec.h"
#include "wire/unix_socket.h"

namespace bulkhead {

void Server::accept(Fd socket) {
  const auto peer = peer_of(socket.get());
  if (!peer || (peer->uid != 0 && peer->uid != geteuid())) return;
  const ConnectionId id = ++last_connection_;
  Link& link = *(connections_[id].link = std::make_unique<Link>(loop_, std::move(socket)));
  link.start([this, id](const Frame& frame) { receive(id, frame); },
             [this, id] { disconnect(id); });
}

void Server::disconnect(ConnectionId id) {
  const auto entry = connections_.extract(id);
  if (!entry || entry.mapped().node.empty()) return;
  log(Severity::kInfo, "node {} has disconnected", entry.mapped().node);
  waiters_.erase(waiters_.lower_bound({id, 0}), waiters_.lower_bound({id + 1, 0}));
  note_registration(id);
  apply(Reported{entry.mapped().node, id, AgentLeft{}});
}

void Server::receive(ConnectionId id, const Frame& frame) {
  auto message = decode<FromAgent>(frame.payload);
  const std::string node = connections_.at(id).node;
  if (!message || node.empty() != std::holds_alternative<AgentHello>(message->body)) {
    log(Severity::kWarning, "dropping an agent that sent an unreadable message");
    return disconnect(id);
  }
  std::visit(Overloaded{
                 [&](AgentHello& hello) { greet(id, hello.node); },
                 [&](ClientRequest& request) { take_request(id, request); },
                 [](FindAgent&) {},
                 [&](ClientGone& gone) {
                   waiters_.erase({id, gone.client});
                   apply(CallerLeft{{id, gone.client}});
                 },
                 [&](auto& report) {
                   take_report({node, id, std::move(report)});
                 },
             },
             message->body);
}

void Server::greet(ConnectionId id, const std::string& node) {
  const auto earlier = std::find_if(connections_.begin(), connections_.end(),
                                    [&](const auto& entry) { return entry.second.node == node; });
  if (!node.empty() && earlier != connections_.end()) disconnect(earlier->first);
  connections_.at(id).node = node;
  welcome(id, node);
}

// An agent answers by registering, whenever it gets this.
void Server::welcome(ConnectionId id, const std::string& node) {
  const ClusterConfig& cluster = *settings_.cluster;
  const auto spec = std::find_if(cluster.nodes.begin(), cluster.nodes.end(),
                                 [&](const NodeSpec& each) { return each.name == node; });
  if (spec == cluster.nodes.end()) {
    unregistered_.erase(id);
    return send(id, Refusal{.message = format("the configuration has no node '{}'", node)});
  }
  send(id, Welcome{cluster.name, *spec, cluster.containment,
                   static_cast<uint32_t>(cluster.nodes.size()), cluster.scripts, cluster.node_life,
                   cluster.devices});
}

void Server::take_report(Reported report) {
  if (!connections_.contains(report.connection)) return;
  if (deferred_reports_) return deferred_reports_->push_back(std::move(report));
  if (std::holds_alternative<Register>(report.report)) note_registration(report.connection);
  apply(std::move(report));
}

}  // namespace bulkhead
