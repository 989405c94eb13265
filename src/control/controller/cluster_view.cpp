// What sinfo, scontrol show and sdiag read.
#include <algorithm>
#include <numeric>

#include "control/controller/gpu_layout.h"
#include "control/controller/handlers.h"
#include "control/controller/rights.h"
#include "model/gpu_request.h"
#include "model/system_cpus.h"

namespace bulkhead::control::inline controller {
namespace {

std::vector<GpuDetail> gpu_details_of(const NodeStock& stock) {
  const NodeSpec& node = *stock.spec;
  if (count_gpus(node.gres) == 0) return {};
  std::vector<uint32_t> taken = stock.withheld.gpus;
  for (const Tenant& tenant : stock.tenants)
    taken.insert(taken.end(), tenant.share().gpus.begin(), tenant.share().gpus.end());
  const std::vector<GpuPlace>& places = stock.gpu_places;
  std::vector<GpuDetail> details;
  uint64_t end = 0;
  for (const Counted& kind : node.gres) {
    GpuDetail& detail = details.emplace_back();
    if (kind.name != "gpu") continue;
    const uint64_t first = std::exchange(end, end + kind.count);
    for (const uint32_t gpu : taken) {
      if (gpu >= first && gpu < end) detail.taken.push_back(gpu_number(stock, gpu));
    }
    for (uint64_t gpu = first; gpu < end && gpu < places.size(); ++gpu) {
      for (const uint32_t cpu : places[gpu].near_cpus) {
        const uint32_t socket = socket_of_cpu(node, cpu);
        if (!holds(detail.sockets, socket)) detail.sockets.push_back(socket);
      }
    }
  }
  return details;
}

NodeView view_of(const NodeStatus& status, const NodeStock& stock) {
  NodeView view{
      .spec = *stock.spec,
      .record = status.record,
      .responding = status.connection != 0,
      .allocated_memory_mb = static_cast<uint64_t>(stock.usable.memory_mb - stock.free.memory_mb),
      .withheld_memory_mb = stock.withheld.memory_mb,
      .allocated_gres = stock.spec->gres,
      .last_busy_time = status.last_busy_time};
  if (status.readings) view.readings = *status.readings;
  for (size_t i = 0; i < view.allocated_gres.size(); ++i) {
    view.allocated_gres[i].count = stock.usable.counted[i] - stock.free.counted[i];
  }
  std::vector<bool> is_held(stock.spec->cpus);
  for (const Tenant& tenant : stock.tenants) {
    view.is_completing |= tenant.holding->job->state == JobState::kCompleting;
    if (tenant.holding->cpu_use == CpuUse::kSuspended) continue;
    view.allocated_cpus += tenant.share().spared_cpus;
    for (const uint32_t cpu : tenant.share().cpus) {
      if (cpu < is_held.size()) is_held[cpu] = true;
    }
  }
  view.allocated_cpus += std::ranges::count(is_held, true);
  view.gpu_details = gpu_details_of(stock);
  return view;
}

// All of them, if none is named.
std::vector<NodeIndex> nodes_named(const State& state, const std::vector<std::string>& names) {
  std::vector<NodeIndex> nodes(names.empty() ? state.nodes.size() : 0);
  std::iota(nodes.begin(), nodes.end(), 0);
  for (const std::string& name : names) {
    if (const auto node = state.inventory.find_node(name)) nodes.push_back(*node);
  }
  sort_without_repeats(nodes);
  return nodes;
}

void cut_to(const State& state, const std::vector<NodeIndex>& nodes, Partition& partition) {
  partition.nodes.clear();
  for (const NodeIndex node : nodes) {
    const NodeStock& stock = state.inventory.nodes()[node];
    for (const auto& [where, place] : stock.places) {
      if (where->spec->name == partition.name) partition.nodes.push_back(stock.spec->name);
    }
  }
}

bool may_see(const State& state, const Asked& asked, const Reservation& reservation) {
  if (!state.config.private_data.reservations || is_operator(state, asked)) return true;
  // Without a job there is no account to judge by, so only those named see it.
  return holds(reservation.users, asked.facts.user_name) ||
         (reservation.accounts.empty() &&
          is_open_to(reservation, asked.facts.user_name, {}, asked.facts.group_names));
}

std::vector<Figure> memory_by_part(const State& state) {
  constexpr size_t kTreeNode = 48;
  size_t started = 0;
  for (const auto& [id, holding] : state.inventory.holdings()) {
    started += sizeof(Run) + sizeof(JobSpec) + shares_of(*holding.job).size() * sizeof(NodeShare);
  }
  size_t steps = 0;
  for (const auto& [id, of_job] : state.running_steps)
    steps += of_job.size() * (sizeof(Step) + kTreeNode);
  const size_t indexes =
      (state.namesakes.size() + state.singletons.size() + 2 * state.alarms.size()) *
          sizeof(Namesake) +
      state.arrays.size() * (sizeof(LiveArray) + sizeof(JobSpec) + kTreeNode) +
      state.dependents.size() * (sizeof(Dependent) + sizeof(Dependency));
  return {{"jobs", state.jobs.size() * (sizeof(Job) + kTreeNode) + started},
          {"waiting jobs' texts", state.specs.memory_bytes()},
          {"steps", steps},
          {"indexes", indexes},
          {"queue", state.scheduler.queue().memory_bytes()},
          {"nodes", state.inventory.memory_bytes() + state.nodes.size() * sizeof(NodeStatus)},
          {"accounts", state.accounts.memory_bytes()},
          {"predictions", state.predictor.memory_bytes()},
          {"waiting clients", state.waiting_clients.size() * (sizeof(Waiter) + kTreeNode)}};
}

}  // namespace

Decision<> handle(State& state, Asked& asked, ShowCluster& request) {
  const ClusterConfig& config = state.config;
  const PrivateData& hidden = config.private_data;
  const bool sees_all = (!hidden.nodes && !hidden.partitions) || is_operator(state, asked);
  const bool with_nodes = !request.without_nodes && (sees_all || !hidden.nodes);
  ClusterView view{.name = config.name,
                   .priority = config.priority,
                   .preemption = config.preemption,
                   .now = state.now,
                   .next_job = state.next_job_id};
  if (!request.without_settings) view.settings = config.settings;
  const std::vector<NodeIndex> shown =
      with_nodes ? nodes_named(state, request.nodes) : std::vector<NodeIndex>();
  if (sees_all || !hidden.partitions) view.partitions = config.partitions;
  if (!with_nodes || !request.nodes.empty()) {
    for (Partition& partition : view.partitions) cut_to(state, shown, partition);
  }
  view.nodes.reserve(shown.size());
  for (const NodeIndex i : shown) {
    view.nodes.push_back(view_of(state.nodes[i], state.inventory.nodes()[i]));
    if (!request.with_outages) view.nodes.back().record.outages.clear();
  }
  const Inventory& inventory = state.inventory;
  for (size_t i = 0; i < inventory.license_names().size(); ++i) {
    const uint64_t total = inventory.all_licenses().counted[i];
    view.licenses.push_back(
        {inventory.license_names()[i], total, total - inventory.free_licenses().counted[i]});
  }
  for (const auto& [name, reservation] : state.bookings.all()) {
    if (may_see(state, asked, reservation)) view.reservations.push_back(reservation);
  }
  return state.answer(asked, std::move(view));
}

Decision<> handle(State& state, Asked& asked, ShowDiagnostics& request) {
  if (request.reset) {
    if (!is_operator(state, asked)) return denied();
    const uint64_t backfilled = state.counts.jobs_backfilled_earlier + state.counts.jobs_backfilled;
    state.counts = {.since = state.now, .jobs_backfilled_earlier = backfilled};
    state.pass_steps_at_reset = state.scheduler.pass_steps();
    state.passes_at_reset = state.scheduler.passes();
  }
  Diagnostics report = state.counts;
  report.now = state.now;
  if (state.config.private_data.nodes && !is_operator(state, asked))
    std::erase_if(report.by_node, [](const NodeCounts& each) { return !each.node.empty(); });

  report.jobs_running = state.inventory.holdings().size();
  report.jobs_pending = state.jobs.size() - report.jobs_running;
  for (const auto& [id, array] : state.arrays) {
    for (const JobId record : array.tasks.of_several())
      report.jobs_pending += tasks_in(state.jobs.at(record)) - 1;
  }
  report.passes = state.scheduler.passes() - state.passes_at_reset;
  report.pass_steps = state.scheduler.pass_steps() - state.pass_steps_at_reset;
  const PrivateData& hidden = state.config.private_data;
  report.hides_users = (hidden.users || hidden.usage || hidden.jobs) && !is_operator(state, asked);
  report.shapes = state.scheduler.queue().lane_count();
  report.memory_bytes = memory_by_part(state);
  return state.answer(asked, std::move(report));
}

}  // namespace bulkhead::control::inline controller
