#include "control/controller/dependency_edit.h"

#include <vector>

namespace bulkhead::control::inline controller {

DependencyEdit::DependencyEdit(const State& state, std::string_view text,
                               const std::vector<EndedJob>& ended)
    : ended_(ended), dependencies_(read_dependencies(state, text, ended_)) {}

Decision<> DependencyEdit::apply(State& state, Job& job) {
  if (!dependencies_) return tl::unexpected(dependencies_.error());
  if (awaited_at_ != state.backlog.dependency_changes) find_awaited(state);
  if (awaited_.contains(job.id) || awaited_.contains(order_of(job)))
    return refuse("Circular job dependency");
  if (pairs_tasks(*dependencies_) && job.array && !array_task(job)) {
    return refuse(kDependencyProblem, "aftercorr can be given to an array only by sbatch");
  }
  set_dependencies(state, job, *dependencies_, ended_);
  // The job is not among the awaited, so they are still the same.
  awaited_at_ = ++state.backlog.dependency_changes;
  return {};
}

void DependencyEdit::find_awaited(State& state) {
  awaited_.clear();
  awaited_at_ = state.backlog.dependency_changes;
  std::vector<JobId> open;
  const auto follow = [&](const Dependencies& dependencies) {
    for (const Dependency& item : dependencies.items) {
      if (awaited_.insert(item.job).second) open.push_back(item.job);
    }
  };
  follow(*dependencies_);
  while (!open.empty()) {
    const JobId target = open.back();
    open.pop_back();
    for (const JobId id : state.select({target})) {
      ++state.backlog.effort;
      if (const auto& next = state.jobs.at(id).dependencies) follow(*next);
    }
  }
}

}  // namespace bulkhead::control::inline controller
