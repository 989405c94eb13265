#include "tools/sim/faults/model_store.h"
#include "model/het_job.h"

#include <set>

namespace bulkhead::tools::inline sim {
namespace {

// The last attempts of the named jobs, and of the tasks of the named arrays, that have ended.
std::vector<Job> ended_among(const std::set<JobId>& named, const ModelStore& store,
                             const std::vector<const Changes*>& uncommitted) {
  std::map<JobId, const Job*> latest;
  const auto consider = [&](const Job& job) {
    if (!named.contains(job.id) && !named.contains(order_of(job))) return;
    const Job*& known = latest[job.id];
    if (known == nullptr || known->attempt <= job.attempt) known = &job;
  };
  if (named.empty()) return {};
  for (const auto& [attempt, job] : store.jobs) consider(job);
  for (const Changes* changes : uncommitted) {
    for (const Job& job : changes->withdrawn) latest.erase(job.id);
    for (const Job& job : changes->jobs) consider(job);
  }
  std::vector<Job> ended;
  for (const auto& [id, job] : latest) {
    if (is_final(job->state) && job->state != JobState::kRequeued) ended.push_back(*job);
  }
  return ended;
}

}  // namespace

void ModelStore::commit(const Changes& changes) {
  for (const SubmissionKey& key : changes.keys) keys[{key.uid, key.key}] = key.job;
  for (const Job& job : changes.withdrawn) jobs.erase(attempt_of(job));
  for (const Job& job : changes.jobs) {
    // The controller may change a specification that it alone holds.
    (jobs[attempt_of(job)] = job).spec = std::make_shared<const JobSpec>(*job.spec);
  }
  for (const Step& step : changes.steps) steps[{step.attempt, step.id}] = step;
  for (const NodeRecord& node : changes.nodes) nodes[node.name] = node;
  for (const AccountChange& change : changes.accounts) {
    accounts[key_of(change.entry)] = change.entry;
    if (change.removed) accounts.erase(key_of(change.entry));
  }
  for (const ReservationChange& change : changes.reservations) {
    reservations[change.reservation.name] = change.reservation;
    if (change.removed) reservations.erase(change.reservation.name);
  }
}

Snapshot ModelStore::load() const {
  Snapshot snapshot;
  if (!jobs.empty()) snapshot.highest_job_id = jobs.rbegin()->first.job;
  snapshot.for_each_live_job = [this](const auto& take) {
    for (const auto& [attempt, job] : jobs) {
      if (job.end_time == 0) take(job);
    }
  };
  for (const auto& [id, step] : steps) {
    const Job* job = find(step.attempt);
    if (step.end_time == 0 && job != nullptr && job->end_time == 0)
      snapshot.running_steps.push_back(step);
  }
  for (const auto& [name, node] : nodes) snapshot.nodes.push_back(node);
  for (const auto& [key, entry] : accounts) snapshot.accounts.push_back(entry);
  for (const auto& [name, reservation] : reservations) snapshot.reservations.push_back(reservation);
  return snapshot;
}

void ModelStore::gather_facts(control::Asked& asked,
                              const std::vector<const Changes*>& uncommitted) const {
  control::Facts& facts = asked.facts;
  std::set<JobId> named;
  if (const auto* change = std::get_if<ChangeJobs>(&asked.request)) {
    if (change->action != JobAction::kRequeue && change->action != JobAction::kRequeueHeld) return;
    for (const JobSelector& selector : change->jobs) named.insert(selector.id);
    facts.ended_records = ended_among(named, *this, uncommitted);
  }
  if (submissions_in(asked.request).empty()) return;
  const Submit* submit = &submissions_in(asked.request).front();
  if (const auto stored = keys.find({asked.caller.uid, submit->key}); stored != keys.end())
    facts.earlier_submission = stored->second;
  for (const Changes* changes : uncommitted) {
    for (const SubmissionKey& key : changes->keys) {
      if (key.uid == asked.caller.uid && key.key == submit->key) facts.earlier_submission = key.job;
    }
  }
  const Dependencies wanted = Dependencies::parse(submit->dependency).value_or(Dependencies());
  for (const Dependency& item : wanted.items) named.insert(item.job);
  for (const Job& job : ended_among(named, *this, uncommitted))
    facts.ended.push_back(summarise_ended(job));
}

void ModelStore::look_up_record(control::Reported& event,
                                const std::vector<const Changes*>& uncommitted) const {
  const auto* ended = std::get_if<AttemptEnded>(&event.report);
  const Job* job = ended != nullptr ? find(ended->attempt) : nullptr;
  if (job == nullptr) return;
  JobView stored{*job};
  for (const auto& [id, step] : steps) {
    if (step.attempt == ended->attempt) stored.steps.push_back(step);
  }
  for (const Changes* changes : uncommitted) bring_up_to_date(stored, *changes);
  event.record.emplace() = std::move(stored);
}

std::vector<EndedJob> ModelStore::find_ended(JobId job_or_array) const {
  std::vector<EndedJob> ended;
  for (const Job& job : ended_among({job_or_array}, *this, {}))
    ended.push_back(summarise_ended(job));
  return ended;
}

const Job* ModelStore::find(AttemptId attempt) const {
  const auto found = jobs.find(attempt);
  return found != jobs.end() ? &found->second : nullptr;
}

const Job* ModelStore::last_attempt(JobId job) const {
  auto after = jobs.lower_bound({job + 1, 0});
  return after != jobs.begin() && (--after)->first.job == job ? &after->second : nullptr;
}

}  // namespace bulkhead::tools::inline sim
