#include <algorithm>

#include "controller/handlers.h"
#include "controller/job_table.h"
#include "controller/steps.h"
#include "model/job_filter.h"
#include "model/paging.h"

namespace bulkhead {
namespace {

JobView view_of(const State& state, const Job& job, const ListJobs& request) {
  JobView view{job, std::string(wait_reason(state, job)), priority_of(job)};
  narrow_to_selected_tasks(request.filter, view.job);
  if (!request.with_steps) return view;
  for (const Step* step : running_steps_of(state, job.id)) view.steps.push_back(*step);
  return view;
}

void list_live_jobs(const State& state, const ListJobs& request, JobPage& page) {
  const JobId after = request.cursor ? request.cursor->after.job : 0;
  PageBudget budget;
  const auto add = [&](const Job& job) {
    if (!has_attributes(request.filter, job)) return true;
    page.jobs.push_back(view_of(state, job, request));
    if (budget.spend(page.jobs.back())) return true;
    page.next = Cursor{false, attempt_of(job)};
    return false;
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

NodeView view_of(const NodeStatus& status, const NodeStock& stock) {
  NodeView view{*stock.spec,
                status.record,
                status.connection != 0,
                stock.allocated_cpus,
                stock.allocated_memory_mb,
                stock.withheld.memory_mb,
                stock.spec->gres};
  for (size_t i = 0; i < view.allocated_gres.size(); ++i) {
    view.allocated_gres[i].count = stock.allocated_gres[i];
  }
  return view;
}

}  // namespace

Decision<> handle(State& state, Asked& asked, ListJobs& request) {
  JobPage page{state.config.name, state.now};
  if (!request.cursor || !request.cursor->in_history) list_live_jobs(state, request, page);
  bool all_live = !request.filter.jobs.empty();
  for (const JobSelector& selector : request.filter.jobs) {
    const bool is_live = !state.select(selector).empty();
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
  state.batch.effects.emplace_back(
      AskStore{asked.caller, std::move(request), {state.config.name, state.now}});
  return {};
}

Decision<> handle(State& state, Asked& asked, ReadScript& request) {
  state.batch.effects.emplace_back(AskStore{asked.caller, request});
  return {};
}

Decision<> handle(State& state, Asked& asked, ShowCluster& /*request*/) {
  const ClusterConfig& config = state.config;
  ClusterView view{
      .name = config.name, .partitions = config.partitions, .settings = config.settings};
  for (size_t i = 0; i < state.nodes.size(); ++i) {
    view.nodes.push_back(view_of(state.nodes[i], state.inventory.nodes()[i]));
  }
  for (const auto& [name, stock] : state.inventory.licenses()) {
    view.licenses.push_back({name, stock.total, stock.used});
  }
  state.reply(asked.caller.id, std::move(view));
  return {};
}

}  // namespace bulkhead
