#include "agent/clients.h"

#include <unistd.h>

#include "base/overloaded.h"
#include "wire/codec.h"

namespace bulkhead {
namespace {

constexpr size_t kMostConnectionsPerUser = 4096;

}  // namespace

// A keeper may still answer a request that it got from the agent before this one.
uint64_t Clients::first_request_number() { return SteadyClock::now().time_since_epoch().count(); }

void Clients::accept(Fd socket) {
  const auto peer = peer_of(socket.get());
  if (!peer || connections_by_user_[peer->uid] >= kMostConnectionsPerUser) return;
  ++connections_by_user_[peer->uid];
  auto owned = std::make_unique<Client>(
      Client{std::make_unique<Link>(loop_, std::move(socket), kLargestRequest), *peer});
  Client* client = owned.get();
  clients_[client] = std::move(owned);
  client->link->start([this, client](Frame frame) { receive(client, std::move(frame)); },
                      [this, client] { drop(client); });
}

void Clients::drop(Client* client) {
  if (requests_.erase(client->request) > 0 && with_keepers_.erase(client->request) == 0) {
    hooks_.to_controller(ClientGone{client->request});
  }
  if (--connections_by_user_[client->peer.uid] == 0) connections_by_user_.erase(client->peer.uid);
  clients_.erase(client);
}

void Clients::receive(Client* client, Frame frame) {
  if (requests_.contains(client->request) || client->link->unsent_bytes() > 0) return drop(client);
  const uint64_t id = client->request = ++last_request_;
  requests_[id] = client;
  const Peer& peer = client->peer;
  if (geteuid() != 0 && peer.uid != geteuid()) {
    const Reply refusal =
        access_denied(format("this cluster serves only user {}, who started it", geteuid()));
    return reply({id, encode(refusal)});
  }
  auto message = decode<FromClient>(frame.payload);
  if (!message) return refuse(id, RefusalKind::kInvalid, "The agent cannot read this request");
  const auto ask_keeper = [&](AttemptId attempt, const ToKeeper& question) {
    with_keepers_[id] = attempt;
    if (hooks_.to_keeper(attempt, question, std::move(frame.descriptors))) return;
    // When srun or sbcast asks, the launch may still be on its way here.
    const bool attaches = !std::holds_alternative<MeterFor>(question.body);
    refuse(id, attaches ? RefusalKind::kUnavailable : RefusalKind::kAlreadyEnded,
           "The job is not running on this node");
  };
  std::visit(
      Overloaded{
          [&](Opaque& request) {
            if (hooks_.to_controller(
                    ClientRequest{id, peer.uid, peer.gid, peer.pid, std::move(request.bytes)})) {
              return;
            }
            refuse(id, RefusalKind::kUnavailable, kNoContact, "the controller is not running");
          },
          [&](AttachStep& request) {
            ask_keeper(request.attempt, {AttachFor{id, peer.uid, request, peer.pid}});
          },
          [&](Visit& request) {
            ask_keeper(request.attempt, {VisitFor{id, peer.uid, request}});
          },
          [&](auto&) { refuse(id, RefusalKind::kInvalid, "The agent cannot read this request"); },
          [&](ReadMeter& request) {
            ask_keeper(request.attempt, {MeterFor{id, peer.uid, request}});
          },
      },
      message->body);
}

void Clients::reply(const ClientReply& reply) {
  with_keepers_.erase(reply.client);
  if (const auto request = requests_.extract(reply.client))
    request.mapped()->link->send(reply.reply);
}

void Clients::refuse(uint64_t request, RefusalKind kind, std::string message, std::string detail) {
  reply({request, encode(Reply(Refusal{kind, std::move(message), std::move(detail)}))});
}

void Clients::controller_is_gone() {
  for (auto next = requests_.begin(); next != requests_.end();) {
    const uint64_t id = (next++)->first;
    if (with_keepers_.contains(id)) continue;
    refuse(id, RefusalKind::kInterrupted, kNoContact,
           "the controller went away, and the request may have been carried out");
  }
}

void Clients::attempt_is_over(AttemptId attempt) {
  for (auto next = with_keepers_.begin(); next != with_keepers_.end();) {
    const auto [id, asked_of] = *next++;
    if (asked_of != attempt) continue;
    refuse(id, RefusalKind::kAlreadyEnded, "Job/step already completing or completed");
  }
}

}  // namespace bulkhead
