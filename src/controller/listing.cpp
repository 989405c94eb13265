// Listings of jobs.
#include <algorithm>

#include "controller/handlers.h"
#include "controller/job_table.h"
#include "controller/rights.h"
#include "controller/steps.h"
#include "model/job_filter.h"
#include "model/paging.h"
#include "sched/priority.h"

namespace bulkhead {
namespace {

// A page ends after this many looks, even if it is empty, so that other requests get their turn.
constexpr size_t kMostLooks = 20'000;

JobView view_of(const State& state, const Job& job, const ListJobs& request) {
  JobView view{state.specs.whole(job), std::string(wait_reason(state, job)),
               priority_of(state.site, job, state.now)};
  narrow_to_selected_tasks(request.filter, view.job);
  if (view.job.dependencies) {
    for (Dependency& item : view.job.dependencies->items) {
      if (!item.task && state.arrays.contains(item.job)) item.task = kEveryTask;
    }
  }
  if (request.with_priority_factors && !job.run)
    view.factors = priority_factors(state.site, job, state.now);
  if (!request.with_steps) return view;
  for (const Step* step : running_steps_of(state, job.id)) view.steps.push_back(*step);
  return view;
}

void list_live_jobs(const State& state, const ListJobs& request, JobPage& page) {
  const JobId after = request.cursor ? request.cursor->after.job : 0;
  PageBudget budget;
  size_t looks = 0;
  const auto add = [&](const Job& job) {
    bool has_room = ++looks < kMostLooks;
    if (state.passes(request.filter, job)) {
      page.jobs.push_back(view_of(state, job, request));
      has_room &= budget.spend(page.jobs.back());
    }
    if (!has_room) page.next = Cursor{false, attempt_of(job)};
    return has_room;
  };
  if (request.filter.jobs.empty()) {
    for (auto job = state.jobs.upper_bound(after); job != state.jobs.end() && add(job->second);)
      ++job;
    return;
  }
  JobIds ids;
  for (const JobSelector& selector : request.filter.jobs) {
    for (const JobId id : state.select(selector)) ids.insert(id);
  }
  for (auto id = ids.upper_bound(after); id != ids.end() && add(state.jobs.at(*id));) ++id;
}

// False if the request has to wait for a forecast.
bool add_estimates(State& state, Asked& asked, JobPage& page) {
  const auto is_queued = [&](const JobView& view) {
    return !view.job.run && is_eligible(state, state.jobs.at(view.job.id));
  };
  if (std::none_of(page.jobs.begin(), page.jobs.end(), is_queued)) return true;
  const Forecast* forecast = state.forecast_for(asked);
  if (forecast == nullptr) return false;
  for (JobView& view : page.jobs) {
    const Expectation* expected = is_queued(view) ? forecast->find(view.job.id) : nullptr;
    if (expected == nullptr || !expected->estimate) continue;
    view.estimate = expected->estimate;
    view.estimate->start_time = std::max(view.estimate->start_time, state.now);
  }
  return true;
}

}  // namespace

Decision<> handle(State& state, Asked& asked, ListJobs& request) {
  if (state.config.private_data.jobs)
    request.filter.visibility = JobRights(state, asked).visibility();
  JobPage page{state.config.name, state.now};
  if (!request.cursor || !request.cursor->in_history) list_live_jobs(state, request, page);
  if (request.with_estimates && !add_estimates(state, asked, page)) return {};
  bool all_live = !request.filter.jobs.empty();
  for (const JobSelector& selector : request.filter.jobs) {
    const std::vector<JobId> ids = state.select(selector);
    const auto& visibility = request.filter.visibility;
    const bool is_live =
        !ids.empty() && (!visibility || is_visible(*visibility, *state.jobs.at(ids.front()).spec));
    if (!is_live && !page.next) page.unknown.push_back(selector.id);
    all_live &= is_live && !state.arrays.contains(selector.id);
  }
  if (page.next || !request.with_recently_ended || all_live) {
    state.reply(asked.caller.id, std::move(page));
  } else {
    state.batch.effects.emplace_back(AskStore{asked.caller, std::move(request), std::move(page)});
  }
  return {};
}

Decision<> handle(State& state, Asked& asked, ListHistory& request) {
  if (state.config.private_data.jobs)
    request.filter.visibility = JobRights(state, asked).visibility();
  state.batch.effects.emplace_back(
      AskStore{asked.caller, std::move(request), {state.config.name, state.now}});
  return {};
}

Decision<> handle(State& state, Asked& asked, ReadScript& request) {
  state.batch.effects.emplace_back(AskStore{asked.caller, request, {}, is_operator(state, asked)});
  return {};
}

}  // namespace bulkhead
