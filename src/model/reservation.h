#pragma once

#include <string>
#include <vector>

#include "model/ids.h"
#include "model/resources.h"

namespace bulkhead::inline model {

enum class Recurrence : uint8_t { kOnce, kHourly, kDaily, kWeekday, kWeekend, kWeekly };

// Whole nodes and licenses, kept for some users for a span of time.
struct Reservation {
  std::string name;  // on creation, empty is named after its first user or account
  UnixTime start_time = 0;
  UnixTime end_time = 0;
  std::vector<std::string> nodes;  // in a request, "ALL" is every node of the partition or cluster
  uint32_t node_count = 0;         // the controller picks this many if `nodes` is empty
  std::string partition;
  std::string features;  // a constraint on the nodes that are picked
  std::vector<Counted> licenses;
  // Names. In a list whose names start with '-', everyone else is allowed.
  std::vector<std::string> users;
  std::vector<std::string> accounts;
  std::vector<std::string> groups;
  Recurrence recurrence = Recurrence::kOnce;
  bool maintenance = false;  // like `overlaps`, and sinfo shows its nodes as maint
  bool overlaps = false;     // may take nodes of other reservations
  bool ignores_jobs = false;
  bool flexible = false;  // its jobs may also run before it, after it and on other nodes
  bool magnetic = false;  // takes its users' jobs although they do not name it
  std::string comment;
};

inline bool is_active(const Reservation& reservation, UnixTime now) {
  return reservation.start_time <= now && now < reservation.end_time;
}

}  // namespace bulkhead::inline model
