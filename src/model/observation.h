// Requests of those who watch a cluster from outside, which the controller's server answers.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/ids.h"
#include "model/outcome.h"
#include "model/use_timeline.h"

namespace bulkhead::inline model {

// Reply: IssuedToken.
struct IssueToken {
  std::string user;                 // empty: the caller
  std::optional<int64_t> lifespan;  // in seconds; none: the default
};

struct IssuedToken {
  std::string text;
};

// Whom the controller takes the caller, or the token, for. Reply: CallerView.
struct ShowCaller {};

struct CallerView {
  UserId uid = 0;
  GroupId gid = 0;
  std::string name;
  std::string cluster;
  bool is_operator = false;
};

// Reply: UseTimeline, without points if none were recorded. A running job's comes from its keepers.
struct ReadTimeline {
  JobId job = 0;  // a task's own id
  uint32_t attempt = 0;
};

// Reply: LedgerView, from the node's agent.
struct ShowLedger {
  std::string node;
};

struct LedgerMoment {
  UnixTime time = 0;
  int64_t unreclaimable_bytes = 0;
  int64_t lazy_bytes = 0;
  int64_t lost_bytes = 0;
  int64_t dying_cgroups = 0;
  int64_t jobs = 0;
};

struct GrownCache {
  std::string name;
  int64_t lost_bytes = 0;
};

// Under PrivateData, another user's job has only its figures.
struct LedgerSuspect {
  std::string job;
  std::string name;
  std::string user;
  int64_t bytes = 0;  // that grew while it ran
  int64_t overlapping_jobs = 0;
  std::string confidence;  // "certain", "likely" or "possible"
};

struct LedgerView {
  LedgerMoment latest;
  std::vector<LedgerMoment> history;
  std::vector<GrownCache> caches;       // largest first
  std::vector<LedgerSuspect> suspects;  // likeliest first
};

struct EventPosition {
  uint64_t stream = 0;  // changes when the controller stops keeping events, or another leads
  uint64_t sequence = 0;
};

// Reply: EventPage, once something has happened that the caller may see, or after some seconds.
struct AwaitEvents {
  std::optional<EventPosition> after;  // none: only the present position is wanted
};

struct JobEvent {
  JobId job = 0;
  JobId array = 0;          // 0: none
  std::string array_tasks;  // "3" or "4-9"
  uint32_t attempt = 0;
  JobState state = JobState::kPending;
  UserId uid = 0;
  std::string name;
  std::string account;
  std::string partition;
  std::string node_list;
  std::optional<uint32_t> exit_code;  // once it has ended
  uint32_t signal = 0;
  Cause cause = Cause::kNone;
};

struct NodeEvent {
  std::string node;
  bool drained = false;
  bool down = false;
  std::string reason;
};

struct ClusterEvent {
  uint64_t sequence = 0;
  UnixTime time = 0;
  std::variant<JobEvent, NodeEvent> body;
};

struct EventPage {
  std::vector<ClusterEvent> events;
  EventPosition next;
  bool has_gap = false;  // some events since `after` are no longer kept
};

struct Observation {
  std::variant<IssueToken, ShowCaller, ReadTimeline, ShowLedger, AwaitEvents> body;
};

}  // namespace bulkhead::inline model
