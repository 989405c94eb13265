// Listings of jobs.
#include <algorithm>
#include <map>
#include <unordered_set>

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
// A page of so many stays in the heap and the cache, and the command reads one while the next is
// made.
constexpr size_t kMostJobsOfPage = 512;
// Of the scheduler's, for the reasons that it has yet to work out.
constexpr uint64_t kMostEffortOfPage = 200'000;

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

// Adds jobs to a page, packed if the request allows it.
class PageFiller {
 public:
  PageFiller(const State& state, const ListJobs& request, JobPage& page)
      : state_(state), request_(request), page_(page) {}

  // False once the page is full.
  bool add(const Job& job, std::optional<StepId> first_step = std::nullopt) {
    if (page_.jobs.size() == 1) page_.jobs.reserve(std::min(kMostJobsOfPage, state_.jobs.size()));
    JobView& view = page_.jobs.emplace_back();
    take_record(job, view);
    describe(job, view);
    next_step_ = cut_steps(view, first_step);
    return budget_.spend(view) && page_.jobs.size() < kMostJobsOfPage &&
           state_.inventory.effort() < last_effort_;
  }

  // Of the last job, if the page had no room for it.
  std::optional<StepId> next_step() const { return next_step_; }

 private:
  void take_record(const Job& job, JobView& view) {
    const auto packed =
        request_.packing == kPackingVersion ? state_.specs.packed(job.id) : std::nullopt;
    if (!packed) {
      view.job = state_.specs.whole(job);
      return narrow_to_selected_tasks(request_.filter, view.job);
    }
    view.job = job;
    view.job.spec.reset();
    view.pattern = packed->pattern.id;
    view.own_part = packed->own_part;
    if (std::ranges::binary_search(request_.known_patterns, view.pattern) ||
        !sent_patterns_.insert(view.pattern).second)
      return;
    budget_.spend(page_.patterns.emplace_back(packed->pattern));
  }

  void describe(const Job& job, JobView& view) {
    view.wait_reason = wait_reason(state_, job).word();
    const JobSpec& asked = state_.request_of(job);
    view.priority = priorities_.of(job, asked);
    if (view.job.dependencies) mark_whole_arrays(job, *view.job.dependencies);
    if (!job.run) {
      view.likely_nodes = likely_nodes(state_, asked);
      if (request_.with_priority_factors) view.factors = priorities_.factors_of(job, asked);
      return;
    }
    view.gpu_numbers = gpu_numbers_of(state_, job);
    // The server has the samples, and fills this in or takes it away.
    if (request_.with_samples) view.sample.emplace();
    if (!request_.with_steps) return;
    for (const Step* step : running_steps_of(state_, job.id)) view.steps.push_back(*step);
  }

  void mark_whole_arrays(const Job& job, Dependencies& shown) const {
    for (Dependency& item : shown.items) {
      const bool is_paired =
          item.kind == DependencyKind::kAfterCorr && item.task && item.task == array_task(job);
      if (is_paired || (!item.task && state_.arrays.contains(item.job))) item.task = kEveryTask;
    }
  }

  const State& state_;
  const ListJobs& request_;
  JobPage& page_;
  PageBudget budget_;
  const uint64_t last_effort_ = state_.inventory.effort() + kMostEffortOfPage;
  Priorities priorities_{state_.site, state_.now};
  std::unordered_set<uint64_t> sent_patterns_;
  std::optional<StepId> next_step_;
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
  PageFiller filler(state, request, page);
  filler.add(found->second, cursor.next_step);
  page.next->next_step = filler.next_step();
}

bool admits_waiting(const JobFilter& filter) {
  return filter.nodes.empty() && (admits(filter.states, JobState::kPending) ||
                                  holds(filter.states, JobState::kSpecialExit));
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
  if (request.filter.jobs.empty() && !admits_waiting(request.filter)) {
    const std::map<JobId, Holding>& started = state.inventory.holdings();
    for (auto it = started.upper_bound(after); it != started.end() && add(*it->second.job);) ++it;
    return;
  }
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
    const Expectation* expected = forecast->find(view.job.id);
    if (expected == nullptr || !expected->estimate || !is_queued(view)) continue;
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
