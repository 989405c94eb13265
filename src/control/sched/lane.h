// The waiting jobs of one user, account, QOS and partition. Neither time nor fair share changes
// their order among themselves, so they are kept in it.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "control/sched/prediction.h"
#include "control/sched/shape.h"

namespace bulkhead::control::inline sched {

// The lower goes first.
struct Rank {
  double merit = 0;    // the job's own part of its priority, as it would have been at time 0
  uint32_t since = 0;  // 0 where age does not count
  JobId order = 0;
  JobId job = 0;

  bool is_older_than(const Rank& other) const {
    return std::tie(since, order, job) < std::tie(other.since, other.order, other.job);
  }
  bool operator<(const Rank& other) const {
    return merit != other.merit ? merit > other.merit : is_older_than(other);
  }
  bool operator==(const Rank&) const = default;
};

struct Entry {
  Rank rank;
  uint64_t shape = 0;
  const NodeChoice* nodes = nullptr;  // null for a heterogeneous job, whose size says nothing
  JobSize size;
  // The layout in which it could not run even on an idle cluster.
  mutable uint32_t hopeless_in = 0;
};

// Higher goes first.
struct Precedence {
  uint32_t tier = 0;
  bool in_reservation = false;
  bool may_preempt = false;
  bool overdue = false;
  double priority = 0;
  double urgency = 0;

  auto operator<=>(const Precedence&) const = default;
};

class Lane {
 public:
  // What its jobs have in common.
  struct Traits {
    std::shared_ptr<const JobSpec> owner;  // of one of them; its figures and texts mean nothing
    std::string partition;                 // that ranks them; empty if none takes them
    bool has_fixed_priority = false;
    bool gains_by_age = false;
    Likeness likeness;  // under the predictive policy, where a lane has one shape
  };
  // What follows from the traits, and changes with the site.
  struct Standing {
    uint64_t version = 0;
    std::vector<const PartitionStock*> partitions;
    const PartitionStock* partition = nullptr;
    Precedence precedence;
  };

  Lane(uint64_t number, Traits common) : id(number), traits(std::move(common)) {}

  void insert(const Entry& entry);
  // Returns the entry.
  Entry erase(const Rank& rank);
  size_t size() const { return size_; }
  const Entry& front() const { return chunks_.front().front(); }

  // The first entry from `rank` on that is `wanted`, or null. Valid until the lane changes.
  template <class Wanted>
  const Entry* find_from(const Rank& rank, Wanted wanted) const {
    for (size_t chunk = chunk_of(rank), first = chunk; chunk < chunks_.size(); ++chunk) {
      const std::vector<Entry>& entries = chunks_[chunk];
      const auto found = std::find_if(chunk == first ? place_in(entries, rank) : entries.begin(),
                                      entries.end(), std::ref(wanted));
      if (found != entries.end()) return &*found;
    }
    return nullptr;
  }
  const Entry* first_from(const Rank& rank) const {
    return find_from(rank, [](const Entry&) { return true; });
  }

  // These three count the jobs that have left too.
  bool is_uniform() const { return shape_.has_value(); }
  const JobSize& least_size() const { return least_size_; }
  // Null if they differ.
  const NodeChoice* nodes() const { return nodes_; }

  size_t memory_bytes() const;

  const uint64_t id;
  const Traits traits;
  mutable Standing standing;
  UnixTime oldest = 0;  // no job's `since` is earlier

 private:
  // The number of chunks if all entries come before it.
  size_t chunk_of(const Rank& rank) const;
  static std::vector<Entry>::const_iterator place_in(const std::vector<Entry>& chunk,
                                                     const Rank& rank);

  // Short enough to be cheap to change, and long enough to be quick to walk. None is empty.
  std::vector<std::vector<Entry>> chunks_;
  size_t size_ = 0;
  std::optional<uint64_t> shape_;
  JobSize least_size_;
  const NodeChoice* nodes_ = nullptr;
};

}  // namespace bulkhead::control::inline sched
