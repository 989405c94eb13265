#include "controller/dependencies.h"

#include <algorithm>

#include "base/format.h"
#include "controller/job_table.h"
#include "controller/mail.h"
#include "model/refusal_words.h"

namespace bulkhead {
namespace {

constexpr size_t kMostDependencies = 100'000;

bool names(const Dependency& item, const EndedJob& job) {
  if (item.task) return job.array == item.job && job.tasks.contains(*item.task);
  return job.id == item.job || job.array == item.job;
}

struct Progress {
  bool any_waiting = false;
  bool any_live = false;
  UnixTime latest_start = 0;
};

Progress progress_of(const State& state, const Dependency& item) {
  const auto array = state.arrays.find(item.job);
  if (!item.task && item.delay_minutes == 0 && array != state.arrays.end()) {
    return {!array->second.waiting.empty(), true};
  }
  JobSelector selector{item.job};
  if (item.task) selector.tasks = IndexSet::of({*item.task});
  Progress progress;
  for (const JobId id : state.select(selector)) {
    const Job& job = state.jobs.at(id);
    progress.any_live = true;
    progress.any_waiting |= !job.run;
    if (job.run) progress.latest_start = std::max(progress.latest_start, job.run->start_time);
  }
  return progress;
}

auto named_in(const absl::btree_set<Namesake>& jobs, UserId uid, const std::string& name) {
  return std::pair(jobs.lower_bound(namesake_of(uid, name, 0)),
                   jobs.upper_bound(namesake_of(uid, name, UINT32_MAX)));
}

bool has_namesake_ahead(const State& state, const Job& job) {
  const auto [first, end] = named_in(state.namesakes, job.spec->uid, job.spec->name);
  return std::any_of(first, end, [&](const Namesake& namesake) {
    const Job& other = state.jobs.at(namesake.job);
    return order_of(other) < order_of(job) || (order_of(other) > order_of(job) && other.run);
  });
}

// Brings one open item up to date with the live jobs and with those that have just `ended`.
void settle(const State& state, Job& job, Dependency& item, const std::vector<EndedJob>& ended) {
  if (item.kind == DependencyKind::kSingleton) {
    if (!has_namesake_ahead(state, job)) item.fulfilment = Fulfilment::kMet;
    return;
  }
  Progress progress = progress_of(state, item);
  for (const EndedJob& target : ended) {
    if (!names(item, target)) continue;
    item.saw_failure |= !target.succeeded;
    progress.latest_start = std::max(progress.latest_start, target.start_time);
  }
  const bool wants_success =
      item.kind == DependencyKind::kAfterOk || item.kind == DependencyKind::kAfterCorr;
  if (item.kind == DependencyKind::kAfter) {
    if (progress.any_waiting) return;
    item.fulfilment = Fulfilment::kMet;
    if (item.delay_minutes == 0) return;
    const UnixTime since = progress.latest_start != 0 ? progress.latest_start : state.now;
    const UnixTime begin = since + UnixTime{item.delay_minutes} * 60;
    if (begin > job.spec->begin_time) own_spec(job).begin_time = begin;
  } else if (wants_success && item.saw_failure) {
    item.fulfilment = Fulfilment::kFailed;
  } else if (!progress.any_live) {
    const bool missed = item.kind == DependencyKind::kAfterNotOk && !item.saw_failure;
    item.fulfilment = missed ? Fulfilment::kFailed : Fulfilment::kMet;
  }
}

// Settles the open items that `concerns` picks, and saves the job only if that changed any.
template <class Concerns>
void settle_job(State& state, Job& job, const std::vector<EndedJob>& ended, Concerns concerns) {
  if (!job.dependencies || job.state != JobState::kPending) return;
  Job draft = state.specs.whole(job);
  bool changed = false;
  for (Dependency& item : draft.dependencies->items) {
    if (item.fulfilment != Fulfilment::kOpen || !concerns(item)) continue;
    const bool saw_failure = item.saw_failure;
    settle(state, draft, item, ended);
    changed |= item.fulfilment != Fulfilment::kOpen || item.saw_failure != saw_failure;
  }
  if (!changed) return;
  const bool has_just_failed = draft.dependencies->fulfilment() == Fulfilment::kFailed &&
                               job.dependencies->fulfilment() != Fulfilment::kFailed;
  edit_job(state, job, [&](Job& edited) { edited = std::move(draft); });
  if (has_just_failed) send_mail(state, job, kMailInvalidDependency);
}

void tell_dependents(State& state, const Job& target, const std::vector<EndedJob>& ended) {
  JobIds ids;
  const auto gather = [&](const DependencyTarget& first, const DependencyTarget& last) {
    const auto end = state.dependents.upper_bound(last);
    for (auto entry = state.dependents.lower_bound(first); entry != end; ++entry) {
      ids.insert(entry->second.begin(), entry->second.end());
    }
  };
  gather({target.id, std::nullopt}, {target.id, std::nullopt});
  if (target.array) {
    const ArrayPart& array = *target.array;
    gather({array.id, std::nullopt}, {array.id, std::nullopt});
    gather({array.id, array.tasks.front()}, {array.id, array.tasks.back()});
  }
  for (const JobId id : ids) {
    settle_job(state, state.jobs.at(id), ended, [&](const Dependency& item) {
      return item.job == target.id || item.job == order_of(target);
    });
  }
}

bool is_array(const State& state, JobId id, const std::vector<EndedJob>& ended) {
  return state.arrays.contains(id) ||
         std::any_of(ended.begin(), ended.end(), [&](const auto& job) { return job.array == id; });
}

}  // namespace

Decision<Dependencies> read_dependencies(const State& state, std::string_view text,
                                         const std::vector<EndedJob>& ended) {
  const auto dependencies = Dependencies::parse(text);
  if (!dependencies)
    return refuse(kDependencyProblem, format("cannot read the dependency '{:.200}'", text));
  if (dependencies->items.size() > kMostDependencies) {
    return refuse(kDependencyProblem,
                  format("a job may have {} dependencies at most", kMostDependencies));
  }
  for (const Dependency& item : dependencies->items) {
    if (item.kind == DependencyKind::kSingleton) continue;
    const auto is_named = [&](const EndedJob& job) { return names(item, job); };
    if (!progress_of(state, item).any_live && std::none_of(ended.begin(), ended.end(), is_named)) {
      return refuse(kDependencyProblem, format("there is no job {}{}", item.job,
                                               item.task ? format("_{}", *item.task) : ""));
    }
  }
  return *dependencies;
}

bool pairs_tasks(const Dependencies& dependencies) {
  return std::any_of(dependencies.items.begin(), dependencies.items.end(),
                     [](const auto& item) { return item.kind == DependencyKind::kAfterCorr; });
}

void set_dependencies(State& state, Job& job, Dependencies dependencies,
                      const std::vector<EndedJob>& ended) {
  Job draft = state.specs.whole(job);
  for (Dependency& item : dependencies.items) {
    if (item.kind == DependencyKind::kAfterCorr && !item.task && is_array(state, item.job, ended)) {
      item.task = array_task(job);
    }
    settle(state, draft, item, ended);
  }
  draft.dependencies.reset();
  if (!dependencies.items.empty()) {
    draft.dependencies.emplace() = std::move(dependencies);
    draft.eligible_time = 0;
  }
  edit_job(state, job, [&](Job& edited) { edited = std::move(draft); });
}

void tell_dependents_of_start(State& state, const Job& started) {
  tell_dependents(state, started, {});
}

void tell_dependents_of_end(State& state, const Job& ended) {
  tell_dependents(state, ended, {summarise_ended(ended)});
  settle_singletons(state, ended.spec->uid, ended.spec->name);
}

void settle_singletons(State& state, UserId uid, const std::string& name) {
  const auto [first, end] = named_in(state.singletons, uid, name);
  if (first == end) return;
  // Only the oldest can be next, but it may be an array that has several records.
  JobId oldest = UINT32_MAX;
  for (auto singleton = first; singleton != end; ++singleton) {
    oldest = std::min(oldest, order_of(state.jobs.at(singleton->job)));
  }
  for (const JobId id : state.select({oldest})) {
    settle_job(state, state.jobs.at(id), {},
               [](const Dependency& item) { return item.kind == DependencyKind::kSingleton; });
  }
}

}  // namespace bulkhead
