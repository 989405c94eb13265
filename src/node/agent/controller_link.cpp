#include "node/agent/controller_link.h"

#include <algorithm>
#include <utility>

#include "base/files.h"
#include "base/text.h"
#include "io/log.h"
#include "model/lists.h"
#include "wire/codec.h"
#include "wire/unix_socket.h"

namespace bulkhead::node::inline agent {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kFirstDialPause(2);
constexpr milliseconds kLongestLocalPause(200);
constexpr milliseconds kLongestDialPause(1000);
// A try that gets as far as a refusal costs the controller a handshake.
constexpr milliseconds kLongestRefusedPause(5000);
constexpr milliseconds kFirstTick(1500);
constexpr milliseconds kShortestTick(100);

// There are two ticks to each of the controller's beats. A silent controller is kept until another
// connection stands, since it may only be busy.
constexpr uint32_t kTicksBeforeSeeking = 3;
constexpr milliseconds kSilenceBeforeRedialling(12'000);
constexpr milliseconds kSilenceBeforeLeaving(60'000);

// So that thousands of agents do not come at once.
milliseconds scattered(milliseconds pause) {
  const auto noise = std::hash<std::string>()(random_text(4));
  return pause / 2 + milliseconds(noise % (pause.count() / 2 + 1));
}

}  // namespace

ControllerLink::ControllerLink(EventLoop& loop, Hooks hooks)
    : loop_(loop), hooks_(std::move(hooks)), tick_(kFirstTick), beat_interval_(kFirstTick) {}

void ControllerLink::start(const std::string& socket_path) {
  socket_path_ = socket_path;
  seek(routes_.emplace_back(loop_, std::nullopt, true));
}

void ControllerLink::start(Network& network, const std::vector<Endpoint>& controllers,
                           std::string epoch_file) {
  network_ = &network;
  epoch_file_ = std::move(epoch_file);
  epoch_ = parse_number<uint64_t>(trim(read_file(epoch_file_).value_or(""))).value_or(0);
  for (const Endpoint& endpoint : controllers) seek(routes_.emplace_back(loop_, endpoint, true));
}

void ControllerLink::send(decltype(FromAgent::body) body) {
  link_->send(encode(FromAgent{.body = std::move(body)}));
}

void ControllerLink::follow(const Directions& directions) {
  const std::vector<Endpoint>& listed = directions.controllers;
  routes_.remove_if([&](const Route& route) {
    return !route.is_given && &route != route_ && !holds(listed, route.endpoint);
  });
  for (const Endpoint& endpoint : listed) {
    if (std::ranges::count(routes_, std::optional(endpoint), &Route::endpoint) == 0)
      routes_.emplace_back(loop_, endpoint, false);
  }
  tick_ = std::max(milliseconds(directions.controller_ms / 2), kShortestTick);
  beat_interval_ = milliseconds(directions.beat_ms);
  ticker_.after(tick_, [this] { tick(); });
}

// Every controller is sought at once, since a frozen one takes connections and never answers.
void ControllerLink::seek(Route& route) {
  if (std::exchange(route.is_sought, true)) return;
  route.retry.after(scattered(route.pause), [this, &route] { dial(route); });
}

void ControllerLink::stop_seeking() {
  for (Route& route : routes_) {
    if (!std::exchange(route.is_sought, false)) continue;
    route.retry.cancel();
    route.dial.reset();
  }
}

void ControllerLink::dial(Route& route) {
  const auto conclude = [this, &route](Result<std::unique_ptr<Link>> link) {
    route.dial.reset();
    route.is_sought = false;
    if (link) return adopt(route, std::move(*link));
    note_failure(route, link.error());
    seek(route);
  };
  if (route.endpoint) {
    if (!route.addresses) route.addresses.emplace(loop_, *route.endpoint);
    AddressBook::Addresses addresses = route.addresses->find();
    if (!addresses) return conclude(Failure(addresses.error()));
    route.dial.emplace(*network_, std::move(*addresses), conclude);
    return;
  }
  conclude(connect_to(socket_path_).map([this](Fd socket) {
    return std::make_unique<Link>(loop_, std::move(socket));
  }));
}

void ControllerLink::note_failure(Route& route, const Error& error) {
  const milliseconds longest = !route.endpoint          ? kLongestLocalPause
                               : error.system_code != 0 ? kLongestDialPause
                                                        : kLongestRefusedPause;
  const milliseconds shortest = error.system_code != 0 ? kFirstDialPause : kLongestLocalPause;
  route.pause = std::clamp(2 * route.pause, shortest, longest);
  if (error.system_code == EINPROGRESS) return;
  if (!route.endpoint || std::exchange(route.last_error, error.message) == error.message) return;
  // A standby does not listen.
  log(error.system_code == ECONNREFUSED ? Severity::kInfo : Severity::kWarning,
      "the controller at {}: {}", to_string(*route.endpoint), error.message);
}

void ControllerLink::adopt(Route& route, std::unique_ptr<Link> link) {
  stop_seeking();
  if (std::exchange(link_, nullptr)) hooks_.on_loss();
  route_ = &route;
  route.pause = std::max(route.pause, kFirstDialPause);
  link_ = std::move(link);
  link_->start([this](const Frame& frame) { hear(frame); }, [this] { lose(); });
  send(hooks_.hello());
  silent_ticks_ = 0;
  if (route.endpoint) ticker_.after(tick_, [this] { tick(); });
}

void ControllerLink::lose() {
  ticker_.cancel();
  link_.reset();
  route_ = nullptr;
  hooks_.on_loss();
  for (Route& route : routes_) seek(route);
}

void ControllerLink::give_way(const std::string& reason) {
  note_failure(*route_, {reason});
  lose();
}

void ControllerLink::hear(const Frame& frame) {
  if (std::exchange(silent_ticks_, 0) >= kTicksBeforeSeeking) stop_seeking();
  if (frame.payload.empty()) return;
  auto message = decode<ToAgent>(frame.payload);
  if (!message) {
    if (std::exchange(has_been_unreadable_, true)) return;
    return log(Severity::kWarning, "passing over messages that may be of a later release");
  }
  if (message->epoch < epoch_) {
    return give_way(
        format("it leads in epoch {}, and this host has seen epoch {}; if its store was replaced, "
               "delete {} and restart the agent",
               message->epoch, epoch_, epoch_file_));
  }
  if (std::exchange(epoch_, message->epoch) != message->epoch && !epoch_file_.empty())
    (void)replace_file(epoch_file_, format("{}\n", epoch_));
  if (std::holds_alternative<Welcome>(message->body)) {
    if (route_->endpoint) log(Severity::kInfo, "following {}", to_string(*route_->endpoint));
    for (Route& route : routes_) route.pause = kFirstDialPause;
    route_->last_error.clear();
  }
  hooks_.on_message(*message);
}

// Silence is counted in ticks, not in time, so that a stall of our own is not held against anyone.
void ControllerLink::tick() {
  since_beat_ += tick_;
  if (since_beat_ + tick_ > beat_interval_) {
    since_beat_ = {};
    if (link_->unsent_bytes() == 0) link_->send("");
  }
  ticker_.after(tick_, [this] { tick(); });
  if (link_->take_sign_of_life()) {
    silent_ticks_ = 0;
    return stop_seeking();
  }
  if (++silent_ticks_ < kTicksBeforeSeeking) return;
  if (silent_ticks_ == kTicksBeforeSeeking) log(Severity::kWarning, "the controller is silent");
  const milliseconds silence = silent_ticks_ * tick_;
  if (silence >= kSilenceBeforeLeaving) return lose();
  for (Route& route : routes_) {
    if (&route != route_ || silence >= kSilenceBeforeRedialling) seek(route);
  }
}

}  // namespace bulkhead::node::inline agent
