#include "api/views/task_figures.h"

#include <algorithm>

namespace bulkhead::api::inline views {
namespace {

struct Source {
  Measured whole;  // of the step, as its cgroups have it
  std::optional<model::Spread> TaskSpread::*spread;
};

Source source_of(const JobRow& row, Metric metric) {
  const Usage& usage = row.step->usage;
  switch (metric) {
    case Metric::kCpu:
      return {row.total_cpu_us(), &TaskSpread::cpu_us};
    case Metric::kRead:
      return {usage.read_bytes, &TaskSpread::read_bytes};
    case Metric::kWritten:
      return {usage.written_bytes, &TaskSpread::written_bytes};
    case Metric::kFaults:
      return {usage.major_faults, &TaskSpread::major_faults};
    case Metric::kMemory:
      break;
  }
  return {usage.max_rss_bytes, &TaskSpread::memory_bytes};
}

Extreme extreme_of(const JobRow& row, const TaskAmount& found) {
  const std::vector<NodeShare>& shares = row.step->shares;
  const size_t index = shares.size() == 1 ? 0 : found.node;
  return {found.amount, index < shares.size() ? shares[index].node : "", found.task};
}

TaskFigure from_totals(const JobRow& row, Metric metric, uint64_t whole) {
  const std::string node = row.node_count() == 1 ? row.nodes() : "";
  if (row.task_count() == 1) return {{whole, node, 0}, {whole, node, 0}, whole, whole};
  const bool is_peak = metric == Metric::kMemory && row.node_count() != 1;
  // Older and imported records have only the fullest node's peak.
  const Measured sum = is_peak ? row.step->usage.summed_rss_bytes : whole;
  return {.most = {whole, node},
          .least = {.node = node},
          .mean = sum ? Measured(*sum / std::max(1U, row.task_count())) : std::nullopt,
          .total = std::max(whole, sum.value_or(0))};
}

}  // namespace

TaskFigure task_figure(const JobRow& row, Metric metric) {
  if (row.step == nullptr) return {};
  const Usage& usage = row.step->usage;
  const auto [whole, member] = source_of(row, metric);
  TaskFigure figure = whole ? from_totals(row, metric, *whole) : TaskFigure();
  const uint32_t tasks = std::max(1U, row.task_count());
  // The task that matters may be on a node that was lost, or whose release does not measure tasks.
  if (usage.tasks && usage.tasks->tasks == tasks && (*usage.tasks).*member) {
    const model::Spread& spread = *((*usage.tasks).*member);
    figure.most = extreme_of(row, spread.most);
    figure.least = extreme_of(row, spread.least);
    figure.mean = spread.sum / tasks;
    if (metric != Metric::kMemory) figure.total = std::max(figure.total.value_or(0), spread.sum);
  }
  // A running step has a present figure. An ended one has only peaks.
  if (metric == Metric::kMemory && usage.rss_bytes && !is_final(row.recorded_state()))
    figure.mean = std::min(figure.mean.value_or(UINT64_MAX), *usage.rss_bytes / tasks);
  return figure;
}

}  // namespace bulkhead::api::inline views
