// How a job or the tasks of an array stand, and what became of their earlier attempts.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "api/session/session.h"
#include "api/views/job_row.h"
#include "base/result.h"

namespace bulkhead::api::inline views {

class JobStory {
 public:
  struct Line {
    JobState state = JobState::kPending;
    std::string text;  // its times are those of sentence_time()
    bool is_earlier = false;
  };
  using Lines = std::vector<Line>;

  explicit JobStory(JobSelector selector) : selector_(std::move(selector)) {}

  // A record as visit_records() gives it.
  void add(const JobRow& row);
  // A line for each way in which they stand, and then those of earlier attempts.
  Answer<Lines> tell(Session& session) const;

 private:
  // The tasks that have come to the same, and the first of their records.
  struct Fate {
    JobState state = JobState::kPending;
    std::vector<uint32_t> tasks;
    JobSelector example;
    std::string ending;  // empty while it is live
  };
  using Fates = std::map<std::pair<int, std::string>, Fate>;  // by kind_of()

  std::string about_tasks(const Fate& fate) const;
  Answer<Lines> tell_earlier(Session& session) const;

  JobSelector selector_;
  Fates fates_;
  size_t task_count_ = 0;
  bool has_components_ = false;                // which then stand in for tasks
  std::map<JobId, uint32_t> latest_attempts_;  // of those that have had another
};

// The lines of `bulkhead why`, in which users' text is as they wrote it.
Result<std::vector<std::string>> explain_job(Session& session, const std::string& job);

}  // namespace bulkhead::api::inline views
