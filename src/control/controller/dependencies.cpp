#include "control/controller/dependencies.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/format.h"
#include "control/controller/job_table.h"
#include "control/controller/mail.h"
#include "control/controller/sweep.h"
#include "model/het_job.h"

namespace bulkhead::control::inline controller {
namespace {

constexpr size_t kMostDependencies = 100'000;
constexpr uint64_t kEffortOfNews = 10;

struct TargetProgress {
  bool any_waiting = false;
  bool any_live = false;
  bool any_failed = false;
};

std::vector<JobId> records_of(const State& state, const DependencyTarget& target) {
  JobSelector selector{.id = target.first, .component = 0};  // a leader stands for its job
  if (target.second) selector.tasks = IndexSet::of({*target.second});
  return state.select(selector);
}

TargetProgress progress_of(const State& state, const DependencyTarget& target,
                           const TargetEnding* ending) {
  TargetProgress progress;
  // A job that has been requeued since has not failed yet.
  progress.any_failed =
      ending != nullptr && std::any_of(ending->failed.begin(), ending->failed.end(),
                                       [&](JobId id) { return !state.jobs.contains(id); });
  const auto array = state.arrays.find(target.first);
  if (!target.second && array != state.arrays.end())
    return {!array->second.waiting.empty(), true, progress.any_failed};
  for (const JobId id : records_of(state, target)) {
    progress.any_live = true;
    progress.any_waiting |= !state.jobs.at(id).run;
  }
  return progress;
}

// Of a target of which nothing waits. Now, if it was cancelled before it started.
UnixTime latest_start_of(const State& state, const DependencyTarget& target,
                         const TargetEnding* ending) {
  UnixTime latest = ending != nullptr ? ending->latest_start : 0;
  for (const JobId id : records_of(state, target))
    latest = std::max(latest, state.jobs.at(id).run->start_time);
  return latest != 0 ? latest : state.now;
}

bool has_happened(Awaits awaited, const TargetProgress& progress) {
  if (awaited == Awaits::kCorrection) return false;
  if (awaited == Awaits::kStart) return !progress.any_waiting;
  return !progress.any_live || (awaited == Awaits::kFailure && progress.any_failed);
}

// Brings one open item up to date, and says whether that changed it. A delay raises `begin_time`.
bool settle(const State& state, Dependency& item, const TargetEnding* ending,
            UnixTime& begin_time) {
  const Dependent dependent = dependent_of(item, 0);
  const TargetProgress progress = progress_of(state, dependent.target, ending);
  if (!has_happened(dependent.awaits, progress)) return false;
  item.saw_failure |= dependent.awaits == Awaits::kFailure && progress.any_failed;
  if (item.kind == DependencyKind::kAfterNotOk) {
    if (!progress.any_live)
      item.fulfilment = item.saw_failure ? Fulfilment::kMet : Fulfilment::kFailed;
  } else if (item.kind == DependencyKind::kAfterOk || item.kind == DependencyKind::kAfterCorr) {
    item.fulfilment = item.saw_failure ? Fulfilment::kFailed : Fulfilment::kMet;
  } else {
    item.fulfilment = Fulfilment::kMet;
  }
  if (item.delay_minutes != 0 && item.kind == DependencyKind::kAfter) {
    begin_time = std::max(begin_time, latest_start_of(state, dependent.target, ending) +
                                          UnixTime{item.delay_minutes} * 60);
  }
  return true;
}

bool is_same_name(const Namesake& a, const Namesake& b) {
  return a.name_hash == b.name_hash && a.uid == b.uid;
}

// An older one that is live, or a younger one that has started.
bool has_namesake_ahead(const State& state, const Namesake& job) {
  const auto oldest = state.namesakes.lower_bound({job.name_hash, job.uid, 0});
  const auto younger = state.started_namesakes.upper_bound(job);
  return (oldest != state.namesakes.end() && *oldest < job) ||
         (younger != state.started_namesakes.end() && is_same_name(*younger, job));
}

// With all the news that there is for it, so that its many dependencies cost one commit.
void tell_dependent(State& state, Job& job) {
  const auto& news = state.backlog.news;
  const bool had_failed = job.dependencies->fulfilment() == Fulfilment::kFailed;
  UnixTime begin_time = state.request_of(job).begin_time;
  for (Dependency& item : job.dependencies->items) {
    if (item.fulfilment != Fulfilment::kOpen) continue;
    const Dependent before = dependent_of(item, job.id);
    const auto ending = news.find(before.target);
    if (ending == news.end() || !settle(state, item, &ending->second, begin_time)) continue;
    state.dependents.erase(before);
    if (may_yet_change(item)) state.dependents.insert(dependent_of(item, job.id));
  }
  state.backlog.effort += effort_of_changing(job);
  if (begin_time != state.request_of(job).begin_time) {
    edit_job(state, job, [&](Job& edited) { own_spec(edited).begin_time = begin_time; });
  } else {
    state.changed_jobs.insert(job.id);
    reconsider(state, job);
  }
  if (!had_failed && job.dependencies->fulfilment() == Fulfilment::kFailed)
    send_mail(state, job, kMailInvalidDependency);
}

// `ended` is null for a start.
void post_news(State& state, const Job& job, const EndedJob* ended) {
  const auto post = [&](const DependencyTarget& first, const DependencyTarget& last, auto is_part) {
    auto next = state.dependents.lower_bound({first});
    while (next != state.dependents.end() && next->target <= last) {
      const DependencyTarget target = next->target;
      next = state.dependents.upper_bound({target, Awaits::kCorrection, UINT32_MAX});
      if (!is_part(target)) continue;
      TargetEnding& ending = state.backlog.news[target];
      if (ended != nullptr) ending.add(*ended);
    }
  };
  for (const JobId id : {job.id, order_of(job)})
    post({id, std::nullopt}, {id, std::nullopt}, [](const DependencyTarget&) { return true; });
  if (!job.array) return;
  for (const IndexRange& range : job.array->tasks.ranges) {
    post(
        {job.array->id, range.first}, {job.array->id, range.last},
        [&](const DependencyTarget& it) { return (*it.second - range.first) % range.stride == 0; });
  }
}

}  // namespace

EndedTargets::EndedTargets(const std::vector<EndedJob>& ended) {
  for (const EndedJob& job : ended) add(job);
}

void EndedTargets::add(const EndedJob& job) {
  endings_[{job.id, std::nullopt}].add(job);
  if (job.array == 0 || job.tasks.empty()) return;
  arrays_.insert(job.array);
  endings_[{job.array, std::nullopt}].add(job);
  if (job.tasks.front() == job.tasks.back())
    return endings_[{job.array, job.tasks.front()}].add(job);
  of_several_tasks_.emplace(job.array, std::pair(job.tasks, TargetEnding()))
      ->second.second.add(job);
}

const TargetEnding* EndedTargets::find(const DependencyTarget& target) const {
  if (const TargetEnding* ending = find_in(endings_, target)) return ending;
  if (!target.second) return nullptr;
  for (auto [part, end] = of_several_tasks_.equal_range(target.first); part != end; ++part) {
    if (part->second.first.contains(*target.second)) return &part->second.second;
  }
  return nullptr;
}

Decision<Dependencies> read_dependencies(const State& state, std::string_view text,
                                         const EndedTargets& ended) {
  const auto dependencies = Dependencies::parse(text);
  if (!dependencies)
    return refuse(kDependencyProblem, format("cannot read the dependency '{:.200}'", text));
  if (dependencies->items.size() > kMostDependencies) {
    return refuse(kDependencyProblem,
                  format("a job may have {} dependencies at most", kMostDependencies));
  }
  for (const Dependency& item : dependencies->items) {
    // As in Slurm, a job that is not known is over. Only how it ended cannot be said.
    if (item.kind == DependencyKind::kSingleton || item.kind == DependencyKind::kAfter ||
        item.kind == DependencyKind::kAfterAny)
      continue;
    const DependencyTarget target(item.job, item.task);
    if (!progress_of(state, target, nullptr).any_live && ended.find(target) == nullptr) {
      return refuse(kDependencyProblem, format("there is no job {}{}", item.job,
                                               item.task ? format("_{}", *item.task) : ""));
    }
  }
  return *dependencies;
}

bool pairs_tasks(const Dependencies& dependencies) {
  return std::ranges::any_of(
      dependencies.items, [](const auto& item) { return item.kind == DependencyKind::kAfterCorr; });
}

void set_dependencies(State& state, Job& job, Dependencies dependencies,
                      const EndedTargets& ended) {
  UnixTime begin_time = state.request_of(job).begin_time;
  for (Dependency& item : dependencies.items) {
    if (item.kind == DependencyKind::kSingleton) {
      const Namesake own = namesake_of(job.spec->uid, state.specs.name_of(job), order_of(job));
      // A companion would wait for its own leader, which does the waiting for both.
      if (is_companion(job) || !has_namesake_ahead(state, own)) item.fulfilment = Fulfilment::kMet;
      continue;
    }
    if (item.kind == DependencyKind::kAfterCorr && !item.task &&
        (state.arrays.contains(item.job) || ended.is_array(item.job))) {
      item.task = array_task(job);
    }
    settle(state, item, ended.find({item.job, item.task}), begin_time);
  }
  edit_job(state, job, [&](Job& edited) {
    if (begin_time != edited.spec->begin_time) own_spec(edited).begin_time = begin_time;
    edited.dependencies.reset();
    if (dependencies.items.empty()) return;
    edited.dependencies.emplace() = std::move(dependencies);
    edited.eligible_time = 0;
  });
}

void tell_dependents_of_start(State& state, const Job& started) {
  post_news(state, started, nullptr);
}

void tell_dependents_of_end(State& state, const Job& ended) {
  if (!state.dependents.empty()) {
    const EndedJob summary = summarise_ended(ended);
    post_news(state, ended, &summary);
  }
  settle_singletons(state, ended.spec->uid, ended.spec->name);
  for (const auto& sweep : state.backlog.sweeps) sweep->note_end(ended);
}

// A whole array may have had another failure, so its dependents stay as they are.
void tell_dependents_of_correction(State& state, const Job& completed) {
  std::vector<DependencyTarget> targets;
  if (!completed.array || completed.id != completed.array->id || completed.array->count == 1)
    targets.emplace_back(completed.id, std::nullopt);
  if (completed.array) targets.emplace_back(completed.array->id, array_task(completed));
  for (const DependencyTarget& target : targets) {
    const Dependent first{target, Awaits::kCorrection};
    for (auto next = state.dependents.lower_bound(first);
         next != state.dependents.end() && next->target == target;
         next = state.dependents.lower_bound(first)) {
      edit_job(state, state.jobs.at(next->job), [&](Job& edited) {
        for (Dependency& item : edited.dependencies->items) {
          if (dependent_of(item, 0) != first || !std::exchange(item.saw_failure, false)) continue;
          item.fulfilment =
              item.kind == DependencyKind::kAfterNotOk ? Fulfilment::kFailed : Fulfilment::kMet;
        }
      });
    }
  }
  tell_dependents_of_end(state, completed);
}

void settle_singletons(State& state, UserId uid, const std::string& name) {
  if (!state.singletons.empty()) state.backlog.freed_names.insert(namesake_of(uid, name, 0));
}

// A dependent that is told leaves its place in the index, so the first one is always the next.
void tell_next_dependent(State& state) {
  state.backlog.effort += kEffortOfNews;
  const auto news = state.backlog.news.begin();
  const DependencyTarget& target = news->first;
  const TargetProgress progress = progress_of(state, target, &news->second);
  JobId oldest = UINT32_MAX;
  for (const Awaits awaited : {Awaits::kStart, Awaits::kFailure, Awaits::kEnd}) {
    const auto first = state.dependents.lower_bound({target, awaited});
    if (first != state.dependents.end() && first->target == target &&
        has_happened(first->awaits, progress)) {
      oldest = std::min(oldest, first->job);
    }
  }
  if (oldest != UINT32_MAX) return tell_dependent(state, state.jobs.at(oldest));
  state.backlog.news.erase(news);
}

// Only the oldest can be next, but it may be an array that has several records.
void free_next_singleton(State& state) {
  auto& names = state.backlog.freed_names;
  const auto oldest = state.singletons.lower_bound({*names.begin(), 0});
  if (oldest == state.singletons.end() || !is_same_name(oldest->first, *names.begin()) ||
      has_namesake_ahead(state, oldest->first)) {
    names.erase(names.begin());
    return;
  }
  Job& job = state.jobs.at(oldest->second);
  state.backlog.effort += effort_of_changing(job);
  edit_job(state, job, [](Job& edited) {
    for (Dependency& item : edited.dependencies->items) {
      if (item.kind == DependencyKind::kSingleton) item.fulfilment = Fulfilment::kMet;
    }
  });
}

Result<> recover_news(State& state,
                      const std::function<Result<std::vector<EndedJob>>(JobId)>& find_ended) {
  for (const auto& [name, id] : state.singletons)
    state.backlog.freed_names.insert({name.name_hash, name.uid, 0});
  std::optional<EndedTargets> ended;
  JobId looked_up = 0;
  for (auto next = state.dependents.begin(); next != state.dependents.end();) {
    const Dependent dependent = *next;
    const DependencyTarget& target = dependent.target;
    next = state.dependents.upper_bound({target, dependent.awaits, UINT32_MAX});
    const TargetProgress live = progress_of(state, target, nullptr);
    const bool may_have_failed_task = dependent.awaits == Awaits::kFailure && !target.second &&
                                      state.arrays.contains(target.first);
    if (!has_happened(dependent.awaits, live) && !may_have_failed_task) continue;
    if (std::exchange(looked_up, target.first) != target.first) {
      BH_LET(const std::vector<EndedJob> records, find_ended(target.first));
      ended.emplace(records);
    }
    TargetEnding& news = state.backlog.news[target];
    if (const TargetEnding* ending = ended->find(target)) {
      news = *ending;
    } else if (!live.any_live) {
      news.failed.insert(0);  // It has been purged, so nothing shows that it succeeded.
    }
  }
  return {};
}

}  // namespace bulkhead::control::inline controller
