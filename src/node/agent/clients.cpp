#include "node/agent/clients.h"

#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "base/overloaded.h"
#include "wire/codec.h"

namespace bulkhead::node::inline agent {
namespace {

using Call = Allowances::Call;

constexpr size_t kMostConnections = 32768;
// A user is served a second's worth of these in a second. The controller paces submissions itself.
constexpr std::chrono::microseconds kRequestCost(200);
constexpr std::chrono::microseconds kTunnelCost(1000);
constexpr size_t kBytesPerMicrosecond = 200;
constexpr size_t kLongestReplyBacklog = size_t{1} << 20;
// Of requests that never end, and replies that are never read.
constexpr size_t kMostHeldPerUser = size_t{256} << 20;
// Of requests that wait for their turn.
constexpr size_t kMostDelayedPerUser = size_t{64} << 20;
// In bytes. It keeps one user's delayed requests to 256 of the agent's descriptors.
constexpr size_t kDescriptorWeight = size_t{256} << 10;
constexpr size_t kHarmlessClients = 16;
constexpr std::chrono::milliseconds kSheddingInterval(200);

// A tunnel takes two descriptors, and the keepers need some.
size_t most_connections() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return std::min<size_t>(files.rlim_cur / 3, kMostConnections);
}

// A Request is a oneof, and Submit is its first field.
bool is_submission(const std::optional<FromClient>& message) {
  const auto* request = message ? std::get_if<Opaque>(&message->body) : nullptr;
  return request != nullptr && request->bytes.starts_with('\x0a');
}

std::chrono::microseconds cost_of(const std::optional<FromClient>& message, size_t bytes) {
  const std::chrono::microseconds for_size(bytes / kBytesPerMicrosecond);
  if (is_submission(message)) return for_size;
  const bool dials = message && std::holds_alternative<OpenTunnel>(message->body);
  return for_size + (dials ? kTunnelCost : kRequestCost);
}

}  // namespace

size_t Clients::Received::weight() const { return bytes + descriptors.size() * kDescriptorWeight; }

// A keeper may still answer a request that it got from the agent before this one.
Clients::Clients(EventLoop& loop, Hooks hooks)
    : loop_(loop),
      hooks_(std::move(hooks)),
      allowances_(most_connections()),
      last_request_(SteadyClock::now().time_since_epoch().count()) {}

void Clients::accept(Fd socket) {
  const auto peer = peer_of(socket.get());
  if (!peer) return;
  if (!allowances_.take_connection(peer->uid)) {
    const std::string frame = framed(encode(Reply(Refusal{
        RefusalKind::kUnavailable, kNoContact, "you have too many connections to this agent"})));
    send(socket.get(), frame.data(), frame.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    return;
  }
  auto owned = std::make_unique<Client>(loop_, std::move(socket), *peer);
  Client* client = owned.get();
  clients_[client] = std::move(owned);
  client->link.start([this, client](Frame frame) { receive(client, std::move(frame)); },
                     [this, client] { drop(client); });
  if (clients_.size() > kHarmlessClients && !std::exchange(shedding_is_due_, true))
    shedding_.after(kSheddingInterval, [this] { shed_hoarders(); });
}

void Clients::drop(Client* client) {
  for (const OpenRequest& request : client->open) {
    requests_.erase(request.id);
    if (with_controller_.erase(request.id) > 0) hooks_.to_controller(ClientGone{request.id});
  }
  end_delay(client);
  allowances_.return_connection(client->peer.uid);
  clients_.erase(client);
}

void Clients::shed_hoarders() {
  std::map<UserId, size_t> held;
  for (auto next = clients_.begin(); next != clients_.end();) {
    Client* client = (next++)->first;
    const size_t bytes = client->link.held_bytes();
    size_t& users = held[client->peer.uid];
    if (users + bytes > kMostHeldPerUser) {
      drop(client);
    } else {
      users += bytes;
    }
  }
  shedding_is_due_ = clients_.size() > kHarmlessClients;
  if (shedding_is_due_) shedding_.after(kSheddingInterval, [this] { shed_hoarders(); });
}

void Clients::receive(Client* client, Frame frame) {
  Received received{decode<FromClient>(frame.payload), std::move(frame.descriptors),
                    frame.payload.size()};
  const bool submits = is_submission(received.message);
  const bool is_alone = client->open.empty() && client->link.unsent_bytes() == 0;
  const bool joins_run = submits && client->only_submits &&
                         client->open.size() < kMostOpenRequests &&
                         client->open_bytes + received.bytes <= kLargestRequest &&
                         client->link.unsent_bytes() < kLongestReplyBacklog;
  if (!is_alone && !joins_run) return drop(client);
  client->only_submits = submits;
  // Before it is booked, or each new try would put the user's turn further off.
  if (delayed_bytes_[client->peer.uid] + received.weight() > kMostDelayedPerUser) {
    return refuse(open_request(client, 0), RefusalKind::kUnavailable,
                  "Too many of your requests wait for their turn on this host");
  }
  const Instant now = SteadyClock::now();
  const Instant turn =
      allowances_.book(client->peer.uid, cost_of(received.message, received.bytes), now);
  if (turn <= now) return serve(client, std::move(received));
  delay(client, std::move(received), std::chrono::ceil<std::chrono::milliseconds>(turn - now));
}

void Clients::delay(Client* client, Received received, std::chrono::milliseconds pause) {
  client->delayed_bytes = received.weight();
  delayed_bytes_[client->peer.uid] += client->delayed_bytes;
  client->link.pause_reading();
  client->delay.emplace(loop_).after(
      pause, [this, client, held = std::make_shared<Received>(std::move(received))] {
        end_delay(client);
        client->link.resume_reading();
        serve(client, std::move(*held));
      });
}

void Clients::end_delay(Client* client) {
  delayed_bytes_[client->peer.uid] -= std::exchange(client->delayed_bytes, 0);
}

uint64_t Clients::open_request(Client* client, size_t bytes) {
  const uint64_t id = ++last_request_;
  requests_[id] = client;
  client->open.push_back({id, bytes});
  client->open_bytes += bytes;
  return id;
}

void Clients::serve(Client* client, Received received) {
  const uint64_t id = open_request(client, received.bytes);
  const Peer& peer = client->peer;
  if (geteuid() != 0 && peer.uid != geteuid()) {
    const Reply refusal =
        access_denied(format("this cluster serves only user {}, who started it", geteuid()));
    return reply({id, encode(refusal)});
  }
  if (!received.message)
    return refuse(id, RefusalKind::kInvalid, "The agent cannot read this request");
  const auto ask = [&](AttemptId attempt, const ToKeeper& question) {
    ask_keeper(id, {attempt, peer.uid, received.bytes}, question, std::move(received.descriptors));
  };
  const Overloaded route{
      [&](Opaque& request) {
        with_controller_.insert(id);
        if (!hooks_.to_controller(ClientRequest{id, peer.uid, peer.gid, peer.pid,
                                                std::move(request.bytes), std::move(request.token),
                                                uptime_seconds()}))
          refuse(id, RefusalKind::kUnavailable, kNoContact, "the controller is not running");
      },
      [&](AttachStep& request) {
        ask(request.attempt, {AttachFor{id, peer.uid, request, peer.pid}});
      },
      [&](Visit& request) {
        ask(request.attempt, {VisitFor{id, peer.uid, request}});
      },
      [&](ReadMeter& request) {
        ask(request.attempt, {MeterFor{id, peer.uid, request}});
      },
      [&](OpenTunnel& request) {
        open_tunnel(id, {.uid = peer.uid, .node = received.message->node, .request = request});
      },
      [&](SallocEnd& salloc_end) {
        hooks_.on_salloc_end(peer.pid, salloc_end);
        reply({id, encode(Reply(Changed{}))});
      },
  };
  std::visit(route, received.message->body);
}

void Clients::ask_keeper(uint64_t id, const KeeperCall& call, const ToKeeper& question,
                         std::vector<Fd> descriptors) {
  if (!allowances_.take_call(call.uid, Call::kKeeper, call.bytes))
    return refuse(id, RefusalKind::kUnavailable, "Too many of your requests wait on this node");
  with_keepers_[id] = call;
  if (hooks_.to_keeper(call.attempt, question, std::move(descriptors))) return;
  // When srun or sbcast asks, the launch may still be on its way here.
  const bool attaches = !std::holds_alternative<MeterFor>(question.body);
  refuse(id, attaches ? RefusalKind::kUnavailable : RefusalKind::kAlreadyEnded,
         "The job is not running on this node");
}

// A Refusal has the same bytes as a Reply and as a TunnelMessage.
void Clients::open_tunnel(uint64_t id, const TunnelFor& tunnel) {
  const size_t bytes = tunnel.node.size() + tunnel.request.id.size();
  if (!allowances_.take_call(tunnel.uid, Call::kDial, bytes))
    return refuse(id, RefusalKind::kUnavailable, "too many of your connections are being made");
  hooks_.dial(tunnel.node, [this, id, tunnel, bytes](Result<std::unique_ptr<Link>> link) {
    allowances_.return_call(tunnel.uid, Call::kDial, bytes);
    if (!link) {
      const bool is_hopeless = link.error().system_code == ENOENT;
      return refuse(id, is_hopeless ? RefusalKind::kInvalid : RefusalKind::kUnavailable,
                    link.error().message);
    }
    const auto request = requests_.extract(id);
    if (!request) return;
    Client* client = request.mapped();
    client->other_agent = std::move(*link);
    client->other_agent->send(encode(tunnel));
    client->forwarder.emplace(loop_, tunnel::Forwarder::Side::kCommand, client->link,
                              *client->other_agent, tunnel.request,
                              [this, client] { drop(client); });
  });
}

void Clients::reply(const ClientReply& reply) {
  with_controller_.erase(reply.client);
  if (const auto call = with_keepers_.extract(reply.client))
    allowances_.return_call(call.mapped().uid, Call::kKeeper, call.mapped().bytes);
  const auto request = requests_.extract(reply.client);
  if (!request) return;
  Client& client = *request.mapped();
  std::deque<OpenRequest>& open = client.open;
  std::ranges::lower_bound(open, reply.client, {}, &OpenRequest::id)->reply = reply.reply;
  for (; !open.empty(); open.pop_front()) {
    const OpenRequest& first = open.front();
    if (!first.reply) break;
    client.link.send(*first.reply);
    client.open_bytes -= first.bytes;
  }
}

void Clients::refuse(uint64_t request, RefusalKind kind, RefusalMessage message,
                     std::string detail) {
  reply({request, encode(Reply(Refusal{kind, std::move(message), std::move(detail)}))});
}

void Clients::controller_is_gone() {
  for (const uint64_t id : std::exchange(with_controller_, {})) {
    refuse(id, RefusalKind::kInterrupted, kNoContact,
           "the controller went away, and the request may have been carried out");
  }
}

void Clients::attempt_is_over(AttemptId attempt) {
  for (auto next = with_keepers_.begin(); next != with_keepers_.end();) {
    const auto [id, call] = *next++;
    if (call.attempt == attempt) refuse(id, RefusalKind::kAlreadyEnded, kJobIsOver);
  }
}

}  // namespace bulkhead::node::inline agent
