// The jobs that could start if there were room, in lanes.
#pragma once

#include <absl/container/btree_map.h>

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "control/sched/bookings.h"
#include "control/sched/group.h"
#include "control/sched/lane.h"

namespace bulkhead::control::inline sched {

class WaitingJobs {
 public:
  virtual ~WaitingJobs() = default;
  virtual const Job& job(JobId id) const = 0;
  // Its spec, with all that the scheduler reads. Valid until the next call.
  virtual const JobSpec& request_of(const Job& job) const = 0;
};

// What was last found out about a job. See Reasons.
struct Finding {
  uint32_t pass = 0;
  uint16_t reason = 0;  // 0: nothing yet
  bool claims = false;  // later jobs make way for it
};

class Queue {
 public:
  struct Place {
    Lane* lane = nullptr;
    Rank rank;
    mutable Finding finding;
  };

  // It keeps the references.
  Queue(const SiteView& site, const WaitingJobs& jobs) : site_(site), jobs_(jobs) {}
  // The other was made for another configuration, so this one is outdated afterwards.
  void take_over(Queue& other);

  // A job must be removed before its request or its age changes. False if it is there already.
  bool add(const Job& job, UnixTime now, Finding finding);
  // Nothing if it was not there.
  std::optional<Finding> remove(JobId job);

  // Finds the jobs that have stopped gaining by their age.
  void note_time(UnixTime now);
  // Whether partitions or limits have changed since the jobs were last put in their places.
  bool has_new_terms() const { return terms_version_ != site_.inventory.terms_version(); }
  // Outdates all jobs if so. A round that has begun is finished first, so that a stream of changes
  // leaves time for passes.
  void follow_terms();
  // Some jobs are in the wrong place.
  bool is_outdated() const { return updated_until_ || !fully_aged_.empty(); }
  void update_next_job(UnixTime now);
  // Fair shares or priorities of accounts may have changed.
  void note_new_standings() { ++standings_; }
  uint64_t standings_version() const { return standings_ + site_.inventory.layout_version(); }
  const Lane::Standing& standing_of(const Lane& lane) const;
  // What a job gains in a second.
  double age_slope() const;

  size_t size() const { return places_.size(); }
  size_t lane_count() const { return lanes_.size(); }
  std::vector<std::shared_ptr<const Lane>> lanes() const;
  std::shared_ptr<const Lane> share(const Lane& lane) const;
  const Place* find(JobId job) const { return find_in(places_, job); }
  // Without its prospects.
  std::shared_ptr<Group> group_of(const Entry& entry) const;
  bool is_hopeless(const Entry& entry) const { return entry.hopeless_in == layout(); }
  void note_hopeless(JobId job) const;
  size_t memory_bytes() const;

 private:
  struct SharedChoice {
    NodeChoice choice;
    size_t jobs = 0;
  };

  uint32_t layout() const { return static_cast<uint32_t>(site_.inventory.layout_version()); }
  Rank rank_of(const Job& job, const JobSpec& request, const PartitionStock* partition,
               bool gains_by_age) const;
  Lane& lane_for(Lane::Traits traits, uint64_t shape);
  const NodeChoice* keep(NodeChoice choice);

  const SiteView& site_;
  const WaitingJobs& jobs_;
  absl::btree_map<JobId, Place> places_;
  std::unordered_map<std::string, std::shared_ptr<Lane>> lanes_;
  std::unordered_map<const Lane*, const std::string*> lane_keys_;
  std::unordered_map<std::string, SharedChoice> choices_;
  uint64_t last_number_ = 0;  // of a lane or a choice
  uint64_t standings_ = 1;

  uint64_t terms_version_ = site_.inventory.terms_version();
  std::optional<JobId> updated_until_;  // while all jobs are being put in their places
  std::vector<JobId> fully_aged_;
  UnixTime next_fully_aged_ = kEndOfTime;
};

}  // namespace bulkhead::control::inline sched
