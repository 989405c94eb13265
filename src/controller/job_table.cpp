#include "controller/job_table.h"

#include "controller/alarms.h"

namespace bulkhead {
namespace {

// What keeps a waiting job out of the queue. Empty if nothing does.
std::string_view obstacle(const State& state, const Job& job) {
  if (job.hold == Hold::kByUser) return "JobHeldUser";
  if (job.hold == Hold::kByAdmin) return "JobHeldAdmin";
  if (job.hold == Hold::kAfterFailedLaunch) return "launch failed requeued held";
  if (job.hold == Hold::kReservationGone) return "ReservationDeleted";
  const Fulfilment fulfilment =
      job.dependencies ? job.dependencies->fulfilment() : Fulfilment::kMet;
  if (fulfilment == Fulfilment::kFailed) return "DependencyNeverSatisfied";
  if (fulfilment == Fulfilment::kOpen) return "Dependency";
  if (job.spec->begin_time > state.now) return "BeginTime";
  if (job.array && job.array->throttle != 0 &&
      state.arrays.at(job.array->id).started.size() >= job.array->throttle) {
    return "JobArrayTaskLimit";
  }
  return {};
}

template <class Map>
void erase_member(Map& map, const typename Map::key_type& key, JobId id) {
  const auto found = map.find(key);
  if (found != map.end() && found->second.erase(id) > 0 && found->second.empty()) map.erase(found);
}

void link(State& state, Job& job) {
  const bool waits = job.state == JobState::kPending;
  const Namesake namesake = namesake_of(job.spec->uid, job.spec->name, job.id);
  state.namesakes.insert(namesake);
  if (job.submitter) state.submitted_from[job.submitter->node].insert(job.id);
  if (job.array) {
    LiveArray& array = state.arrays[job.array->id];
    (waits ? array.waiting : array.started).insert(job.id);
    if (const auto task = array_task(job)) {
      array.by_task[*task] = job.id;
    } else {
      array.of_several.insert(job.id);
    }
  }
  if (!waits) return;
  set_alarm(state, job);
  if (job.dependencies) {
    for (const Dependency& item : job.dependencies->items) {
      if (item.fulfilment != Fulfilment::kOpen) continue;
      if (item.kind == DependencyKind::kSingleton) {
        state.singletons.insert(namesake);
      } else {
        state.dependents[{item.job, item.task}].insert(job.id);
      }
    }
  }
  // An array's tasks share a spec as it is.
  if (!job.array) state.specs.pack(job);
  reconsider(state, job);
}

void unlink(State& state, Job& job) {
  if (job.state == JobState::kPending) state.scheduler.remove(job);
  state.specs.unpack(job);
  const Namesake namesake = namesake_of(job.spec->uid, job.spec->name, job.id);
  state.namesakes.erase(namesake);
  state.singletons.erase(namesake);
  if (job.submitter) erase_member(state.submitted_from, job.submitter->node, job.id);
  clear_alarm(state, job.id);
  if (job.array) {
    const auto array = state.arrays.find(job.array->id);
    array->second.waiting.erase(job.id);
    array->second.started.erase(job.id);
    if (array->second.of_several.erase(job.id) == 0)
      array->second.by_task.erase(job.array->tasks.front());
    if (array->second.waiting.empty() && array->second.started.empty()) state.arrays.erase(array);
  }
  if (job.state != JobState::kPending) return;

  if (job.dependencies) {
    for (const Dependency& item : job.dependencies->items) {
      erase_member(state.dependents, {item.job, item.task}, job.id);
    }
  }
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
  state.changed_jobs.insert(record.id);
  state.changed_jobs.insert(copy.id);
  return index_job(state, std::move(copy));
}

}  // namespace

Namesake namesake_of(UserId uid, const std::string& name, JobId job) {
  return {std::hash<std::string>()(name), uid, job};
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
  IndexSet rest = record.array->tasks.difference(tasks);
  if (rest.empty()) return record;
  IndexSet taken = std::exchange(record.array->tasks, std::move(rest)).intersection(tasks);
  return add_copy_with(state, record, std::move(taken));
}

Job& split_first_task(State& state, Job& record) {
  if (!record.array || array_task(record)) return record;
  return add_copy_with(state, record, IndexSet::of({record.array->tasks.pop_front()}));
}

void reconsider(State& state, Job& job) {
  if (job.state != JobState::kPending) return;
  const std::string_view held_by = obstacle(state, job);
  if (held_by.empty()) {
    if (job.eligible_time == 0) {
      job.eligible_time = state.now;
      state.changed_jobs.insert(job.id);
    }
    state.scheduler.add(job);
  } else {
    state.scheduler.remove(job);
  }
  if (held_by == "DependencyNeverSatisfied" &&
      job.spec->kill_on_invalid_dependency.value_or(false)) {
    state.doomed.push_back(job.id);
  }
}

void reconsider_array(State& state, JobId array) {
  const auto found = state.arrays.find(array);
  if (found == state.arrays.end()) return;
  for (const JobId id : found->second.waiting) {
    Job& job = state.jobs.at(id);
    if (job.array->throttle == 0) return;
    reconsider(state, job);
  }
}

bool is_eligible(const State& state, const Job& job) {
  return job.state == JobState::kPending && obstacle(state, job).empty();
}

std::string_view wait_reason(const State& state, const Job& job) {
  if (job.state != JobState::kPending) return "None";
  const std::string_view held_by = obstacle(state, job);
  return held_by.empty() ? state.scheduler.reason(job) : held_by;
}

}  // namespace bulkhead
