// bulkhead-make-history FILE JOBS END: fills a store with finished jobs, 10,000 a day up to the
// Unix time END, of 100 users. Prints the median time of one more job's commit, in microseconds.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>

#include "base/clock.h"
#include "base/text.h"
#include "control/store/store.h"

namespace bulkhead {
namespace {

constexpr int64_t kJobsPerDay = 10'000;
constexpr UserId kFirstUser = 60'000;
constexpr UserId kUsers = 100;
constexpr JobId kJobsPerCommit = 20'000;
constexpr JobId kTimedCommits = 101;

// From seconds to two weeks, so that many jobs span a day.
void add_job(Changes& changes, JobId id, UnixTime submitted, std::mt19937& random) {
  const UserId uid = kFirstUser + random() % kUsers;
  const auto seconds =
      static_cast<int64_t>(std::exp(std::uniform_real_distribution(0.0, 14.0)(random)));
  Job job{.id = id,
          .state = JobState::kCompleted,
          .submit_time = submitted,
          .eligible_time = submitted,
          .end_time = submitted + seconds};
  job.spec = std::make_shared<JobSpec>(
      JobSpec{.uid = uid,
              .user = format("user{}", uid),
              .name = format("sample-{}", id),
              .partition = "main",
              .time_limit_minutes = kNoTimeLimit,
              .work_dir = format("/home/user{}/project", uid),
              .submit_line = format("sbatch --mem=2G analyse.sh sample-{}", id),
              .script_digest = changes.blobs[0].digest,
              .environment_digest = changes.blobs[1].digest});
  job.run.emplace() = {.start_time = submitted + seconds / 4,
                       .allocation = {"main", {{"n1", 1, {0}, 2048}}, "n1"}};
  job.outcome.emplace();
  changes.steps.push_back({.attempt = attempt_of(job),
                           .id = kBatchStep,
                           .name = "batch",
                           .shares = shares_of(job),
                           .start_time = job.run->start_time,
                           .end_time = job.end_time,
                           .outcome = Outcome()});
  changes.keys.push_back({uid, format("{:08x}{:08x}", random(), random()), id});
  changes.jobs.push_back(std::move(job));
}

Result<> make_history(const std::string& path, JobId jobs, UnixTime end) {
  BH_LET(control::Store store, control::Store::open(path));
  std::mt19937 random(1);
  std::vector<SteadyClock::duration> times;
  for (JobId done = 0; done < jobs;) {
    const JobId left = jobs - done;
    const JobId count = left > kTimedCommits ? std::min(kJobsPerCommit, left - kTimedCommits) : 1;
    Changes changes{.blobs = {control::make_blob("#!/bin/sh\n"), control::make_blob("PATH=/bin")}};
    for (JobId i = 0; i < count; ++i) {
      ++done;
      add_job(changes, done, end - int64_t{jobs - done} * 86400 / kJobsPerDay, random);
    }
    const Instant began = SteadyClock::now();
    BH_TRY(store.commit(changes));
    if (count == 1) times.push_back(SteadyClock::now() - began);
  }
  std::sort(times.begin(), times.end());
  puts(std::to_string(times[times.size() / 2] / std::chrono::microseconds(1)).c_str());
  return {};
}

}  // namespace
}  // namespace bulkhead

int main(int argc, char** argv) {
  using namespace bulkhead;
  const auto jobs = argc == 4 ? parse_number<JobId>(argv[2]) : std::nullopt;
  const auto end = argc == 4 ? parse_number<UnixTime>(argv[3]) : std::nullopt;
  const Result<> made = jobs && *jobs > 0 && end
                            ? make_history(argv[1], *jobs, *end)
                            : fail("usage: bulkhead-make-history FILE JOBS END");
  if (!made) fprintf(stderr, "%s\n", made.error().message.c_str());
  return made ? 0 : 1;
}
