// bulkhead top
#pragma once

#include <cstdint>
#include <string>

#include "base/result.h"
#include "front/top/board.h"

namespace bulkhead::front::inline top {

struct TopOptions {
  std::string state;
  double interval_seconds = 2;
  uint32_t rows = 20;
  JobOrder order = JobOrder::kNearest;
  bool own_only = false;
  bool once = false;
};

// Live on a terminal, and otherwise one snapshot.
Result<> run_top(const TopOptions& options);

}  // namespace bulkhead::front::inline top
