// The reading side of the store. Each call is one short transaction on a connection of its own, so
// that readers never hold up commits or checkpoints.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "control/store/attempt_search.h"
#include "control/store/database.h"
#include "model/changes.h"

namespace bulkhead::control::inline store {

// As they were at one moment: the timeline is of the nodes whose shares have been released.
struct StoredTimeline {
  Job job;
  UseTimeline timeline;
};

class History {
 public:
  static Result<History> open(const StoreAddress& address, Patience patience = {});

  Result<std::optional<JobId>> find_submission(UserId uid, const std::string& key);
  Result<std::string> read_blob(const std::string& digest);
  Result<JobId> highest_job();
  // The latest attempt.
  Result<std::optional<Job>> find_job(JobId id);
  // With all of its steps.
  Result<std::optional<JobView>> find_attempt(AttemptId attempt);
  // The job, or the tasks of the array, as far as they have ended for good.
  Result<std::vector<EndedJob>> find_ended(JobId id);
  // The latest attempts of the selected jobs or tasks that have ended, up to `most` of them.
  Result<std::vector<Job>> find_ended_records(const JobSelector& selector, size_t most);
  // Of the job or its array, the record with the highest exit status.
  Result<std::optional<Job>> find_worst(JobId id);

  Result<std::optional<StoredTimeline>> find_timeline(AttemptId attempt);

  Result<TrailPage> list(const ListTrail& request);
  // These add to `page`.
  Result<> list(const ListHistory& request, JobPage& page);
  Result<> list_recently_ended(const ListJobs& request, UnixTime since, JobPage& page);

 private:
  struct Scan;

  explicit History(Database database) : database_(std::move(database)) {}
  Result<> fill(const Scan& scan, JobPage& page);
  Result<> go_on_with_steps(const Scan& scan, JobPage& page);
  Result<> add_heads_of_arrays(const JobFilter& filter, UnixTime since, JobPage& page);
  Result<bool> is_listed(JobId id, const JobFilter& filter, UnixTime since);
  // `keys` are in order. It may leave out jobs that `filter` would not pass.
  Result<std::vector<Job>> read_jobs(std::span<const int64_t> keys, bool latest_only,
                                     const JobFilter& filter = {});
  Result<std::vector<JobView>> read_wanted(const Scan& scan, std::span<const int64_t> keys);

  Database database_;
  AttemptSearch search_;
  std::map<std::string, std::string> recent_blobs_;
};

}  // namespace bulkhead::control::inline store
