#include "control/server/facts.h"

#include <algorithm>
#include <set>

#include "base/environment.h"
#include "control/store/store.h"
#include "model/het_job.h"

namespace bulkhead::control::inline server {
namespace {

constexpr size_t kMostEndedToRequeue = 20'000;

std::set<std::string_view> dependency_texts(const Request& request) {
  std::set<std::string_view> texts;
  for (const Submit& submit : submissions_in(request)) {
    if (!submit.dependency.empty()) texts.insert(submit.dependency);
  }
  const auto* change = std::get_if<ChangeJobs>(&request);
  if (change != nullptr && change->edits.dependency) texts.insert(*change->edits.dependency);
  return texts;
}

Result<std::optional<JobId>> find_submission(const KnownRecords& known, UserId uid,
                                             const std::string& key) {
  for (const Changes* changes : known.batches) {
    for (const SubmissionKey& each : changes->keys) {
      if (each.uid == uid && each.key == key) return each.job;
    }
  }
  return known.history.find_submission(uid, key);
}

Result<std::vector<EndedJob>> find_ended_targets(const KnownRecords& known,
                                                 const Dependencies& dependencies) {
  std::set<JobId> targets;
  for (const Dependency& item : dependencies.items) targets.insert(item.job);
  std::map<JobId, EndedJob> ended;
  for (const JobId target : targets) {
    BH_LET(std::vector<EndedJob> stored, known.history.find_ended(target));
    for (EndedJob& job : stored) ended[job.id] = std::move(job);
  }
  for (const Changes* changes : known.batches) {
    for (const Job& job : changes->jobs) {
      const bool named = targets.contains(job.id) || targets.contains(order_of(job));
      if (named && is_final(job.state)) ended[job.id] = summarise_ended(job);
    }
  }
  std::vector<EndedJob> list;
  for (auto& [id, job] : ended) list.push_back(std::move(job));
  return list;
}

// One for each job or array of which a named part is not live, since the store reads all of an
// array's rows to find any of its tasks.
std::map<JobId, JobSelector> selectors_of_ended(const Controller& controller,
                                                const std::vector<JobSelector>& named) {
  std::map<JobId, JobSelector> selectors;
  std::map<JobId, std::vector<uint32_t>> tasks;
  for (const JobSelector& selector : named) {
    if (controller.is_wholly_live(selector)) continue;
    const bool is_one_task = selector.tasks && selector.tasks->size() == 1;
    if (is_one_task) tasks[selector.id].push_back(selector.tasks->front());
    if (!is_one_task && !selectors.emplace(selector.id, selector).second)
      selectors[selector.id].tasks.reset();
  }
  for (auto& [id, singles] : tasks) {
    if (!selectors.emplace(id, JobSelector{id, IndexSet::of(std::move(singles))}).second)
      selectors[id].tasks.reset();
  }
  return selectors;
}

Result<std::vector<Job>> find_ended_records(const KnownRecords& known,
                                            const std::map<JobId, JobSelector>& selectors) {
  std::map<JobId, Job> latest;
  for (const auto& [id, selector] : selectors) {
    BH_LET(std::vector<Job> stored,
           known.history.find_ended_records(selector, kMostEndedToRequeue + 1));
    for (Job& job : stored) latest[job.id] = std::move(job);
    if (latest.size() > kMostEndedToRequeue)
      return fail("At most {} ended jobs can be requeued at once", kMostEndedToRequeue);
  }
  for (const Changes* changes : known.batches) {
    for (const Job& job : changes->withdrawn) latest.erase(job.id);
    for (const Job& job : changes->jobs) {
      if (!selectors.contains(job.id) && !selectors.contains(order_of(job))) continue;
      if (job.attempt >= latest[job.id].attempt) latest[job.id] = job;
    }
  }
  std::vector<Job> list;
  for (auto& [id, job] : latest) {
    if (is_final(job.state) && job.state != JobState::kRequeued) list.push_back(std::move(job));
  }
  return list;
}

bool requeues(const Request& request) {
  const auto* change = std::get_if<ChangeJobs>(&request);
  return change != nullptr &&
         (change->action == JobAction::kRequeue || change->action == JobAction::kRequeueHeld);
}

// By their own ids, so that an array's stands for its last task alone.
Result<std::vector<Job>> find_records_to_amend(const KnownRecords& known,
                                               const AmendJobs& request) {
  std::map<JobId, Job> latest;
  for (const JobSelector& named : request.jobs) {
    if (known.controller.find_live_job(named.id) != nullptr) continue;
    BH_LET(std::optional<Job> stored, known.history.find_job(named.id));
    latest[named.id] = std::move(stored).value_or(Job());
  }
  for (const Changes* changes : known.batches) {
    for (const Job& job : changes->jobs) {
      const auto found = latest.find(job.id);
      if (found != latest.end() && job.attempt >= found->second.attempt) found->second = job;
    }
    for (const Job& job : changes->withdrawn) latest.erase(job.id);
  }
  std::vector<Job> list;
  for (auto& [id, job] : latest) {
    if (is_final(job.state)) list.push_back(std::move(job));
  }
  return list;
}

Result<std::optional<JobView>> find_attempt(History& history, AttemptId attempt) {
  BH_LET(std::optional<StoredTimeline> stored, history.find_timeline(attempt));
  if (!stored) return std::nullopt;
  JobView found{std::move(stored->job)};
  // A report that is merely repeated needs no steps.
  const Job& job = found.job;
  if (!job.run || (is_final(job.state) && !job.run->findings)) return found;
  return history.find_attempt(attempt);
}

}  // namespace

size_t count_look_ups(const Request& request, bool is_filtered) {
  size_t count = 0;
  for (const std::string_view text : dependency_texts(request)) {
    const auto times = [text](char mark) { return std::ranges::count(text, mark); };
    // "afterok:1:2,afterany:3", or "1,2,3"
    count += std::max(times(':'), times(',') + times('?'));
  }
  const auto* change = std::get_if<ChangeJobs>(&request);
  if (change != nullptr &&
      (requeues(request) || (is_filtered && change->action == JobAction::kUpdate))) {
    count += change->jobs.size();
  }
  if (const auto* amend = std::get_if<AmendJobs>(&request)) count += amend->jobs.size();
  return count;
}

Result<> gather_facts(const KnownRecords& known, Asked& asked) {
  Facts& facts = asked.facts;
  if (const std::span<Submit> all = submissions_in(asked.request); !all.empty()) {
    Submit* submit = &all.front();
    BH_LET(facts.earlier_submission, find_submission(known, asked.caller.uid, submit->key));
    if (submit->spec.kind == JobKind::kBatch) {
      facts.blobs.push_back(make_blob(std::move(submit->script)));
      facts.blobs.push_back(make_blob(pack_environment(submit->environment)));
    }
  }
  Dependencies named;
  for (const std::string_view text : dependency_texts(asked.request)) {
    if (const auto more = Dependencies::parse(text))
      named.items.insert(named.items.end(), more->items.begin(), more->items.end());
  }
  if (!named.items.empty()) {
    BH_LET(facts.ended, find_ended_targets(known, named));
  }
  if (const auto* amend = std::get_if<AmendJobs>(&asked.request)) {
    BH_LET(facts.ended_records, find_records_to_amend(known, *amend));
  }
  if (requeues(asked.request)) {
    const std::vector<JobSelector>& named = std::get<ChangeJobs>(asked.request).jobs;
    BH_LET(facts.ended_records,
           find_ended_records(known, selectors_of_ended(known.controller, named)));
  }
  return {};
}

Result<> look_up_record(const KnownRecords& known, Reported& report) {
  const auto* ended = std::get_if<AttemptEnded>(&report.report);
  if (ended == nullptr) return {};
  const Job* live = known.controller.find_live_job(ended->attempt.job);
  if (live != nullptr && attempt_of(*live) == ended->attempt) return {};
  BH_LET(std::optional<JobView> stored, find_attempt(known.history, ended->attempt));
  if (!stored) return {};
  for (const Changes* changes : known.batches) bring_up_to_date(*stored, *changes);
  report.record.emplace() = std::move(*stored);
  return {};
}

}  // namespace bulkhead::control::inline server
