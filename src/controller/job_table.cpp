#include "controller/job_table.h"

namespace bulkhead {
namespace {

// What keeps a waiting job out of the queue. Empty if nothing does.
std::string_view obstacle(const State& state, const Job& job) {
  if (job.hold == Hold::kByUser) return "JobHeldUser";
  if (job.hold == Hold::kByAdmin) return "JobHeldAdmin";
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
  Namesakes& namesakes = state.namesakes[{job.spec->uid, job.spec->name}];
  namesakes.all.insert(job.id);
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
  if (job.spec->begin_time > state.now) state.begin_times.emplace(job.spec->begin_time, job.id);
  if (job.dependencies) {
    for (const Dependency& item : job.dependencies->items) {
      if (item.fulfilment != Fulfilment::kOpen) continue;
      const bool singleton = item.kind == DependencyKind::kSingleton;
      (singleton ? namesakes.singletons : state.dependents[{item.job, item.task}]).insert(job.id);
    }
  }
  reconsider(state, job);
}

void unlink(State& state, const Job& job) {
  const auto namesakes = state.namesakes.find({job.spec->uid, job.spec->name});
  namesakes->second.all.erase(job.id);
  namesakes->second.singletons.erase(job.id);
  if (namesakes->second.all.empty()) state.namesakes.erase(namesakes);
  if (job.array) {
    const auto array = state.arrays.find(job.array->id);
    array->second.waiting.erase(job.id);
    array->second.started.erase(job.id);
    if (array->second.of_several.erase(job.id) == 0)
      array->second.by_task.erase(job.array->tasks.front());
    if (array->second.waiting.empty() && array->second.started.empty()) state.arrays.erase(array);
  }
  if (job.state != JobState::kPending) return;
  state.begin_times.erase({job.spec->begin_time, job.id});
  if (job.dependencies) {
    for (const Dependency& item : job.dependencies->items) {
      erase_member(state.dependents, {item.job, item.task}, job.id);
    }
  }
  state.queue.remove(job);
  state.queue_needs_pass = true;
}

Job& add_copy_with(State& state, Job& record, IndexSet tasks) {
  IndexSet rest = std::exchange(record.array->tasks, std::move(tasks));
  Job copy = record;
  copy.id = state.next_job_id++;
  record.array->tasks = std::move(rest);
  state.changed_jobs.insert(record.id);
  return add_job(state, std::move(copy));
}

}  // namespace

Job& index_job(State& state, Job job) {
  Job& entered = state.jobs.emplace_hint(state.jobs.end(), job.id, std::move(job))->second;
  link(state, entered);
  return entered;
}

Job& add_job(State& state, Job job) {
  state.changed_jobs.insert(job.id);
  return index_job(state, std::move(job));
}

Job remove_job(State& state, JobId id) {
  unlink(state, state.jobs.at(id));
  state.changed_jobs.erase(id);
  return std::move(state.jobs.extract(id).mapped());
}

void edit_job(State& state, Job& job, const std::function<void(Job&)>& edit) {
  unlink(state, job);
  edit(job);
  link(state, job);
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
    if (job.eligible_time == 0) job.eligible_time = state.now;
    state.queue.add(job);
  } else {
    state.queue.remove(job);
  }
  if (held_by == "DependencyNeverSatisfied" &&
      job.spec->kill_on_invalid_dependency.value_or(false)) {
    state.doomed.push_back(job.id);
  }
  state.queue_needs_pass = true;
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

std::string_view wait_reason(const State& state, const Job& job) {
  if (job.state != JobState::kPending) return "None";
  const std::string_view held_by = obstacle(state, job);
  return held_by.empty() ? state.queue.reason(job) : held_by;
}

}  // namespace bulkhead
