// Listings of jobs.
#include <algorithm>
#include <map>

#include "base/units.h"
#include "control/controller/gpu_layout.h"
#include "control/controller/handlers.h"
#include "control/controller/job_table.h"
#include "control/controller/rights.h"
#include "control/controller/steps.h"
#include "control/sched/cpu_counter.h"
#include "control/sched/priority.h"
#include "model/het_job.h"
#include "model/job_filter.h"
#include "model/paging.h"

namespace bulkhead::control::inline controller {
namespace {

// A page ends after this many looks, even if it is empty, so that other requests get their turn.
constexpr size_t kMostLooks = 20'000;
// Of jobs that are named by id. A page has room for fewer.
constexpr size_t kMostNamedLooks = 2000;
constexpr size_t kMostNameBytes = size_t{1} << 20;

// As Slurm guesses it: by the CPUs of the partition's largest node.
uint32_t likely_nodes(const State& state, const JobSpec& spec) {
  const Resources& request = spec.resources;
  if (request.tasks <= 1 || request.overcommit) return 0;
  const std::string_view names = spec.partition;
  const PartitionStock* partition =
      state.inventory.find_partition(names.substr(0, names.find(',')));
  if (partition == nullptr || partition->largest == nullptr) return 0;
  const CpuCounter counter(request, *partition->largest, state.config);
  const uint32_t nodes =
      divide_up(request.tasks, std::max(1U, counter.tasks_on(partition->largest->cpus)));
  return nodes > least_nodes(request) ? nodes : 0;
}

std::vector<uint32_t> gpu_numbers_of(const State& state, const Job& job) {
  std::vector<uint32_t> numbers;
  for (const NodeShare& share : shares_of(job)) {
    if (share.gpus.empty()) continue;
    const auto node = state.inventory.find_node(share.node);
    if (!node) return {};
    for (const uint32_t gpu : share.gpus)
      numbers.push_back(gpu_number(state.inventory.nodes()[*node], gpu));
  }
  return numbers;
}

JobView view_of(const State& state, const Job& job, const ListJobs& request) {
  JobView view{state.specs.whole(job), std::string(wait_reason(state, job).word()),
               priority_of(state.site, job, state.now)};
  narrow_to_selected_tasks(request.filter, view.job);
  if (!job.run) view.likely_nodes = likely_nodes(state, *job.spec);
  if (job.run) view.gpu_numbers = gpu_numbers_of(state, job);
  if (view.job.dependencies) {
    for (Dependency& item : view.job.dependencies->items) {
      const bool is_paired =
          item.kind == DependencyKind::kAfterCorr && item.task && item.task == array_task(job);
      if (is_paired || (!item.task && state.arrays.contains(item.job))) item.task = kEveryTask;
    }
  }
  if (request.with_priority_factors && !job.run)
    view.factors = priority_factors(state.site, job, state.now);
  // The server has the samples, and fills this in or takes it away.
  if (request.with_samples && job.run) view.sample.emplace();
  if (!request.with_steps) return view;
  for (const Step* step : running_steps_of(state, job.id)) view.steps.push_back(*step);
  return view;
}

// Adds jobs to a page. If the request allows it, those that share a pattern in the SpecPool and
// wait for the same reason go under the first of them, in a few bytes each.
class PageFiller {
 public:
  PageFiller(const State& state, const ListJobs& request, JobPage& page)
      : state_(state), request_(request), page_(page) {}

  // False once the page is full.
  bool add(const Job& job) {
    if (JobView* first = first_like(job)) return fold(job, *first);
    page_.jobs.push_back(view_of(state_, job, request_));
    next_step_ = cut_steps(page_.jobs.back(), std::nullopt);
    return budget_.spend(page_.jobs.back());
  }
  // Of the last job, if the page had no room for it.
  std::optional<StepId> next_step() const { return next_step_; }

 private:
  // Null if there is none. The job is then taken to be the page's next.
  JobView* first_like(const Job& job) {
    if (!request_.folds_alike || job.state != JobState::kPending || job.array || job.dependencies)
      return nullptr;
    const auto [first, is_new] =
        firsts_.try_emplace({job.spec.get(), wait_reason(state_, job)}, page_.jobs.size());
    return is_new ? nullptr : &page_.jobs[first->second];
  }

  bool fold(const Job& job, JobView& first) {
    first.alike.push_back({job.id, priority_of(state_.site, job, state_.now), job.submit_time});
    if (std::string name = state_.specs.name_of(job); name != first.job.spec->name) {
      name_bytes_ += name.size();
      first.alike.back().name = std::move(name);
    }
    return name_bytes_ < kMostNameBytes;
  }

  const State& state_;
  const ListJobs& request_;
  JobPage& page_;
  PageBudget budget_;
  std::optional<StepId> next_step_;
  size_t name_bytes_ = 0;
  std::map<std::pair<const JobSpec*, WaitReason>, size_t> firsts_;
};

// At least the first `most` of the selected records that come after `after`, in no order.
std::vector<JobId> select_after(const State& state, const JobSelector& selector, JobId after,
                                size_t most) {
  const auto array = state.arrays.find(selector.id);
  if (selector.tasks || array == state.arrays.end()) return state.select(selector);
  std::vector<JobId> ids;
  for (const JobIds* records : {&array->second.waiting, &array->second.started}) {
    const size_t enough = ids.size() + most;
    for (auto id = records->upper_bound(after); id != records->end() && ids.size() < enough; ++id)
      ids.push_back(*id);
  }
  return ids;
}

void list_further_steps(const State& state, const ListJobs& request, JobPage& page) {
  const Cursor& cursor = *request.cursor;
  page.next = Cursor{false, cursor.after};
  const auto found = state.jobs.find(cursor.after.job);
  if (found == state.jobs.end() || attempt_of(found->second) != cursor.after ||
      !state.passes(request.filter, found->second))
    return;
  page.jobs.push_back(view_of(state, found->second, request));
  page.next->next_step = cut_steps(page.jobs.back(), cursor.next_step);
}

void list_live_jobs(const State& state, const ListJobs& request, JobPage& page) {
  if (request.cursor && request.cursor->next_step) return list_further_steps(state, request, page);
  const JobId after = request.cursor ? request.cursor->after.job : 0;
  PageFiller filler(state, request, page);
  size_t looks = 0;
  const size_t most_looks = request.filter.jobs.empty() ? kMostLooks : kMostNamedLooks;
  const auto add = [&](const Job& job) {
    bool has_room = ++looks < most_looks;
    if (state.passes(request.filter, job)) has_room &= filler.add(job);
    if (!has_room) page.next = Cursor{false, attempt_of(job), filler.next_step()};
    return has_room;
  };
  if (request.filter.jobs.empty()) {
    for (auto job = state.jobs.upper_bound(after); job != state.jobs.end() && add(job->second);)
      ++job;
    return;
  }
  JobIds ids;
  for (const JobSelector& selector : request.filter.jobs) {
    for (const JobId id : select_after(state, selector, after, most_looks)) ids.insert(id);
  }
  for (auto id = ids.upper_bound(after); id != ids.end() && add(state.jobs.at(*id));) ++id;
}

// False if the request has to wait for a forecast.
bool add_estimates(State& state, Asked& asked, JobPage& page) {
  const auto is_queued = [&](const JobView& view) {
    return !view.job.run && is_eligible(state, state.jobs.at(view.job.id));
  };
  if (std::ranges::none_of(page.jobs, is_queued)) return true;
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
  page.has_hidden_partitions = std::ranges::any_of(
      state.config.partitions,
      [](const Partition& each) { return each.hidden || !each.allowed_groups.empty(); });
  if (!request.cursor || !request.cursor->in_history) list_live_jobs(state, request, page);
  if (request.with_estimates && !add_estimates(state, asked, page)) return {};
  bool all_live = !request.filter.jobs.empty();
  for (const JobSelector& selector : request.filter.jobs) {
    const std::vector<JobId> ids = select_after(state, selector, 0, 1);
    const auto& visibility = request.filter.visibility;
    const bool is_live =
        !ids.empty() && (!visibility || is_visible(*visibility, *state.jobs.at(ids.front()).spec));
    if (!is_live && !page.next) page.unknown.push_back(selector.id);
    all_live &=
        is_live && !state.arrays.contains(selector.id) && !is_het(state.jobs.at(ids.front()));
  }
  if (page.next || !request.with_recently_ended || all_live)
    return state.answer(asked, std::move(page));
  state.batch.effects.emplace_back(AskStore{asked.caller, std::move(request), std::move(page)});
  return {};
}

Decision<> handle(State& state, Asked& asked, ListHistory& request) {
  if (state.config.private_data.jobs)
    request.filter.visibility = JobRights(state, asked).visibility();
  state.batch.effects.emplace_back(
      AskStore{asked.caller, std::move(request), {state.config.name, state.now}});
  return {};
}

Decision<> handle(State& state, Asked& asked, ListTrail& request) {
  const PrivateData& hidden = state.config.private_data;
  if (!is_operator(state, asked)) {
    if (request.kind == TrailKind::kNodeEpisodes && (hidden.events || hidden.nodes))
      return denied("PrivateData hides the nodes' events");
    if (request.kind == TrailKind::kReservations && hidden.reservations)
      return denied("PrivateData hides past reservations");
    // A transaction may tell of anything.
    if (hidden.accounts || hidden.jobs || hidden.nodes || hidden.partitions ||
        hidden.reservations || hidden.users || hidden.events) {
      request.only_uid = asked.caller.uid;
    }
  }
  state.batch.effects.emplace_back(AskStore{asked.caller, request});
  return {};
}

Decision<> handle(State& state, Asked& asked, ReadScript& request) {
  state.batch.effects.emplace_back(AskStore{asked.caller, request, {}, is_operator(state, asked)});
  return {};
}

}  // namespace bulkhead::control::inline controller
