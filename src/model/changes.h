// What passes between the controller and its store.
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "model/job.h"
#include "model/replies.h"

namespace bulkhead::inline model {

// A script or an environment.
struct Blob {
  std::string digest;
  std::string bytes;
};

struct SubmissionKey {
  UserId uid = 0;
  std::string key;
  JobId job = 0;
};

struct ReservationChange {
  Reservation reservation;
  bool removed = false;
};

// One node's. The store merges those of an attempt.
struct TimelinePart {
  AttemptId attempt;
  UseTimeline timeline;
};

// One transaction. A later record replaces an earlier one of the same attempt or step.
struct Changes {
  std::vector<Job> jobs;
  std::vector<Step> steps;
  std::vector<NodeRecord> nodes;
  std::vector<SubmissionKey> keys;
  std::vector<Blob> blobs;
  std::vector<TimelinePart> timelines;

  std::vector<AccountChange> accounts;          // to be applied in order
  std::vector<ReservationChange> reservations;  // likewise
  std::vector<Job> withdrawn;  // attempts that proved needless; they go before `jobs` are written
  bool leaves_request_unfinished = false;
  std::vector<TrailEntry> trail;  // which may come alone, as for a signal or a partition
  std::vector<size_t> amended;    // ascending places in `jobs` of those whose end is no news

  bool is_amended(const Job& of_jobs) const {
    return std::binary_search(amended.begin(), amended.end(),
                              static_cast<size_t>(&of_jobs - jobs.data()));
  }
  // But for the trail.
  bool empty() const {
    return jobs.empty() && steps.empty() && nodes.empty() && accounts.empty() &&
           reservations.empty();
  }
};

// Puts into an attempt's stored records what a batch has yet to write.
inline void bring_up_to_date(JobView& stored, const Changes& changes) {
  const AttemptId attempt = attempt_of(stored.job);
  for (const Job& job : changes.jobs) {
    if (attempt_of(job) == attempt) stored.job = job;
  }
  for (const Step& step : changes.steps) {
    if (step.attempt != attempt) continue;
    std::erase_if(stored.steps, [&](const Step& earlier) { return earlier.id == step.id; });
    stored.steps.push_back(step);
  }
}

// All that the controller needs to go on after a restart.
struct Snapshot {
  JobId highest_job_id = 0;
  // One at a time and in order of id, because whole records take several times the memory of the
  // queue.
  std::function<void(const std::function<void(Job)>&)> for_each_live_job = [](const auto&) {};
  std::vector<Step> running_steps;
  std::vector<NodeRecord> nodes;
  std::vector<AccountEntry> accounts;
  std::vector<Reservation> reservations;
  bool has_unfinished_request = false;  // which is forgotten, until its command repeats it
};

// As much of an ended job as a dependency on it needs.
struct EndedJob {
  JobId id = 0;
  JobId array = 0;  // 0: none
  IndexSet tasks;
  UnixTime start_time = 0;
  bool succeeded = false;
};

inline EndedJob summarise_ended(const Job& job) {
  return {job.id, job.array ? job.array->id : 0, job.array ? job.array->tasks : IndexSet(),
          job.run ? job.run->start_time : 0, job.state == JobState::kCompleted};
}

}  // namespace bulkhead::inline model
