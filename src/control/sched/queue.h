// The jobs that could start if there were room.
#pragma once

#include <absl/container/btree_set.h>

#include <memory>
#include <unordered_map>
#include <vector>

#include "control/sched/site.h"

namespace bulkhead::control::inline sched {

// A job's place among those of its shape.
struct Rank {
  UnixTime since = 0;  // 0 where age does not count
  JobId order = 0;
  JobId job = 0;
  auto operator<=>(const Rank&) const = default;
};

// A shape in one of its partitions and reservations, with one of its QOS and licenses.
struct Prospect {
  Demand demand;
  std::unique_ptr<Demand> preferred;  // with --prefer for its constraint; null without
  uint64_t misfit_at = 0;             // Inventory::gains() when it last found no room
};

// Jobs that the scheduler cannot tell apart, so that one failed fit rules them all out.
struct Group {
  std::shared_ptr<const JobSpec> shape;
  absl::btree_set<Rank> jobs;
  // Of the shape, by its choices and its partitions' defaults.
  std::vector<std::shared_ptr<const JobSpec>> variants;
  // Where it could run once the cluster is idle, highest tier first.
  std::vector<Prospect> prospects;
  uint64_t prospects_version = 0;
  // What the last pass found.
  WaitReason reason;
  JobId behind = 0;  // the first job that had to wait in its partition

  // Of a heterogeneous job, which is alone in its group: the components after the first.
  std::vector<Group> companions;
};

// Brings the group's prospects up to date. If there are none, it sets the reason.
void find_prospects(const SiteView& site, Group& group);
size_t hash_of_shape(const JobSpec& spec);

class Queue {
 public:
  explicit Queue(const ClusterConfig& config) : config_(config) {}

  // A job must be removed before its shape or its age changes. These return whether a pass might
  // now decide otherwise.
  bool add(const Job& job, const std::vector<Job*>& companions = {});
  bool remove(const Job& job);

  const Group* group_of(const Job& job) const;
  std::vector<std::shared_ptr<Group>> groups() const;
  size_t shapes() const { return groups_.size(); }
  size_t memory_bytes() const;

 private:
  struct ShapeHash {
    size_t operator()(const JobSpec* spec) const { return hash_of_shape(*spec); }
  };
  struct SameShape {
    bool operator()(const JobSpec* a, const JobSpec* b) const;
  };

  Rank rank_of(const Job& job) const;

  const ClusterConfig& config_;
  std::unordered_map<const JobSpec*, std::shared_ptr<Group>, ShapeHash, SameShape> groups_;
};

}  // namespace bulkhead::control::inline sched
