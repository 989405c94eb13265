// What the controller says of an attempt, for those who cannot learn it from the attempt's node.
#pragma once

#include <optional>

#include "api/session/agent_call.h"

namespace bulkhead::api::inline session {

struct AttemptNews {
  std::optional<Refusal> end;  // with its cause, if the attempt is over
  bool is_cut_short = false;   // cancelled, out of time, on a node that failed, and so on
  bool is_suspended = false;
};

Request news_request(AttemptId attempt);
AttemptNews read_news(const JobPage& page, AttemptId attempt);

// Asks only while it is watched, less and less often.
class JobWatch {
 public:
  JobWatch(StatePaths paths, AttemptId attempt) : paths_(std::move(paths)), attempt_(attempt) {}

  Instant watch(PollSet& set);
  const AttemptNews& news() const { return news_; }

 private:
  StatePaths paths_;
  AttemptId attempt_;
  AttemptNews news_;
  std::optional<AgentCall> call_;
  Instant next_call_;
  std::chrono::milliseconds pause_{64};
};

}  // namespace bulkhead::api::inline session
