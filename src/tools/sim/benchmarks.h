// The controller's memory and speed on virtual nodes. bench/run makes tables of these.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "model/cluster.h"

namespace bulkhead::tools::inline sim {

struct Measurement {
  std::string name;
  double value = 0;
  std::string unit;
};

using Measurements = std::vector<Measurement>;

// Masters that run for hours and submit workers that run for minutes. The site needs the generic
// resources "master" and "slave" and two licenses.
Result<Measurements> measure_masters(const ClusterConfig& site, uint32_t days);

// That many unlike waiting jobs on a tenth as many busy nodes, or 10,000, with a store in
// `directory`.
Result<Measurements> measure_backlog(uint32_t jobs, const std::string& directory);

// Of this process.
double resident_megabytes();

}  // namespace bulkhead::tools::inline sim
