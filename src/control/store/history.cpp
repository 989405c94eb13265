#include "control/store/history.h"

#include <algorithm>
#include <set>

#include "control/store/records.h"
#include "control/store/rows.h"
#include "control/store/schema.h"
#include "control/store/stamp.h"
#include "control/store/step_reader.h"
#include "control/store/timelines.h"
#include "control/store/trail_rows.h"
#include "model/het_job.h"
#include "model/job_filter.h"
#include "model/paging.h"

namespace bulkhead::control::inline store {

struct History::Scan {
  const JobFilter& filter;
  std::optional<Cursor> cursor;
  AttemptQuery query;
  bool with_steps = false;
  bool latest_only = true;
  std::function<bool(const Job&)> wanted;
};

namespace {

constexpr int64_t kRowsPerPage = 2000;
constexpr size_t kRowsPerTrip = 64;
// To pass over a few rows costs less than another statement.
constexpr JobId kWidestGap = 4;
constexpr size_t kMostRecentBlobs = 16;
constexpr size_t kLargestRecentBlob = size_t{128} << 10;

// The users whose jobs may pass; empty: all.
std::vector<UserId> users_of(const JobFilter& filter) {
  if (filter.visibility && filter.visibility->accounts.empty()) return {filter.visibility->uid};
  return filter.users;
}

bool was_in_state(const Job& job, JobState state, UnixTime since, UnixTime until) {
  const UnixTime end = job.end_time != 0 ? job.end_time : INT64_MAX;
  if (is_final(state)) return job.state == state && end >= since && end <= until;
  if (state == JobState::kResizing) return job.run && !job.run->resizes.empty();
  if (state == JobState::kRunning) return job.run && job.run->start_time <= until && end > since;
  if (state == JobState::kSuspended) {
    // The record has only the start of the last suspension, and the length of the others.
    if (!job.run || job.run->start_time > until || end <= since) return false;
    return job.run->suspended_seconds > 0 ||
           (job.run->suspend_time != 0 && job.run->suspend_time <= until);
  }
  // As in Slurm, a job is not pending while it is held or waits for another.
  const UnixTime eligible = job.eligible_time;
  const UnixTime waited_until = job.run ? job.run->start_time : end;
  return state == JobState::kPending && eligible != 0 && eligible <= until &&
         waited_until > std::max(since, eligible);
}

}  // namespace

Result<History> History::open(const StoreAddress& address, Patience patience) {
  BH_LET(Database database, Database::open(address, false, std::move(patience)));
  if (address.is_file()) BH_TRY(database.run_script("PRAGMA cache_size = -512"));
  return History(std::move(database));
}

Result<std::optional<JobId>> History::find_submission(UserId uid, const std::string& key) {
  BH_LET(const JobId job, database_.number("SELECT job FROM submissions WHERE key = ? AND uid = ?",
                                           {index_key(key), uid}));
  return job != 0 ? std::optional(job) : std::nullopt;
}

Result<std::string> History::read_blob(const std::string& digest) {
  // The tasks of an array would each ask a server for the same two.
  if (const auto kept = recent_blobs_.find(digest); kept != recent_blobs_.end())
    return kept->second;
  BH_LET(std::string bytes, get_blob(database_, digest));
  if (recent_blobs_.size() == kMostRecentBlobs) recent_blobs_.clear();
  if (database_.is_postgres() && bytes.size() <= kLargestRecentBlob) recent_blobs_[digest] = bytes;
  return bytes;
}

Result<std::vector<Job>> History::read_jobs(std::span<const int64_t> keys, bool latest_only,
                                            const JobFilter& filter) {
  std::vector<Job> found;
  found.reserve(keys.size());
  const Database::RowHandler take = [&](const Row& row) {
    const int64_t key = row.number(0);
    if (latest_only && !found.empty() && row_key(attempt_of(found.back())) == key - 1)
      found.pop_back();
    if (std::ranges::binary_search(keys, key) && may_pass(filter, row))
      found.push_back(job_in(row));
    return true;
  };
  // One row more shows whether the last has a later attempt.
  for (const auto& [first, end] : runs_in(keys, kWidestGap)) {
    BH_TRY(database_.queue("SELECT * FROM jobs WHERE attempt BETWEEN ? AND ? ORDER BY attempt",
                           {keys[first], keys[end - 1] + (latest_only ? 1 : 0)}, take));
  }
  BH_TRY(database_.flush());
  return found;
}

Result<JobId> History::highest_job() { return read_stamp(database_).map(&Stamp::highest_job); }

Result<std::optional<Job>> History::find_job(JobId id) {
  std::vector<Job> found;
  BH_TRY(database_.run(
      "SELECT * FROM jobs WHERE attempt BETWEEN ? AND ? ORDER BY attempt DESC LIMIT 1",
      {row_key({id, 0}), row_key({id, INT32_MAX})}, collect(found, job_in)));
  return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
}

Result<std::optional<JobView>> History::find_attempt(AttemptId attempt) {
  if (attempt.number > INT32_MAX) return std::nullopt;
  const int64_t key = row_key(attempt);
  BH_LET(std::vector<Job> found, read_jobs({&key, 1}, false));
  if (found.empty()) return std::nullopt;
  JobView view{std::move(found.front())};
  BH_TRY(database_.run("SELECT * FROM steps WHERE attempt = ? ORDER BY step", {key},
                       collect(view.steps, step_in)));
  return view;
}

Result<std::optional<StoredTimeline>> History::find_timeline(AttemptId attempt) {
  std::optional<StoredTimeline> found;
  if (attempt.number > INT32_MAX) return found;
  BH_TRY(
      database_.run("SELECT jobs.*, coalesce(timelines.record, '') FROM jobs"
                    " LEFT JOIN timelines USING (attempt) WHERE attempt = ?",
                    {row_key(attempt)}, [&](const Row& row) -> Result<bool> {
                      BH_LET(UseTimeline timeline, unpack_timeline(row.bytes(kJobColumns)));
                      found = {job_in(row), std::move(timeline)};
                      return true;
                    }));
  return found;
}

Result<std::vector<Job>> History::find_ended_records(const JobSelector& selector, size_t most) {
  std::vector<Job> jobs;
  ListHistory request{.filter = {.jobs = {selector}}};
  do {
    JobPage page;
    BH_TRY(list(request, page));
    for (JobView& view : page.jobs) {
      if (is_final(view.job.state) && jobs.size() < most) jobs.push_back(std::move(view.job));
    }
    request.cursor = page.next;
  } while (request.cursor && jobs.size() < most);
  return jobs;
}

Result<std::vector<EndedJob>> History::find_ended(JobId id) {
  std::vector<EndedJob> ended;
  BH_TRY(database_.run(
      "SELECT * FROM jobs AS this"
      " WHERE (array_id > 0 AND array_id = ? OR attempt BETWEEN ? AND ?) AND +end_time > 0"
      " AND NOT EXISTS (SELECT 1 FROM jobs WHERE attempt = this.attempt + 1)",
      {id, row_key({id, 0}), row_key({id, INT32_MAX})}, collect(ended, ended_job_in)));
  return ended;
}

Result<std::optional<Job>> History::find_worst(JobId id) {
  const auto badness = [](const Job& job) {
    return std::pair(job.outcome ? shell_status(*job.outcome) : 0, severity_of(job.state));
  };
  BH_LET(std::optional<Job> worst, find_job(id));
  if (worst && is_het(*worst)) return worst;
  BH_LET(const std::vector<EndedJob> ended, find_ended(id));
  for (const EndedJob& task : ended) {
    if (task.succeeded) continue;
    BH_LET(std::optional<Job> job, find_job(task.id));
    if (job && worst && badness(*job) > badness(*worst)) worst = std::move(job);
  }
  return worst;
}

Result<std::vector<JobView>> History::read_wanted(const Scan& scan, std::span<const int64_t> keys) {
  BH_LET(std::vector<Job> jobs, read_jobs(keys, scan.latest_only, scan.filter));
  std::vector<JobView> views;
  views.reserve(jobs.size());
  for (Job& job : jobs) {
    if (job.end_time != 0 && job.end_time < scan.query.since) continue;
    if (!scan.query.jobs.admit(job) || !scan.wanted(job)) continue;
    narrow_to_selected_tasks(scan.filter, job);
    views.emplace_back().job = std::move(job);
  }
  if (scan.with_steps) BH_TRY(read_first_steps(database_, views));
  return views;
}

Result<> History::go_on_with_steps(const Scan& scan, JobPage& page) {
  const Cursor& cursor = *scan.cursor;
  page.next = Cursor{true, cursor.after};
  const int64_t key = row_key(cursor.after);
  BH_LET(std::vector<Job> found, read_jobs({&key, 1}, false));
  if (found.empty() || !scan.wanted(found.front())) return {};
  JobView& view = page.jobs.emplace_back(JobView{std::move(found.front())});
  BH_LET(page.next->next_step, read_steps_from(database_, view, *cursor.next_step));
  return {};
}

Result<> History::fill(const Scan& scan, JobPage& page) {
  return database_.read([&]() -> Result<> {
    if (scan.with_steps && scan.cursor && scan.cursor->next_step)
      return go_on_with_steps(scan, page);
    const int64_t after = scan.cursor ? row_key(scan.cursor->after) : 0;
    BH_LET(const std::vector<int64_t> keys,
           search_.next(database_, scan.query, after, kRowsPerPage));
    if (keys.size() == kRowsPerPage) page.next = Cursor{true, attempt_at(keys.back())};
    PageBudget budget;
    for (size_t at = 0; at < keys.size(); at += kRowsPerTrip) {
      const auto some = std::span(keys).subspan(at, std::min(kRowsPerTrip, keys.size() - at));
      BH_LET(std::vector<JobView> views, read_wanted(scan, some));
      for (JobView& view : views) {
        BH_LET(const std::optional<StepId> next_step, read_further_steps(database_, view));
        if (budget.spend(page.jobs.emplace_back(std::move(view)))) continue;
        page.next = Cursor{true, attempt_of(page.jobs.back().job), next_step};
        return {};
      }
    }
    return {};
  });
}

Result<> History::list(const ListHistory& request, JobPage& page) {
  JobFilter attributes = request.filter;
  const std::vector<JobState> states = std::exchange(attributes.states, {});
  const UnixTime since = request.since.value_or(0);
  const UnixTime until = request.until.value_or(INT64_MAX);
  const auto wanted = [&](const Job& job) {
    const auto was_in = [&](JobState state) { return was_in_state(job, state, since, until); };
    return job.submit_time <= until && has_attributes(attributes, job) &&
           (states.empty() || std::ranges::any_of(states, was_in));
  };
  const bool with_live = states.empty() || !std::ranges::all_of(states, is_final);
  return fill({request.filter,
               request.cursor,
               {users_of(request.filter), since, until, with_live, NamedJobs(request.filter.jobs)},
               request.with_steps,
               !request.with_earlier_attempts,
               wanted},
              page);
}

Result<TrailPage> History::list(const ListTrail& request) { return read_trail(database_, request); }

Result<bool> History::is_listed(JobId id, const JobFilter& filter, UnixTime since) {
  std::vector<Job> found;
  BH_TRY(database_.run(
      "SELECT * FROM jobs WHERE (array_id > 0 AND array_id = ? OR attempt"
      " BETWEEN ? AND ?) AND (+end_time = 0 OR +end_time >= ?) LIMIT 1",
      {id, row_key({id, 0}), row_key({id, INT32_MAX}), since}, collect(found, job_in)));
  return !found.empty() && (!filter.visibility || is_visible(*filter.visibility, *found[0].spec));
}

// As in Slurm, the task that has an array's id is listed for as long as any other is.
Result<> History::add_heads_of_arrays(const JobFilter& filter, UnixTime since, JobPage& page) {
  std::set<JobId> arrays;
  for (const JobView& view : page.jobs) {
    if (view.job.array) arrays.insert(view.job.array->id);
  }
  for (const JobView& view : page.jobs) arrays.erase(view.job.id);
  const NamedJobs named(filter.jobs);
  for (const JobId id : arrays) {
    BH_LET(std::optional<Job> head, find_job(id));
    if (head && head->end_time != 0 && head->end_time < since && named.admit(*head) &&
        has_attributes(filter, *head))
      page.jobs.push_back({std::move(*head)});
  }
  return {};
}

Result<> History::list_recently_ended(const ListJobs& request, UnixTime since, JobPage& page) {
  const bool goes_on = request.cursor && request.cursor->in_history;
  const auto wanted = [&](const Job& job) {
    return job.end_time != 0 && !job.is_unlisted && has_attributes(request.filter, job);
  };
  BH_TRY(fill({.filter = request.filter,
               .cursor = goes_on ? request.cursor : std::nullopt,
               .query = {.users = users_of(request.filter),
                         .since = since,
                         .with_live = false,
                         .jobs = NamedJobs(request.filter.jobs)},
               .wanted = wanted},
              page));
  const std::vector<JobId> not_live = std::exchange(page.unknown, {});
  if (page.next) return {};
  BH_TRY(add_heads_of_arrays(request.filter, since, page));
  for (const JobId id : not_live) {
    BH_LET(const bool is_known, is_listed(id, request.filter, since));
    if (!is_known) page.unknown.push_back(id);
  }
  return {};
}

}  // namespace bulkhead::control::inline store
