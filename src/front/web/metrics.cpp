// Each scrape asks the controller anew as its token's user, so nothing is kept between them.
#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <deque>
#include <map>
#include <tuple>
#include <unordered_map>

#include "api/session/job_stream.h"
#include "api/views/listed_nodes.h"
#include "base/units.h"
#include "front/web/routes.h"

namespace bulkhead::front::inline web {
namespace {

constexpr const char* kMetricsType = "text/plain; version=0.0.4; charset=utf-8";
constexpr std::string_view kNodeStates[] = {"idle",     "mixed",   "allocated", "completing",
                                            "draining", "drained", "down",      "reserved",
                                            "maint",    "future"};

// In the order of their names.
using Labels = std::vector<prometheus::ClientMetric::Label>;

// One metric. Values with the same labels add up, and an unknown one is left out.
class Series {
 public:
  Series(std::string name, std::string help, prometheus::MetricType type)
      : family_{std::move(name), std::move(help), type} {}

  void add(std::optional<double> value, Labels labels = {}) {
    if (!value) return;
    std::string key;
    for (auto& [name, text] : labels) {
      // Prometheus would drop the whole scrape for one bad byte.
      text = valid_utf8(text);
      key.append(text) += '\xff';
    }
    const auto [place, is_new] = places_.try_emplace(std::move(key), family_.metric.size());
    if (is_new) family_.metric.emplace_back().label = std::move(labels);
    prometheus::ClientMetric& metric = family_.metric[place->second];
    (family_.type == prometheus::MetricType::Counter ? metric.counter.value : metric.gauge.value) +=
        *value;
  }
  prometheus::MetricFamily take() { return std::move(family_); }

 private:
  prometheus::MetricFamily family_;
  std::unordered_map<std::string, size_t> places_;  // in family_.metric, by the labels' texts
};

// The library's registry is made for metrics that last, and costs more than the rest of a scrape.
class Sheet {
 public:
  Series& gauge(const std::string& name, const std::string& help) {
    return series_.emplace_back("bulkhead_" + name, help, prometheus::MetricType::Gauge);
  }
  Series& counter(const std::string& name, const std::string& help) {
    return series_.emplace_back("bulkhead_" + name + "_total", help,
                                prometheus::MetricType::Counter);
  }
  std::string take_text() {
    std::vector<prometheus::MetricFamily> families;
    for (Series& series : series_) families.push_back(series.take());
    std::erase_if(families, [](const auto& family) { return family.metric.empty(); });
    return prometheus::TextSerializer().Serialize(families);
  }

 private:
  std::deque<Series> series_;
};

double in_seconds(uint64_t microseconds) { return static_cast<double>(microseconds) / 1e6; }

api::Answer<void> measure_queue(Sheet& sheet, api::Session& session, const ClusterView& cluster) {
  using Group = std::tuple<std::string, JobState, std::string>;
  std::map<Group, uint64_t> counts;
  for (const Partition& partition : cluster.partitions) {
    counts[{partition.name, JobState::kPending, "None"}] = 0;
    counts[{partition.name, JobState::kRunning, "None"}] = 0;
  }
  BH_TRY(api::for_each_job(session, {}, [&](const JobPage&, const JobView& view) {
    const std::string reason = view.wait_reason.empty() ? "None" : view.wait_reason;
    counts[{partition_of(view.job), view.job.state, reason}] += tasks_in(view.job);
    return true;
  }));
  Series& jobs = sheet.gauge("jobs", "Jobs in the queue. Each task of an array counts.");
  for (const auto& [group, count] : counts) {
    const auto& [partition, state, reason] = group;
    jobs.add(
        count,
        {{"partition", partition}, {"reason", reason}, {"state", std::string(state_name(state))}});
  }
  return {};
}

void measure_scheduler(Sheet& sheet, const Diagnostics& figures) {
  sheet.counter("jobs_submitted", "Jobs submitted.").add(figures.jobs_submitted);
  sheet.counter("jobs_started", "Attempts started.").add(figures.jobs_started);
  sheet.counter("jobs_backfilled", "Attempts started by backfill.").add(figures.jobs_backfilled);
  sheet.counter("scheduler_passes", "Passes over the queue.").add(figures.passes);
  sheet.counter("scheduler_slices", "Batches of events, each with at most one slice of a pass.")
      .add(figures.slices);
  sheet.counter("scheduler_seconds", "Time in slices, during which requests wait.")
      .add(in_seconds(figures.total_slice_us));
  sheet.gauge("scheduler_longest_slice_seconds", "The longest slice so far.")
      .add(in_seconds(figures.longest_slice_us));
  sheet.gauge("scheduler_shapes", "Lanes of the queue, by user, account, QOS and partition.")
      .add(figures.shapes);
}

constexpr Cause kMemoryCauses[] = {Cause::kInnerLimit, Cause::kStepLimit, Cause::kJobLimit,
                                   Cause::kNodeReserve, Cause::kNodeMemory};
constexpr Cause kOtherCauses[] = {Cause::kExit,          Cause::kSignal,     Cause::kTimeLimit,
                                  Cause::kCancelled,     Cause::kDependency, Cause::kDeadline,
                                  Cause::kRequeued,      Cause::kProlog,     Cause::kPreempted,
                                  Cause::kLaunchFailure, Cause::kNodeLost};
constexpr LeftoverKind kLeftoverKinds[] = {
    LeftoverKind::kProcesses,     LeftoverKind::kShmSegments, LeftoverKind::kSemaphoreSets,
    LeftoverKind::kMessageQueues, LeftoverKind::kShmFiles,    LeftoverKind::kPosixQueues};

// So that a counter exists before its first event. Other values are counted too.
void start_counters(Series& counter, const char* label, const auto& values) {
  for (const auto value : values) counter.add(0, {{label, std::string(word_for(value))}});
}

void measure_controller(Sheet& sheet, const Diagnostics& figures) {
  sheet.counter("commits", "Transactions of the store.").add(figures.commits);
  sheet.counter("commit_seconds", "Time in transactions.").add(in_seconds(figures.total_commit_us));
  Series& resident = sheet.gauge("controller_resident_bytes", "The controller's resident memory.");
  if (figures.resident_bytes != 0) resident.add(figures.resident_bytes);
  Series& parts =
      sheet.gauge("controller_memory_bytes", "What the controller holds, estimated from counts.");
  for (const auto& [part, bytes] : figures.memory_bytes) parts.add(bytes, {{"part", part}});
  Series& endings = sheet.counter("job_endings", "Attempts that have ended.");
  start_counters(endings, "cause", kMemoryCauses);
  start_counters(endings, "cause", kOtherCauses);
  for (const NodeCounts& here : figures.by_node) {
    if (!here.node.empty()) continue;
    for (const auto& [cause, count] : here.endings) endings.add(count, {{"cause", cause}});
  }
}

void measure_nodes(Sheet& sheet, const std::vector<api::ListedNode>& nodes) {
  Series& states = sheet.gauge("nodes", "Nodes, by their state in sinfo.");
  Series& up = sheet.gauge("node_up", "1 if the node's agent is connected.");
  Series& cpus = sheet.gauge("node_cpus", "CPUs in the configuration.");
  Series& busy = sheet.gauge("node_allocated_cpus", "CPUs that jobs hold.");
  Series& memory = sheet.gauge("node_memory_bytes", "RealMemory.");
  Series& held = sheet.gauge("node_allocated_memory_bytes", "Memory that jobs have reserved.");
  Series& withheld = sheet.gauge("node_withheld_memory_bytes",
                                 "Memory lost to the kernel or to unkillable processes.");
  for (const auto state : kNodeStates) states.add(0, {{"state", std::string(state)}});
  for (const api::ListedNode& node : nodes) {
    states.add(1, {{"state", std::string(api::node_state_name(node))}});
    if (api::is_future(node)) continue;
    const Labels name{{"node", node.spec.name}};
    up.add(node.responding ? 1 : 0, name);
    cpus.add(node.spec.cpus, name);
    busy.add(node.allocated_cpus, name);
    memory.add(node.spec.memory_mb * kMebibyte, name);
    held.add(node.allocated_memory_mb * kMebibyte, name);
    withheld.add(node.withheld_memory_mb * kMebibyte, name);
  }
}

void measure_ledgers(Sheet& sheet, const std::vector<api::ListedNode>& nodes) {
  Series& all = sheet.gauge("node_kernel_unreclaimable_bytes", "Unreclaimable kernel memory.");
  Series& lazy = sheet.gauge("node_kernel_lazy_bytes", "Kernel memory that will come back.");
  Series& lost = sheet.gauge("node_kernel_lost_bytes", "Kernel memory that has not come back.");
  Series& dying = sheet.gauge("node_dying_cgroups", "Removed cgroups that the kernel still holds.");
  for (const api::ListedNode& node : nodes) {
    if (!node.readings || !node.responding) continue;
    const Labels name{{"node", node.spec.name}};
    all.add(node.readings->unreclaimable_bytes, name);
    lazy.add(node.readings->lazy_bytes, name);
    lost.add(node.readings->lost_bytes, name);
    dying.add(node.readings->dying_cgroups, name);
  }
}

// A series for each node and each cause or kind would be too many on a large cluster.
void measure_node_counts(Sheet& sheet, const std::vector<api::ListedNode>& nodes,
                         const std::vector<NodeCounts>& by_node) {
  Series& kills = sheet.counter("memory_kills", "Steps killed for memory, once for each node.");
  Series& by_guard = sheet.counter("node_guard_kills", "Steps that the guard killed.");
  Series& victims = sheet.counter("node_out_of_memory_kills", "Steps killed within their limits.");
  Series& left = sheet.counter("leftovers", "What jobs left behind, and was removed.");
  Series& left_bytes = sheet.counter("leftover_bytes", "The memory that leftovers held.");
  Series& left_here = sheet.counter("node_leftovers", "Leftovers of every kind.");
  start_counters(kills, "cause", kMemoryCauses);
  for (Series* each : {&left, &left_bytes}) start_counters(*each, "kind", kLeftoverKinds);
  for (const api::ListedNode& node : nodes) {
    for (Series* each : {&by_guard, &victims, &left_here}) each->add(0, {{"node", node.spec.name}});
  }
  for (const NodeCounts& here : by_node) {
    if (here.node.empty()) continue;
    const Labels name{{"node", here.node}};
    for (const auto& [cause, count] : here.endings) {
      if (cause == NodeCounts::kByGuard) {
        by_guard.add(count, name);
        continue;
      }
      kills.add(count, {{"cause", cause}});
      if (from_word<Cause>(cause) == Cause::kNodeMemory) victims.add(count, name);
    }
    for (const auto& [kind, count] : here.leftovers) {
      left.add(count, {{"kind", kind}});
      left_here.add(count, name);
    }
    for (const auto& [kind, bytes] : here.leftover_bytes) left_bytes.add(bytes, {{"kind", kind}});
  }
}

api::Answer<WebResponse> scrape(WebCall& call) {
  BH_LET(ClusterView view, call.session.ask<ClusterView>(ShowCluster{}));
  BH_LET(const Diagnostics figures, call.session.ask<Diagnostics>(ShowDiagnostics{}));
  const api::ListedCluster cluster(std::move(view));
  Sheet sheet;
  BH_TRY(measure_queue(sheet, call.session, cluster));
  measure_scheduler(sheet, figures);
  measure_controller(sheet, figures);
  // Under PrivateData=nodes there are none, and zeros would say that all is well.
  if (!cluster.listed.empty()) {
    measure_nodes(sheet, cluster.listed);
    measure_ledgers(sheet, cluster.listed);
    measure_node_counts(sheet, cluster.listed, figures.by_node);
  }
  return WebResponse{.content_type = kMetricsType, .body = sheet.take_text()};
}

}  // namespace

void add_metrics_routes(Routes& routes) {
  routes.push_back({.path = "/metrics",
                    .handle = scrape,
                    .summary = "Metrics for Prometheus",
                    .reply_type = "text/plain",
                    .reply_schema = R"({"type": "string"})"});
}

}  // namespace bulkhead::front::inline web
