#include "tunnel/node_calls.h"

#include <algorithm>

#include "base/files.h"
#include "base/pid_file.h"
#include "base/rlimits.h"
#include "wire/codec.h"

namespace bulkhead::tunnel {
namespace {

constexpr size_t kManyCalls = 16;  // each node of a step takes a dozen descriptors
constexpr std::chrono::seconds kInterruptedPatience(3);

}  // namespace

std::optional<AttemptId> attempt_meant_by(const FromClient& request) {
  if (const auto* attach = std::get_if<AttachStep>(&request.body)) return attach->attempt;
  if (const auto* visit = std::get_if<Visit>(&request.body)) return visit->attempt;
  if (const auto* meter = std::get_if<ReadMeter>(&request.body)) return meter->attempt;
  return std::nullopt;
}

void NodeCalls::add(std::string node, const FromClient& request, std::vector<Fd> descriptors) {
  const auto number = static_cast<uint32_t>(calls_.size());
  if (number == kManyCalls) allow_many_descriptors();
  calls_.push_back({{number, std::move(node), encode(request), std::move(descriptors)},
                    !std::holds_alternative<Visit>(request.body)});
}

void NodeCalls::start(const api::Session& session) {
  const StatePaths paths{session.state_directory()};
  std::vector<RemoteCall> remote;
  if (exists(paths.file(kNetworkMarker))) {
    for (Call& call : calls_) {
      RemoteCall& asked = call.asked;
      call.is_remote = !pid_file_holder(paths.agent_pid(asked.node));
      if (!call.is_remote) continue;
      remote.push_back(
          {asked.number, asked.node, std::move(asked.request), std::move(asked.descriptors)});
    }
  }
  if (!remote.empty()) {
    auto process = TunnelProcess::start(paths, attempt_, std::move(remote), session.patience());
    if (process) {
      tunnels_ = std::move(*process);
    } else {
      refuse_remote(process.error().message);
    }
  }
  start_here(paths, session.patience());
}

void NodeCalls::start_here(const StatePaths& paths, std::chrono::seconds patience) {
  job_.emplace(paths, attempt_);
  for (Call& call : calls_) {
    if (call.is_remote) continue;
    RemoteCall& asked = call.asked;
    call.local.emplace(api::AgentCall::Terms{paths, paths.agent_socket(asked.node),
                                             std::move(asked.request), std::move(asked.descriptors),
                                             patience, call.repeatable});
  }
}

Instant NodeCalls::watch(PollSet& set) {
  Instant due = kNever;
  bool any_is_put_off = false;
  for (Call& call : calls_) {
    if (!call.local) continue;
    // An agent cannot tell an attempt that is over from one that has yet to arrive.
    if (call.local->is_put_off() && job_->news().end) call.local->conclude(*job_->news().end);
    due = std::min(due, call.local->watch(set));
    // Only now, so that nothing of an answered call is in the set: its owner may destroy this.
    any_is_put_off |= call.local->is_put_off();
    if (!call.local->reply()) continue;
    call.reply = std::move(call.local->reply());
    call.local.reset();
    due = SteadyClock::now();
  }
  if (any_is_put_off) due = std::min(due, job_->watch(set));
  if (!has_delivered()) set.add(tunnels_->fd(), POLLIN, [this] { hear_tunnels(); });
  return due;
}

void NodeCalls::hear_tunnels() {
  for (TunnelProcessMessage& message : tunnels_->hear()) {
    if (auto* loss = std::get_if<TunnelLost>(&message.body))
      losses_.push_back(std::move(loss->explanation));
    if (const auto* remote = std::get_if<CallReply>(&message.body)) {
      calls_.at(remote->call).reply =
          decode<Reply>(remote->reply)
              .value_or(Refusal{.message = "The node's reply cannot be read"});
    }
  }
  if (tunnels_->has_ended()) refuse_remote("No reply came from the node");
}

void NodeCalls::refuse_remote(const std::string& why) {
  for (Call& call : calls_) {
    if (call.is_remote && !call.reply) call.reply = Refusal{.message = why};
  }
}

// False, without a wait, once all are answered.
bool NodeCalls::wait_once(PollSet set, Instant latest) {
  const Instant due = watch(set);
  if (std::ranges::all_of(calls_, [](const Call& call) { return bool(call.reply); })) return false;
  set.wait(std::min(due, latest));
  return true;
}

void NodeCalls::await_replies() {
  while (wait_once({}, kNever)) {
  }
}

std::optional<Unchanged> NodeCalls::await_consent(int interrupt) {
  Instant give_up = kNever;
  for (bool waits = true; waits;) {
    const bool is_late = SteadyClock::now() >= give_up;
    PollSet set;
    if (give_up == kNever)
      set.add(interrupt, POLLIN, [&] { give_up = SteadyClock::now() + kInterruptedPatience; });
    waits = wait_once(std::move(set), give_up);
    for (size_t call = 0; call < calls_.size(); ++call) {
      const std::string& node = calls_[call].asked.node;
      if (const Refusal* refused = refusal(call)) return Unchanged{node, *refused};
      if (is_late && !reply(call))
        return Unchanged{node, {.message = "Interrupted while waiting for the node"}};
    }
  }
  return std::nullopt;
}

const Refusal* NodeCalls::refusal(size_t call) const {
  const std::optional<Reply>& answer = calls_[call].reply;
  return answer ? std::get_if<Refusal>(&*answer) : nullptr;
}

void NodeCalls::wind_up() {
  if (tunnels_ && !std::exchange(winds_up_, true)) tunnels_->tell({WindUp{}});
}

void NodeCalls::hurry() {
  if (tunnels_ && !std::exchange(hurries_, true)) tunnels_->tell({Hurry{}});
}

}  // namespace bulkhead::tunnel
