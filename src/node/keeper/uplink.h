// A keeper's line to its agent. The agent may be restarted at any time: the uplink connects again,
// and says again whatever has not been acknowledged.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "base/poll_set.h"
#include "model/replies.h"
#include "wire/channel.h"
#include "wire/keeper_messages.h"

namespace bulkhead::node::inline keeper {

class Uplink {
 public:
  using Handler = std::function<void(ToKeeper&, std::vector<Fd>)>;

  // For `bulkhead run`, which has no agent.
  Uplink() = default;
  Uplink(Channel channel, std::string socket_path, AttemptId attempt)
      : channel_(std::move(channel)), path_(std::move(socket_path)), attempt_(attempt) {}

  void watch(PollSet& set, const Handler& handler);
  // When watch() wants to be called again.
  Instant next_try() const { return channel_ || path_.empty() ? kNever : next_try_; }
  // Handles what arrived together with the keeper's first message.
  void catch_up(const Handler& handler) {
    if (channel_) receive(handler);
  }

  // Dropped if the agent is away.
  void send(const FromKeeper& message);
  void answer(uint64_t client, const Reply& reply);
  // Dropped also if the agent is behind.
  void offer(const FromKeeper& message) {
    if (channel_ && channel_->unsent_bytes() == 0) send(message);
  }
  void report(StepEnded step);
  void report(AttemptEnded record);
  void report(Lingering held);

  const std::map<StepId, StepEnded>& unacknowledged_steps() const { return steps_; }
  bool awaits_acknowledgement() const { return exit_record_.has_value(); }
  // Sends what the socket takes, and returns whether more is left.
  bool is_sending() { return channel_ && channel_->flush() && channel_->unsent_bytes() > 0; }
  // The connection to the agent, if there is one.
  std::optional<Channel> release() { return std::exchange(channel_, std::nullopt); }

 private:
  void reconnect();
  void receive(const Handler& handler);

  std::optional<Channel> channel_;
  std::string path_;
  AttemptId attempt_;
  Instant next_try_;
  std::map<StepId, StepEnded> steps_;
  std::optional<Lingering> lingering_;
  std::optional<AttemptEnded> exit_record_;
};

}  // namespace bulkhead::node::inline keeper
