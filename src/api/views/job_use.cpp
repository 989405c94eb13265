#include "api/views/job_use.h"

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>

#include "api/views/listed_nodes.h"
#include "base/units.h"
#include "model/lists.h"
#include "tunnel/node_calls.h"

namespace bulkhead::api::inline views {
namespace {

// The step's, or the highest of the job's own and its steps'.
Measured highest_figure(const JobRow& row, UsageFigure figure) {
  if (row.step != nullptr) return row.step->usage.*figure;
  Measured peak = row.job().run ? row.job().run->usage.*figure : std::nullopt;
  for (const Step& step : row.view->steps) peak = std::max(peak, step.usage.*figure);
  return peak;
}

// What the queue knows of a live job, and its record does not: why it waits, and what it uses.
using QueueFacts = std::map<AttemptId, std::pair<std::string, Boxed<UseSample>>>;

Answer<QueueFacts> read_queue_facts(Session& session, const JobSelector& job) {
  QueueFacts facts;
  const ListJobs listing{.filter = {.jobs = {job}}, .with_samples = true};
  BH_TRY(session.for_each_page(listing, [&](JobPage& page) {
    for (JobView& view : page.jobs)
      facts[attempt_of(view.job)] = {std::move(view.wait_reason), std::move(view.sample)};
  }));
  return facts;
}

// A step that ends meanwhile stays unmeasured.
void meter_running_steps(Session& session, JobView& view) {
  for (Step& step : view.steps) {
    if (step.end_time != 0) continue;
    if (const Answer<Metered> metered = read_meters(session, step)) step.usage = metered->usage;
  }
}

// The function asks when it is first called, and gives null if it is refused.
template <class View>
std::function<const View*()> ask_once(Session& session, ShowCluster request,
                                      void (*on_refusal)(const Refusal&)) {
  struct Kept {
    bool was_asked = false;
    std::optional<View> view;
  };
  return [&session, request = std::move(request), on_refusal,
          kept = std::make_shared<Kept>()]() -> const View* {
    if (!std::exchange(kept->was_asked, true)) {
      Answer<ClusterView> answer = session.ask<ClusterView>(request);
      if (answer) kept->view.emplace(std::move(*answer));
      if (!answer && on_refusal != nullptr) on_refusal(answer.error());
    }
    return kept->view ? &*kept->view : nullptr;
  };
}

// Those of the listing's jobs. None, which asks for all, if it goes on or has many.
std::vector<std::string> nodes_to_ask_for(const JobPage& page) {
  constexpr size_t kMostNamed = 500;
  std::vector<std::string> names;
  if (page.next) return names;
  for (const JobView& view : page.jobs) {
    if (!view.job.run) continue;
    if (names.size() + shares_of(view.job).size() > kMostNamed) return {};
    for (const NodeShare& share : shares_of(view.job)) names.push_back(share.node);
  }
  sort_without_repeats(names);
  return names;
}

}  // namespace

Failure failure_of(const Refusal& refusal) {
  if (refusal.detail.empty()) return fail("{}", refusal.message.text);
  return fail("{}: {}", refusal.message.text, refusal.detail);
}

RowContext row_context(Session& session, const JobPage& page, SizeStyle sizes,
                       void (*on_refusal)(const Refusal&)) {
  RowContext context{page.cluster, page.now, sizes};
  context.site = ask_once<ClusterView>(session, {.without_nodes = true}, on_refusal);
  context.node = [listed = ask_once<ListedCluster>(session, {.nodes = nodes_to_ask_for(page)},
                                                   on_refusal)](std::string_view name) {
    const ListedNode* node = listed() != nullptr ? listed()->find_node(name) : nullptr;
    return node != nullptr ? &node->spec : nullptr;
  };
  return context;
}

Answer<Metered> read_meters(const Session& session, const Step& step, bool with_processes) {
  tunnel::NodeCalls calls(step.attempt);
  size_t count = 0;
  for (const NodeShare& share : step.shares) {
    if (share.released) continue;
    calls.add(share.node, {.body = ReadMeter{step.attempt, step.id, with_processes}});
    ++count;
  }
  calls.start(session);
  if (auto refused = calls.await_consent()) return tl::unexpected(std::move(refused->refusal));
  Metered total{step.usage};  // of the nodes on which it has ended
  for (size_t call = 0; call < count; ++call) {
    const std::optional<Reply>& reply = calls.reply(call);
    const auto* metered = reply ? std::get_if<Metered>(&*reply) : nullptr;
    if (metered == nullptr) continue;
    merge_usage(total.usage, metered->usage);
    total.processes.insert(total.processes.end(), metered->processes.begin(),
                           metered->processes.end());
  }
  return total;
}

Answer<void> visit_records(Session& session, const JobSelector& job, WithUse with_use,
                           const std::function<void(const JobRow&)>& visit) {
  bool found = false;
  std::optional<QueueFacts> queue;
  ListHistory listing{.filter = {.jobs = {job}}, .with_steps = with_use != WithUse::kNo};
  do {
    BH_LET(JobPage page, session.ask<JobPage>(listing));
    const RowContext context = row_context(session, page);
    for (JobView& view : page.jobs) {
      if (!is_final(view.job.state)) {
        if (!queue) {
          BH_LET(queue, read_queue_facts(session, job));
        }
        if (const auto facts = queue->find(attempt_of(view.job)); facts != queue->end())
          std::tie(view.wait_reason, view.sample) = facts->second;
      }
      if (with_use == WithUse::kYes) meter_running_steps(session, view);
      found = true;
      visit({&context, &view});
    }
    listing.cursor = page.next;
  } while (listing.cursor);
  if (found) return {};
  return tl::unexpected(Refusal{.kind = RefusalKind::kUnknownJob,
                                .message = format("Job {} not found.", to_string(job))});
}

Measured peak_memory_bytes(const JobRow& row) {
  const Measured recorded = highest_figure(row, &Usage::max_rss_bytes);
  if (row.step != nullptr || !row.view->sample) return recorded;
  const UseSample& sample = *row.view->sample;
  return std::max({recorded, sample.peak_memory_bytes, sample.use.memory_bytes});
}

Measured node_memory_bytes(const JobRow& row) {
  if (row.shares() == nullptr) return std::nullopt;
  uint64_t megabytes = 0;
  for (const NodeShare& share : *row.shares()) megabytes = std::max(megabytes, share.memory_mb);
  return megabytes != 0 ? Measured(megabytes * kMebibyte) : std::nullopt;
}

Measured gpu_memory_bytes(const JobRow& row) {
  return highest_figure(row, &Usage::gpu_memory_bytes);
}

Measured gpu_busy_us(const JobRow& row) {
  return std::max(row.total(&Usage::gpu_busy_us), highest_figure(row, &Usage::gpu_busy_us));
}

uint64_t gpu_count(const JobRow& row) {
  const auto count_in = [](const std::vector<NodeShare>& shares) {
    uint64_t count = 0;
    for (const NodeShare& share : shares) count += share.gpus.size();
    return count;
  };
  // A step that asks for none has its job's.
  const uint64_t own = row.step != nullptr ? count_in(row.step->shares) : 0;
  return own == 0 && row.job().run ? count_in(shares_of(row.job())) : own;
}

Measured gpu_busy_percent(const JobRow& row) {
  const Measured busy = gpu_busy_us(row);
  if (!busy) return std::nullopt;
  // The time is in whole seconds, so the quotient can overshoot.
  const uint64_t seconds = std::max<int64_t>(1, row.elapsed());
  return std::min(*busy / (seconds * 10'000), 100 * gpu_count(row));
}

}  // namespace bulkhead::api::inline views
