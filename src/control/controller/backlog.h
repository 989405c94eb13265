// Work that may be too much for one batch. Each batch does a slice of it, so that neither the loop
// nor the commit keeps other requests waiting for long.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "control/controller/indexes.h"
#include "model/changes.h"

namespace bulkhead::control::inline controller {

struct State;
class Sweep;

// The controller has no clock, so it counts its work, in looks at a job.
inline constexpr uint64_t kEffortOfRecord = 100;  // changing one, and committing it
// Few enough that other requests are served between the commits of a large scancel.
inline constexpr uint64_t kRecordsOfSlice = 256;

// What the ended parts of a dependency's target have come to.
struct TargetEnding {
  JobIds failed;
  UnixTime latest_start = 0;

  void add(const EndedJob& job);
};

// None of it is stored. After a restart, clients repeat their requests, and the rest is found again
// from the records.
struct Backlog {
  std::deque<std::unique_ptr<Sweep>> sweeps;      // they take turns
  std::map<DependencyTarget, TargetEnding> news;  // that some dependents have yet to hear
  absl::btree_set<Namesake> freed_names;          // a singleton may be next; `order` is 0
  JobIds opened_arrays;                           // their throttles have room again
  std::vector<JobId> doomed;                      // their dependencies failed
  std::vector<JobId> doomed_later;                // likewise, unless a sweep gets to them first
  uint64_t effort = 0;                            // so far
  uint64_t dependency_changes = 0;                // by updates, so far
};

bool has_backlog(const State& state);
// Does a slice of the unfinished requests.
void work_on_sweeps(State& state);
// Does a slice of what follows from changes to other jobs.
void work_on_consequences(State& state);
// Such jobs must not start, because an unfinished request may be about to cancel or change them.
bool is_held_back(const State& state, const JobSpec& shape);

}  // namespace bulkhead::control::inline controller
