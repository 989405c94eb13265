#include "front/top/overview.h"

#include <algorithm>

#include "api/session/job_stream.h"
#include "api/views/job_use.h"
#include "api/views/listed_nodes.h"
#include "base/units.h"
#include "model/gpu_request.h"

namespace bulkhead::front::inline top {
namespace {

NodeStanding line_of_node(const api::ListedNode& node) {
  NodeStanding line{
      .name = node.spec.name,
      .state = api::node_state(node, false).text,
      .reason = api::node_reason(node),
      .takes_jobs = takes_jobs(node),
      .cpus = {node.allocated_cpus, node.spec.cpus},
      .memory_bytes = {node.allocated_memory_mb * kMebibyte, node.spec.memory_mb * kMebibyte},
      .gpus = {count_gpus(node.allocated_gres), count_gpus(node.spec.gres)}};
  if (node.readings && node.responding) {
    line.load = node.readings->load;
    line.lost_bytes = node.readings->lost_bytes;
  }
  return line;
}

// Of an array that waits, its next task.
std::string id_of_one(const Job& job) {
  if (!job.array || job.array->tasks.empty()) return std::to_string(job.id);
  return format("{}_{}", job.array->id, job.array->tasks.front());
}

RunningLine line_of_job(const api::JobRow& row) {
  RunningLine line{.job = id_of_one(row.job()),
                   .uid = row.spec().uid,
                   .user = row.user(),
                   .name = row.spec().name,
                   .nodes = row.nodes(),
                   .state = row.job().state,
                   .seconds = row.elapsed()};
  const auto share_of = [](api::Measured used, uint64_t total) {
    return used ? Allotment{*used, total}.share() : std::nullopt;
  };
  if (row.time_limit() != kNoTimeLimit)
    line.time_share = share_of(line.seconds, uint64_t{row.time_limit()} * 60);
  if (!row.view->sample) return line;
  const UseSample& sample = *row.view->sample;
  line.memory_bytes = sample.use.memory_bytes;
  line.memory_share =
      share_of(line.memory_bytes,
               sample.memory_limit_bytes.value_or(api::node_memory_bytes(row).value_or(0)));
  line.stall_share = share_of(sample.use.stall_permille, 1000);
  line.cpu_share = share_of(sample.use.cpu_permille, uint64_t{row.cpu_count()} * 1000);
  return line;
}

void count_waiting(WaitingLine& line, const api::JobRow& row) {
  const JobView& view = *row.view;
  if (line.count == 0) {
    line = {row.reason(),        row.spec().uid, row.user(), row.spec().partition, 0,
            view.job.submit_time};
  }
  line.count += tasks_in(view.job);
  line.earliest_submit = std::min(line.earliest_submit, view.job.submit_time);
  if (line.job.empty() || view.priority > line.priority) {
    line.job = id_of_one(view.job);
    line.name = row.spec().name;
    line.priority = view.priority;
  }
}

}  // namespace

std::optional<double> Allotment::share() const {
  if (total == 0) return std::nullopt;
  return static_cast<double>(used) / static_cast<double>(total);
}

void Overview::add_nodes(ClusterView view) {
  for (const api::ListedCluster listed(std::move(view));
       const api::ListedNode& node : listed.listed) {
    if (!api::is_future(node)) nodes.push_back(line_of_node(node));
  }
  std::ranges::stable_sort(nodes, {}, &NodeStanding::takes_jobs);
}

void Overview::add_job(const api::JobRow& row) {
  if (row.job().state == JobState::kPending) {
    count_waiting(waiting[{row.reason(), row.spec().uid, row.spec().partition}], row);
  } else if (row.job().run) {
    running.push_back(line_of_job(row));
  }
}

Result<Overview> fetch_overview(api::Session& session) {
  Overview overview;
  BH_LET(ClusterView cluster, api::as_result(session.ask<ClusterView>(ShowCluster{})));
  overview.add_nodes(std::move(cluster));
  api::RowContext context;
  const auto add = [&](const JobPage& page, const JobView& view) {
    context.now = page.now;
    overview.add_job({&context, &view});
    return true;
  };
  BH_LET(const JobPage last,
         api::as_result(api::for_each_job(session, {.with_samples = true}, add)));
  overview.cluster = last.cluster;
  overview.now = last.now;
  return overview;
}

}  // namespace bulkhead::front::inline top
