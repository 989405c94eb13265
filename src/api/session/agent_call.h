// One request to an agent on this host, asked again through an outage. It never blocks.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/poll_set.h"
#include "model/replies.h"
#include "wire/channel.h"
#include "wire/state_paths.h"

namespace bulkhead::api::inline session {

// Tells an outage (kUnavailable), which is worth waiting for, from a cluster that is not there.
Decision<Fd> connect_to_agent(const StatePaths& paths, const std::string& socket);

class AgentCall {
 public:
  struct Terms {
    StatePaths paths;
    std::string socket;
    std::string frame;
    std::vector<Fd> descriptors;  // closed when the reply is there
    std::chrono::seconds patience{0};
    bool repeatable = true;   // does no harm if it is carried out twice
    bool open_ended = false;  // waits for a job, however long that takes
  };

  explicit AgentCall(Terms terms, std::unique_ptr<Channel> agent = nullptr);

  // Returns when it wants to be asked again.
  Instant watch(PollSet& set);
  std::optional<Reply>& reply() { return reply_; }
  // It has been told to come back later several times, and is waiting to.
  bool is_put_off() const;
  void conclude(Reply reply);
  // As if it began now.
  void renew_patience();
  // The connection, if it can serve another call.
  std::unique_ptr<Channel> release() { return std::move(agent_); }

 private:
  void ask();
  void hear();
  void lose_agent();
  void weigh(Reply reply);

  Terms terms_;
  std::unique_ptr<Channel> agent_;
  std::optional<Reply> reply_;
  bool is_asking_ = false;
  bool maybe_done_ = false;
  Instant due_;  // the reply, or the next try
  Instant give_up_;
  std::chrono::milliseconds pause_{1};
};

}  // namespace bulkhead::api::inline session
