// A step's use by task: who has the most and the least, the mean, and the total.
#pragma once

#include <optional>
#include <string>

#include "api/views/job_row.h"

namespace bulkhead::api::inline views {

enum class Metric : uint8_t {
  kCpu,
  kRead,
  kWritten,
  kMemory,
  kFaults
};  // in us, bytes, or a count

struct Extreme {
  Measured amount;
  std::string node;  // empty if it is not known
  std::optional<uint32_t> task;
};

// Where a record does not tell its tasks apart, no task is named. The most is then the fullest
// node's memory, or the total.
struct TaskFigure {
  Extreme most;
  Extreme least;
  Measured mean;
  Measured total;  // of memory: the sum of the nodes' peaks
};

// Empty on a job's own line.
TaskFigure task_figure(const JobRow& row, Metric metric);

}  // namespace bulkhead::api::inline views
