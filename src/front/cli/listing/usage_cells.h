// What sacct and sstat show of a step's use.
#pragma once

#include "api/views/task_figures.h"

namespace bulkhead::front::inline cli {

enum class Statistic : uint8_t { kMax, kMaxNode, kMaxTask, kMin, kMinNode, kMinTask, kAve, kTot };

// `unit` is for when --units names none, and 0 chooses the largest that loses nothing.
api::Cell bytes_cell(const api::JobRow& row, api::Measured bytes, char unit = 0);
// MaxRSS, MinCPUNode and their kin.
api::Cell usage_cell(const api::JobRow& row, api::Metric metric, Statistic statistic);
// The TRESUsageIn and TRESUsageOut fields.
api::Cell usage_in_cell(const api::JobRow& row, Statistic statistic);
api::Cell usage_out_cell(const api::JobRow& row, Statistic statistic);

}  // namespace bulkhead::front::inline cli
