#include "control/controller/job_table.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "control/controller/alarms.h"
#include "control/controller/het_jobs.h"
#include "control/controller/sweep.h"

namespace bulkhead::control::inline controller {
namespace {

// A record is committed whole, so an array with more gaps than this is kept in several.
constexpr size_t kMostRangesOfRecord = 1024;

// What keeps a waiting job out of the queue. None if nothing does.
WaitReason obstacle(const State& state, const Job& job) {
  if (job.hold == Hold::kByUser || job.hold == Hold::kSpecialExit) return WaitKind::kUserHold;
  if (job.hold == Hold::kRequeuedTooOften) return WaitKind::kRequeuedTooOften;
  if (job.hold == Hold::kByAdmin) return WaitKind::kAdminHold;
  if (job.hold == Hold::kAfterFailedLaunch) return WaitKind::kFailedLaunch;
  if (job.hold == Hold::kReservationGone) return WaitKind::kReservationDeleted;
  const Fulfilment fulfilment =
      job.dependencies ? job.dependencies->fulfilment() : Fulfilment::kMet;
  if (fulfilment == Fulfilment::kFailed) return WaitKind::kFailedDependency;
  if (fulfilment == Fulfilment::kOpen) return WaitKind::kDependency;
  if (state.request_of(job).begin_time > state.now) return WaitKind::kBeginTime;
  if (job.array && job.array->throttle != 0 &&
      state.arrays.at(job.array->id).started.size() >= job.array->throttle) {
    return WaitKind::kArrayThrottle;
  }
  return {};
}

template <class Visit>
void for_each_indexed_dependency(const Job& job, Visit visit) {
  if (!job.dependencies) return;
  for (const Dependency& item : job.dependencies->items) {
    if (may_yet_change(item)) visit(item);
  }
}

// `held_by` is the record's obstacle.
void note_throttle(State& state, const Job& job, WaitReason held_by) {
  if (!job.array || job.array->throttle == 0) return;
  LiveArray& array = state.arrays.at(job.array->id);
  const std::pair entry(job.array->throttle, job.id);
  array.queued.erase(entry);
  array.throttled.erase(entry);
  if (held_by.is_none()) array.queued.insert(entry);
  if (held_by == WaitKind::kArrayThrottle) array.throttled.insert(entry);
}

void link(State& state, Job& job) {
  const bool waits = job.state == JobState::kPending;
  const Namesake namesake = namesake_of(job.spec->uid, job.spec->name, order_of(job));
  state.namesakes.insert(namesake);
  if (!waits) state.started_namesakes.insert(namesake);
  if (job.submitter) state.submitted_from[job.submitter->node].insert(job.id);
  if (job.array) {
    LiveArray& array = state.arrays[job.array->id];
    (waits ? array.waiting : array.started).insert(job.id);
    array.tasks.add(job);
  }
  if (!waits) return;
  set_alarm(state, job);
  for_each_indexed_dependency(job, [&](const Dependency& item) {
    if (item.kind == DependencyKind::kSingleton) {
      state.singletons.emplace(namesake, job.id);
    } else {
      state.dependents.insert(dependent_of(item, job.id));
    }
  });
  // An array's tasks share a spec as it is, and so do a component and its leader's record of it.
  if (!job.array && !is_het(job)) state.specs.pack(job);
  reconsider(state, job);
}

void unlink(State& state, Job& job) {
  const bool waits = job.state == JobState::kPending;
  if (waits) state.scheduler.remove(job.id);
  if (waits && is_companion(job)) dequeue_het_job(state, job);
  state.specs.unpack(job);
  const Namesake namesake = namesake_of(job.spec->uid, job.spec->name, order_of(job));
  state.namesakes.extract(namesake);
  if (!waits) state.started_namesakes.extract(namesake);
  state.singletons.erase({namesake, job.id});
  if (JobIds* ids = job.submitter ? find_in(state.submitted_from, job.submitter->node) : nullptr) {
    if (ids->erase(job.id) > 0 && ids->empty()) state.submitted_from.erase(job.submitter->node);
  }
  clear_alarm(state, job.id);
  if (job.array) {
    LiveArray& array = state.arrays.at(job.array->id);
    (waits ? array.waiting : array.started).erase(job.id);
    array.tasks.remove(job);
    array.queued.erase({job.array->throttle, job.id});
    array.throttled.erase({job.array->throttle, job.id});
    if (array.waiting.empty() && array.started.empty()) state.arrays.erase(job.array->id);
  }
  for_each_indexed_dependency(
      job, [&](const Dependency& item) { state.dependents.erase(dependent_of(item, job.id)); });
}

Job& index_job(State& state, Job job) {
  Job& entered = state.jobs.emplace_hint(state.jobs.end(), job.id, std::move(job))->second;
  link(state, entered);
  return entered;
}

Job& add_copy_with(State& state, Job& record, IndexSet tasks) {
  IndexSet rest = std::exchange(record.array->tasks, std::move(tasks));
  Job copy = record;
  copy.id = state.next_job_id++;
  record.array->tasks = std::move(rest);
  state.scheduler.note_fewer_tasks(record.id);
  state.changed_jobs.insert(record.id);
  state.changed_jobs.insert(copy.id);
  for (const auto& sweep : state.backlog.sweeps) sweep->note_split(record.id, copy.id);
  return index_job(state, std::move(copy));
}

// The higher tasks get the higher ids, so that they start later.
void divide_if_ragged(State& state, Job& record) {
  constexpr size_t kRangesOfPart = kMostRangesOfRecord / 2;
  if (record.array->tasks.ranges.size() <= kMostRangesOfRecord) return;
  const std::vector<IndexRange> ranges = record.array->tasks.ranges;
  const auto part_from = [&](size_t first) {
    const size_t end = std::min(ranges.size(), first + kRangesOfPart);
    return IndexSet{{ranges.begin() + first, ranges.begin() + end}};
  };
  edit_job(state, record, [&](Job& edited) { edited.array->tasks = part_from(0); });
  for (size_t first = kRangesOfPart; first < ranges.size(); first += kRangesOfPart)
    state.backlog.effort += effort_of_changing(add_copy_with(state, record, part_from(first)));
}

}  // namespace

Namesake namesake_of(UserId uid, const std::string& name, JobId order) {
  return {std::hash<std::string>()(name), uid, order};
}

uint64_t effort_of_changing(const Job& job) {
  return kEffortOfRecord + (job.dependencies ? job.dependencies->items.size() : 0);
}

Job& restore_job(State& state, Job job) {
  state.accounts.count_live(*job.spec, tasks_in(job));
  return index_job(state, std::move(job));
}

Job& add_job(State& state, Job job) {
  state.changed_jobs.insert(job.id);
  return restore_job(state, std::move(job));
}

Job remove_job(State& state, JobId id) {
  Job& job = state.jobs.at(id);
  unlink(state, job);
  state.accounts.count_live(*job.spec, -int64_t{tasks_in(job)});
  state.changed_jobs.erase(id);
  return std::move(state.jobs.extract(id).mapped());
}

void edit_job(State& state, Job& job, const std::function<void(Job&)>& edit) {
  const bool had_started = static_cast<bool>(job.run);
  unlink(state, job);
  edit(job);
  link(state, job);
  if (had_started) set_alarm(state, job);
  state.changed_jobs.insert(job.id);
}

JobSpec& own_spec(Job& job) {
  const auto copy = std::make_shared<JobSpec>(*job.spec);
  job.spec = copy;
  return *copy;
}

Job& split_off(State& state, Job& record, const IndexSet& tasks) {
  IndexSet taken = take_tasks(record.array->tasks, tasks);
  if (record.array->tasks.empty()) {
    record.array->tasks = std::move(taken);
    return record;
  }
  Job& part = add_copy_with(state, record, std::move(taken));
  divide_if_ragged(state, record);
  return part;
}

Job& split_first_task(State& state, Job& record) {
  if (!record.array || array_task(record)) return record;
  return add_copy_with(state, record, IndexSet::of({record.array->tasks.pop_front()}));
}

void reconsider(State& state, Job& job) {
  if (job.state != JobState::kPending) return;
  const WaitReason held_by = obstacle(state, job);
  if (held_by.is_none()) {
    if (job.eligible_time == 0) {
      job.eligible_time = state.now;
      state.changed_jobs.insert(job.id);
    }
    if (!is_het(job)) state.scheduler.add(job, state.now);
  } else {
    state.scheduler.remove(job.id);
  }
  if (is_het(job)) reconsider_het_job(state, job);
  note_throttle(state, job, held_by);
  if (held_by == WaitKind::kFailedDependency &&
      job.spec->kill_on_invalid_dependency.value_or(false)) {
    state.backlog.doomed.push_back(job.id);
  }
}

void reconsider_array(State& state, JobId array) {
  const auto found = state.arrays.find(array);
  if (found == state.arrays.end()) return;
  const auto& queued = found->second.queued;
  const size_t started = found->second.started.size();
  while (!queued.empty() && queued.begin()->first <= started)
    reconsider(state, state.jobs.at(queued.begin()->second));
  const auto& throttled = found->second.throttled;
  if (!throttled.empty() && throttled.rbegin()->first > started)
    state.backlog.opened_arrays.insert(array);
}

void queue_next_throttled_record(State& state) {
  JobIds& opened = state.backlog.opened_arrays;
  if (const auto array = state.arrays.find(*opened.begin()); array != state.arrays.end()) {
    const auto started = static_cast<uint32_t>(array->second.started.size());
    const auto next = array->second.throttled.upper_bound({started, UINT32_MAX});
    if (next != array->second.throttled.end()) {
      Job& job = state.jobs.at(next->second);
      state.backlog.effort += effort_of_changing(job);
      return reconsider(state, job);
    }
  }
  opened.erase(opened.begin());
}

bool is_eligible(const State& state, const Job& job) {
  return job.state == JobState::kPending && obstacle(state, job).is_none();
}

WaitReason wait_reason(const State& state, const Job& job) {
  if (job.state != JobState::kPending) return WaitKind::kNone;
  const WaitReason held_by = obstacle(state, job);
  if (!held_by.is_none()) return held_by;
  const Job* queued = is_companion(job) ? find_in(state.jobs, leader_of(job)) : &job;
  return queued != nullptr ? state.scheduler.reason(queued->id, state.now) : WaitReason();
}

}  // namespace bulkhead::control::inline controller
