// What `bulkhead simulate` does, and prints.
#pragma once

#include <cstdint>
#include <string>

#include "base/result.h"

namespace bulkhead::tools::inline sim {

struct SimulateOptions {
  std::string swf;
  std::string sacct;
  std::string policy;
  std::string conf;
  std::string accounts;
  uint32_t cpus = 0;
  bool json = false;

  bool faults = false;
  uint64_t seed = 1;
  uint32_t seeds = 1;
  bool verbose = false;

  uint32_t masters_days = 0;
  uint32_t backlog_jobs = 0;
};

Result<> simulate(const SimulateOptions& options);

}  // namespace bulkhead::tools::inline sim
