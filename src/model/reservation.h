#pragma once

#include <string>
#include <vector>

#include "model/ids.h"
#include "model/resources.h"

namespace bulkhead::inline model {

enum class Recurrence : uint8_t { kOnce, kHourly, kDaily, kWeekday, kWeekend, kWeekly };

struct NodeCores {
  std::string node;
  std::vector<uint32_t> cores;
};

// Nodes, cores and licenses, kept for some users for a span of time.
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
  uint32_t core_count = 0;       // on all of its nodes together; 0: it has whole nodes
  uint32_t cores_per_node = 0;   // in a request, in place of `core_count`
  std::vector<NodeCores> cores;  // beside `nodes`; the controller picks them
  // Nodes that were picked are replaced when they are drained or down, unless it is static.
  bool replaces_busy = false;
  bool replaces_down = false;  // says so again
  bool is_static = false;
  bool has_whole_partition = false;  // and follows changes to it
  bool has_whole_cluster = false;
  bool allows_any_node = false;  // for its jobs
  bool floats = false;           // it always starts `lead_seconds` from now
  int64_t lead_seconds = 0;
  bool has_fixed_end = false;  // even while it floats
  uint32_t purge_minutes = 0;  // it ends when it has had no job for this long; 0: never
  bool frees_jobs = false;     // its waiting jobs are not held when it is gone
  bool users_may_delete = false;
  bool forces_start = false;  // a repeating one may be given a start in the past
};

inline bool is_active(const Reservation& reservation, UnixTime now) {
  return reservation.start_time <= now && now < reservation.end_time;
}

}  // namespace bulkhead::inline model
