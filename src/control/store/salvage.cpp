#include "control/store/salvage.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/text.h"
#include "control/store/records.h"
#include "control/store/rows.h"
#include "control/store/schema.h"
#include "model/lists.h"
#include "wire/codec.h"

namespace bulkhead::control::inline store {
namespace {

constexpr size_t kJobsHeldAtOnce = 200;
constexpr const char* kHeldNote =
    "The store went back to an earlier state, and the job may have run already. It was held, so "
    "that no new attempt starts by itself.";

template <class Record>
Result<> delete_damaged(Database& database, const char* kind, const char* select, const char* erase,
                        std::vector<std::string>& names) {
  std::vector<std::string> keys;
  BH_TRY(database.run(select, {}, [&](const Row& row) {
    if (!decode<Record>(row.bytes(1))) keys.emplace_back(row.bytes(0));
    return true;
  }));
  for (const std::string& key : keys) {
    BH_TRY(database.run(erase, {key}));
    names.push_back(format("{} '{}'", kind, printable(key)));
  }
  return {};
}

Result<> end_damaged_jobs(Database& database, UnixTime now, std::vector<std::string>& names) {
  std::vector<Job> jobs;
  BH_TRY(
      database.run("SELECT * FROM jobs WHERE span = 0 AND end_time = 0", {}, [&](const Row& row) {
        if (!sound_job_in(row)) jobs.push_back(job_in(row));
        return true;
      }));
  std::vector<Step> steps;
  BH_TRY(database.run(kSelectRunningSteps, {}, [&](const Row& row) {
    Step step = step_in(row);
    const auto is_its_job = [&](const Job& job) { return attempt_of(job) == step.attempt; };
    if (!sound_step_in(row) || std::ranges::any_of(jobs, is_its_job))
      steps.push_back(std::move(step));
    return true;
  }));
  for (Job& job : jobs) {
    job.state = JobState::kFailed;
    job.end_time = std::max({now, job.submit_time, job.run ? job.run->start_time : 0});
    job.outcome.emplace() = damaged_outcome(job.state);
    BH_TRY(put_job(database, job));
    names.push_back(format("job {}", job.id));
  }
  for (Step& step : steps) {
    if (step.start_time == 0) step.start_time = now;
    step.end_time = std::max(now, step.start_time);
    step.outcome = damaged_outcome(JobState::kFailed);
    BH_TRY(put_step(database, step));
    names.push_back(format("step {}.{}", step.attempt.job, step_name(step.id)));
  }
  return {};
}

// A node that the controller takes for restarted is not sent the launches that it does not report.
Result<> forget_incarnations(Database& database, UnixTime known_until) {
  std::vector<NodeRecord> nodes;
  BH_TRY(database.run("SELECT record FROM nodes", {}, [&](const Row& row) {
    if (auto node = decode<NodeRecord>(row.bytes(0))) nodes.push_back(std::move(*node));
    return true;
  }));
  for (NodeRecord& node : nodes) {
    node.incarnation.clear();
    // In a store without a stamp, jobs are counted until their start.
    node.known_until = std::max<UnixTime>(known_until, 1);
    BH_TRY(database.queue("UPDATE nodes SET record = ? WHERE name = ?",
                          {encode(node), index_key(node.name)}));
  }
  return {};
}

}  // namespace

Result<std::vector<std::string>> give_up_damaged_records(Database& database, UnixTime now) {
  std::vector<std::string> names;
  BH_TRY(end_damaged_jobs(database, now, names));
  BH_TRY(delete_damaged<NodeRecord>(database, "node", "SELECT name, record FROM nodes",
                                    "DELETE FROM nodes WHERE name = ?", names));
  BH_TRY(delete_damaged<AccountEntry>(database, "accounting entry",
                                      "SELECT key, record FROM accounts",
                                      "DELETE FROM accounts WHERE key = ?", names));
  BH_TRY(delete_damaged<AccountEntry>(database, "accounting entry",
                                      "SELECT key, record FROM other_clusters",
                                      "DELETE FROM other_clusters WHERE key = ?", names));
  BH_TRY(delete_damaged<Reservation>(database, "reservation",
                                     "SELECT name, record FROM reservations",
                                     "DELETE FROM reservations WHERE name = ?", names));
  return names;
}

Result<uint64_t> hold_live_jobs(Database& database, UnixTime known_until) {
  BH_TRY(forget_incarnations(database, known_until));
  uint64_t held = 0;
  for (int64_t after = 0;;) {
    std::vector<Job> jobs;
    BH_TRY(database.run(
        "SELECT * FROM jobs WHERE span = 0 AND end_time = 0 AND attempt > ? ORDER BY attempt"
        " LIMIT ?",
        {after, int64_t{kJobsHeldAtOnce}}, collect(jobs, job_in)));
    if (jobs.empty()) return held;
    for (Job& job : jobs) {
      after = row_key(attempt_of(job));
      if (job.hold != Hold::kNone || job.spec->kind != JobKind::kBatch) continue;
      job.hold = Hold::kByUser;
      if (!job.run) job.eligible_time = 0;
      const auto spec = std::make_shared<JobSpec>(*job.spec);
      if (!holds(spec->notes, kHeldNote)) spec->notes.emplace_back(kHeldNote);
      job.spec = spec;
      BH_TRY(put_job(database, job));
      ++held;
    }
  }
}

}  // namespace bulkhead::control::inline store
