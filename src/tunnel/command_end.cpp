#include "tunnel/command_end.h"

#include <fcntl.h>

#include <algorithm>

#include "api/session/agent_call.h"
#include "base/environment.h"
#include "base/text.h"
#include "wire/codec.h"

namespace bulkhead::tunnel {
namespace {

constexpr size_t kTunnelIdLength = 20;  // random, since it names the node end's socket
constexpr std::chrono::milliseconds kFirstTunnelPause(10);
constexpr std::chrono::milliseconds kLongestTunnelPause(1000);
constexpr std::chrono::seconds kOutOfReachAfter(1);   // then the job is checked for an early end
constexpr std::chrono::seconds kHurriedPatience(10);  // the job is cancelled, or its node is down
constexpr std::chrono::seconds kLeastGreetingTime(10);

// The descriptor is the one that a keeper on this host would get.
StreamShape shape_of(const Fd& descriptor) {
  const int mode = fcntl(descriptor.get(), F_GETFL) & O_ACCMODE;
  return {.to_node = mode != O_WRONLY, .from_node = mode != O_RDONLY};
}

uint32_t chosen_patience() {
  const std::string text = get_variable("BULKHEAD_RECONNECT_SECONDS").value_or("");
  return parse_number<uint32_t>(text).value_or(0);
}

}  // namespace

CommandEnd::CommandEnd(const StatePaths& paths, Channel& command, RemoteCall call,
                       uint32_t window_bytes, std::chrono::seconds retry_patience)
    : paths_(paths),
      command_(command),
      number_(call.number),
      node_(std::move(call.node)),
      opening_{random_text(kTunnelIdLength), true, chosen_patience()},
      streams_(window_bytes),
      patience_(retry_patience) {
  TunnelRequest& request = request_.emplace(TunnelRequest{
      std::move(call.request), {}, window_bytes, static_cast<uint32_t>(retry_patience.count())});
  for (Fd& descriptor : call.descriptors) {
    const StreamShape& shape = request.streams.emplace_back(shape_of(descriptor));
    streams_.add(std::move(descriptor), shape.to_node, shape.from_node);
  }
}

Instant CommandEnd::watch(PollSet& set) {
  if (SteadyClock::now() >= greeting_due()) {
    hear();  // this process may have been stopped while the greeting came
    if (connection_ && !is_greeted_)
      lose_connection({RefusalKind::kUnavailable, "no answer came through this host's agent"});
  }
  if (needs_node_ && !request_ && !is_abandoned_ && streams_.has_received_all()) hang_up();
  if (needs_node_ && !connection_ && SteadyClock::now() >= next_try_) connect();
  if (is_over()) return kNever;
  streams_.watch(set);
  if (!connection_) return needs_node_ ? next_try_ : kNever;
  const bool has_told = !is_greeted_ || streams_.tell(*connection_);
  if (is_greeted_ && std::exchange(wind_up_is_due_, false))
    connection_->queue(encode(TunnelMessage{WindUp{}}));
  const bool has_more = connection_->flush() && (!has_told || connection_->unsent_bytes() > 0);
  set.add(connection_->fd(), POLLIN | (has_more ? POLLOUT : 0), [this] { hear(); });
  return greeting_due();
}

std::chrono::seconds CommandEnd::patience() const {
  return hurries_ ? std::min(patience_, kHurriedPatience) : patience_;
}

// Never before the patience is used up: closing a connection may dismiss the node end, so no try
// can follow.
Instant CommandEnd::greeting_due() const {
  return connection_ && !is_greeted_ ? tried_at_ + std::max(patience(), kLeastGreetingTime)
                                     : kNever;
}

bool CommandEnd::is_out_of_reach() const {
  return needs_node_ && !is_greeted_ && SteadyClock::now() > lost_since_ + kOutOfReachAfter;
}

void CommandEnd::abandon() {
  is_abandoned_ = true;
  streams_ = TunnelStreams();
  if (is_greeted_ || opening_.is_new) hang_up();
}

void CommandEnd::connect() {
  tried_at_ = SteadyClock::now();
  auto socket = api::connect_to_agent(paths_, paths_.client_socket());
  if (!socket) return lose_connection(socket.error());
  connection_.emplace(std::move(*socket))
      .queue(encode(FromClient{.body = opening_, .node = node_}));
}

void CommandEnd::hear() {
  const bool is_open = connection_->fill();
  while (connection_) {
    const auto frame = connection_->take();
    if (!frame) break;
    auto message = decode<TunnelMessage>(frame->payload);
    if (!message) continue;
    if (const auto* refusal = std::get_if<Refusal>(&message->body))
      return lose_connection(*refusal);
    if (const auto* hello = std::get_if<NodeEndHello>(&message->body)) greet(*hello);
    if (auto* reply = std::get_if<TunnelReply>(&message->body)) answer(std::move(reply->reply));
    if (connection_ && !streams_.hear(*message))
      return give_up({.message = "its streams arrived damaged"});
  }
  if (connection_ && !is_open)
    lose_connection({RefusalKind::kUnavailable, "this host's agent went away"});
}

void CommandEnd::greet(const NodeEndHello& hello) {
  if (is_abandoned_) return hang_up();
  opening_.is_new = false;
  is_greeted_ = true;
  patience_ = std::chrono::seconds(hello.patience_seconds);
  pause_ = {};
  if (request_) connection_->queue(encode(TunnelMessage{*request_}));
  streams_.rewind();
  wind_up_is_due_ = winds_up_;
}

void CommandEnd::answer(std::string reply) {
  if (!std::exchange(request_, std::nullopt)) return;
  const auto read = decode<Reply>(reply);
  command_.queue(encode(TunnelProcessMessage{CallReply{number_, std::move(reply)}}));
  if (read && !std::holds_alternative<Refusal>(*read)) return;
  streams_ = TunnelStreams();
  hang_up();
}

// Only a try that has failed makes it give up, so time that it spent stopped does no harm.
void CommandEnd::lose_connection(const Refusal& why) {
  const Instant now = SteadyClock::now();
  connection_.reset();
  if (!request_ && !is_abandoned_ && streams_.has_received_all()) return hang_up();
  if (why.kind != RefusalKind::kUnavailable) return give_up(why);
  if (std::exchange(is_greeted_, false)) lost_since_ = now;
  const auto lost_for = std::chrono::duration_cast<std::chrono::seconds>(now - lost_since_);
  if (lost_for >= patience()) {
    return give_up({RefusalKind::kUnavailable, format("no contact for {} seconds: {}",
                                                      lost_for.count(), why.detail_or_message())});
  }
  pause_ = std::clamp(2 * pause_, kFirstTunnelPause, kLongestTunnelPause);
  next_try_ = now + pause_;
}

void CommandEnd::give_up(Refusal why) {
  if (request_) {
    answer(encode(Reply(std::move(why))));
  } else {
    command_.queue(encode(
        TunnelProcessMessage{TunnelLost{format("lost node {}: {}", node_, why.message.text)}}));
  }
  // The command hears why before it sees its descriptors close.
  command_.flush();
  streams_ = TunnelStreams();
  hang_up();
}

// The agent then says farewell to the node end.
void CommandEnd::hang_up() {
  needs_node_ = is_greeted_ = false;
  connection_.reset();
}

}  // namespace bulkhead::tunnel
