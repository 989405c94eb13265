// What passes between the controller and its store.
#pragma once

#include <string>
#include <vector>

#include "model/job.h"
#include "model/replies.h"

namespace bulkhead {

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

// One transaction. A later record replaces an earlier one of the same attempt or step.
struct Changes {
  std::vector<Job> jobs;
  std::vector<Step> steps;
  std::vector<NodeRecord> nodes;
  std::vector<SubmissionKey> keys;
  std::vector<Blob> blobs;

  bool empty() const { return jobs.empty() && steps.empty() && nodes.empty(); }
};

// All that the controller needs to go on after a restart.
struct Snapshot {
  JobId highest_job_id = 0;
  std::vector<Job> live_jobs;
  std::vector<Step> running_steps;
  std::vector<NodeRecord> nodes;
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

}  // namespace bulkhead
