#include "tunnel/command_end.h"

#include <fcntl.h>

#include <algorithm>

#include "api/session/agent_call.h"
#include "base/environment.h"
#include "base/text.h"
#include "wire/codec.h"

namespace bulkhead {
namespace {

constexpr size_t kTunnelIdLength = 20;
constexpr std::chrono::milliseconds kFirstTunnelPause(10);
constexpr std::chrono::milliseconds kLongestTunnelPause(1000);
constexpr std::chrono::seconds kOutOfReachAfter(1);
constexpr std::chrono::seconds kHurriedPatience(10);
constexpr std::chrono::seconds kLeastGreetingTime(10);

// The descriptor is the one that a keeper on this host would get.
LaneShape shape_of(const Fd& descriptor) {
  const int mode = fcntl(descriptor.get(), F_GETFL) & O_ACCMODE;
  return {.to_node = mode != O_WRONLY, .from_node = mode != O_RDONLY};
}

uint32_t chosen_patience() {
  const std::string text = get_variable("BULKHEAD_RECONNECT_SECONDS").value_or("");
  return parse_number<uint32_t>(text).value_or(0);
}

}  // namespace

Tunnel::Tunnel(const StatePaths& paths, Channel& command, RemoteCall call, uint32_t window_bytes,
               std::chrono::seconds retry_patience)
    : paths_(paths),
      command_(command),
      number_(call.number),
      node_(std::move(call.node)),
      opening_{random_text(kTunnelIdLength), true, chosen_patience()},
      lanes_(window_bytes),
      patience_(retry_patience) {
  TunnelRequest& request = request_.emplace(TunnelRequest{
      std::move(call.request), {}, window_bytes, static_cast<uint32_t>(retry_patience.count())});
  for (Fd& descriptor : call.descriptors) {
    const LaneShape& shape = request.lanes.emplace_back(shape_of(descriptor));
    lanes_.add(std::move(descriptor), shape.to_node, shape.from_node);
  }
}

Instant Tunnel::watch(PollSet& set) {
  if (SteadyClock::now() >= greeting_due()) {
    hear();  // this process may have been stopped while the greeting came
    if (line_ && !is_greeted_)
      lose_line({RefusalKind::kUnavailable, "no answer came through this host's agent"});
  }
  if (needs_node_ && !request_ && !is_abandoned_ && lanes_.has_received_all()) hang_up();
  if (needs_node_ && !line_ && SteadyClock::now() >= next_try_) connect();
  if (is_over()) return kNever;
  lanes_.watch(set);
  if (!line_) return needs_node_ ? next_try_ : kNever;
  const bool has_told = !is_greeted_ || lanes_.tell(*line_);
  if (is_greeted_ && std::exchange(wind_up_is_due_, false))
    line_->queue(encode(TunnelMessage{WindUp{}}));
  const bool has_more = line_->flush() && (!has_told || line_->unsent_bytes() > 0);
  set.add(line_->fd(), POLLIN | (has_more ? POLLOUT : 0), [this] { hear(); });
  return greeting_due();
}

std::chrono::seconds Tunnel::patience() const {
  return hurries_ ? std::min(patience_, kHurriedPatience) : patience_;
}

// Never before the patience is used up: closing a line may dismiss the relay, so no try can follow.
Instant Tunnel::greeting_due() const {
  return line_ && !is_greeted_ ? tried_at_ + std::max(patience(), kLeastGreetingTime) : kNever;
}

bool Tunnel::is_out_of_reach() const {
  return needs_node_ && !is_greeted_ && SteadyClock::now() > lost_since_ + kOutOfReachAfter;
}

void Tunnel::abandon() {
  is_abandoned_ = true;
  lanes_ = Lanes();
  if (is_greeted_ || opening_.is_new) hang_up();
}

void Tunnel::connect() {
  tried_at_ = SteadyClock::now();
  auto socket = connect_to_agent(paths_, paths_.client_socket());
  if (!socket) return lose_line(socket.error());
  line_.emplace(std::move(*socket)).queue(encode(FromClient{.body = opening_, .node = node_}));
}

void Tunnel::hear() {
  const bool is_open = line_->fill();
  while (line_) {
    const auto frame = line_->take();
    if (!frame) break;
    auto message = decode<TunnelMessage>(frame->payload);
    if (!message) continue;
    if (const auto* refusal = std::get_if<Refusal>(&message->body)) return lose_line(*refusal);
    if (const auto* hello = std::get_if<RelayHello>(&message->body)) greet(*hello);
    if (auto* reply = std::get_if<TunnelReply>(&message->body)) answer(std::move(reply->reply));
    if (line_ && !lanes_.hear(*message)) return give_up({.message = "its streams arrived damaged"});
  }
  if (line_ && !is_open) lose_line({RefusalKind::kUnavailable, "this host's agent went away"});
}

void Tunnel::greet(const RelayHello& hello) {
  if (is_abandoned_) return hang_up();
  opening_.is_new = false;
  is_greeted_ = true;
  patience_ = std::chrono::seconds(hello.patience_seconds);
  pause_ = {};
  if (request_) line_->queue(encode(TunnelMessage{*request_}));
  lanes_.rewind();
  wind_up_is_due_ = winds_up_;
}

void Tunnel::answer(std::string reply) {
  if (!std::exchange(request_, std::nullopt)) return;
  const auto read = decode<Reply>(reply);
  command_.queue(encode(CarrierMessage{CarriedReply{number_, std::move(reply)}}));
  if (read && !std::holds_alternative<Refusal>(*read)) return;
  lanes_ = Lanes();
  hang_up();
}

// Only a try that has failed makes it give up, so time that it spent stopped does no harm.
void Tunnel::lose_line(const Refusal& why) {
  const Instant now = SteadyClock::now();
  line_.reset();
  if (!request_ && !is_abandoned_ && lanes_.has_received_all()) return hang_up();
  if (why.kind != RefusalKind::kUnavailable) return give_up(why);
  if (std::exchange(is_greeted_, false)) lost_since_ = now;
  const auto lost_for = std::chrono::duration_cast<std::chrono::seconds>(now - lost_since_);
  if (lost_for >= patience()) {
    return give_up(
        {RefusalKind::kUnavailable, format("no contact for {} seconds: {}", lost_for.count(),
                                           why.detail.empty() ? why.message : why.detail)});
  }
  pause_ = std::clamp(2 * pause_, kFirstTunnelPause, kLongestTunnelPause);
  next_try_ = now + pause_;
}

void Tunnel::give_up(Refusal why) {
  if (request_) {
    answer(encode(Reply(std::move(why))));
  } else {
    command_.queue(
        encode(CarrierMessage{TunnelLost{format("lost node {}: {}", node_, why.message)}}));
  }
  // The command hears why before it sees its descriptors close.
  command_.flush();
  lanes_ = Lanes();
  hang_up();
}

// The agent then says farewell to the relay.
void Tunnel::hang_up() {
  needs_node_ = is_greeted_ = false;
  line_.reset();
}

}  // namespace bulkhead
