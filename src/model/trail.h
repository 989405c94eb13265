// The audit trail: who changed what, when nodes were out, and which reservations there were.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/accounts.h"
#include "model/ids.h"

namespace bulkhead::inline model {

// One change that someone asked for.
struct Transaction {
  UnixTime time = 0;
  UserId uid = 0;
  std::string actor;    // that user's name then
  std::string action;   // "Add Accounts"
  std::string where;    // to what
  std::string info;     // the new values
  std::string cluster;  // of an association; empty: this one
  std::string account;  // that it concerns, if any
  std::string user;     // likewise
};

// A time for which a node was down or drained for one reason.
struct NodeEpisode {
  std::string node;
  UnixTime start = 0;
  UnixTime end = 0;  // 0: it goes on
  bool down = false;
  bool was_silent = false;
  std::string reason;
  UserId uid = 0;                // who gave the reason
  std::vector<TresAmount> tres;  // the node's
};

// A time for which a reservation held its nodes.
struct ReservedPeriod {
  std::string name;
  UnixTime start = 0;
  UnixTime end = 0;
  std::string nodes;  // folded
  uint64_t cpus = 0;
  bool maintenance = false;
};

struct TrailEntry {
  uint64_t id = 0;  // the store gives it
  std::variant<Transaction, NodeEpisode, ReservedPeriod> body;
};

// In the order of TrailEntry's alternatives.
enum class TrailKind : uint8_t { kTransactions, kNodeEpisodes, kReservations };

// Where a listing goes on. The client passes it back unchanged.
struct TrailCursor {
  UnixTime time = 0;
  uint64_t id = 0;
};

// What has ended since `after`, in order of its end. Reply: TrailPage.
struct ListTrail {
  TrailKind kind = TrailKind::kTransactions;
  TrailCursor after;
  std::optional<UnixTime> until;   // it had begun by then
  std::optional<UserId> only_uid;  // set by the controller, for PrivateData
};

struct TrailPage {
  std::vector<TrailEntry> entries;
  std::optional<TrailCursor> next;
};

}  // namespace bulkhead::inline model
