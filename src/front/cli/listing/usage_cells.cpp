#include "front/cli/listing/usage_cells.h"

#include <algorithm>

#include "api/views/job_use.h"

namespace bulkhead::front::inline cli {
namespace {

api::Cell count_cell(api::Measured figure) { return figure ? api::Cell(*figure) : api::Cell(); }

// The TRES lists have disk traffic in bytes.
api::Cell amount_cell(const api::JobRow& row, api::Metric metric, api::Measured amount,
                      bool is_in_list) {
  if (!amount) return {};
  if (metric == api::Metric::kCpu)
    return api::long_duration_cell(static_cast<int64_t>(*amount / 1'000'000));
  if (metric == api::Metric::kMemory) return bytes_cell(row, amount);
  return metric == api::Metric::kFaults || is_in_list ? *amount : bytes_cell(row, amount, 'M');
}

api::Cell statistic_cell(const api::JobRow& row, api::Metric metric, Statistic statistic,
                         bool is_in_list) {
  using enum Statistic;
  const api::TaskFigure figure = api::task_figure(row, metric);
  if (statistic == kAve || statistic == kTot)
    return amount_cell(row, metric, statistic == kAve ? figure.mean : figure.total, is_in_list);
  const bool is_most = statistic == kMax || statistic == kMaxNode || statistic == kMaxTask;
  const api::Extreme& extreme = is_most ? figure.most : figure.least;
  if (is_in_list && !extreme.task) return {};
  if (statistic == kMaxNode || statistic == kMinNode) return extreme.node;
  if (statistic == kMaxTask || statistic == kMinTask) return count_cell(extreme.task);
  return amount_cell(row, metric, extreme.amount, is_in_list);
}

// GPUs are metered for the whole step.
api::Measured gpu_figure(const api::JobRow& row, api::Measured total, Statistic statistic) {
  const uint32_t tasks = std::max(1U, row.task_count());
  if (!total || statistic == Statistic::kTot) return total;
  if (statistic == Statistic::kAve) return *total / tasks;
  const bool is_amount = statistic == Statistic::kMax || statistic == Statistic::kMin;
  return is_amount && tasks == 1 ? total : std::nullopt;
}

api::Cell list_cell(std::initializer_list<std::pair<std::string_view, api::Cell>> cells) {
  std::vector<std::string> items;
  for (const auto& [name, cell] : cells) {
    if (!cell.text.empty()) items.push_back(format("{}={}", name, cell.text));
  }
  return join(items, ",");
}

}  // namespace

api::Cell bytes_cell(const api::JobRow& row, api::Measured bytes, char unit) {
  api::SizeStyle style = row.context->sizes;
  if (!bytes || (!style.converts && style.unit == 0)) return count_cell(bytes);
  if (style.unit == 0) style.unit = unit;
  return api::size_cell((*bytes + 1023) / 1024, 'K', style);
}

api::Cell usage_cell(const api::JobRow& row, api::Metric metric, Statistic statistic) {
  return statistic_cell(row, metric, statistic, false);
}

api::Cell usage_in_cell(const api::JobRow& row, Statistic statistic) {
  using enum api::Metric;
  if (row.step == nullptr) return {};
  const Usage& usage = row.step->usage;
  const auto of = [&](api::Metric metric) { return statistic_cell(row, metric, statistic, true); };
  const api::Measured gpu_memory = std::max(usage.summed_gpu_memory_bytes, usage.gpu_memory_bytes);
  return list_cell(
      {{"cpu", of(kCpu)},
       {"fs/disk", of(kRead)},
       {"gres/gpumem", bytes_cell(row, gpu_figure(row, gpu_memory, statistic))},
       {"gres/gpuutil", count_cell(gpu_figure(row, api::gpu_busy_percent(row), statistic))},
       {"mem", of(kMemory)},
       {"pages", of(kFaults)}});
}

api::Cell usage_out_cell(const api::JobRow& row, Statistic statistic) {
  return list_cell({{"fs/disk", statistic_cell(row, api::Metric::kWritten, statistic, true)}});
}

}  // namespace bulkhead::front::inline cli
