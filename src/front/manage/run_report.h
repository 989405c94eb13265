#pragma once

#include <string>

#include "model/node_protocol.h"

namespace bulkhead::front::inline manage {

struct RunResult {
  AttemptEnded record;
  int wait_status = 0;
  double seconds = 0;
  uint32_t attempts = 1;
};

// What `bulkhead run --report` writes. A figure that could not be measured is null.
std::string report_as_json(const RunResult& result);

}  // namespace bulkhead::front::inline manage
