// Runs a trace through the real controller.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/result.h"
#include "model/accounts.h"
#include "model/cluster.h"
#include "tools/sim/trace.h"

namespace bulkhead::tools::inline sim {

enum class TracePolicy : uint8_t { kFcfs, kEasy, kPredictive };

struct AccountsFile {
  std::string path;
  AccountsRequest request;
};

struct ReplayOptions {
  std::optional<ClusterConfig> site;  // none: one pool of Trace::cpus processors
  std::optional<TracePolicy> policy;  // none: the site's own, or easy in the pool
  std::optional<AccountsFile> accounts;
};

// Times are in seconds. The figures are of the jobs that ran to their end.
struct ReplayFigures {
  size_t jobs = 0;
  double mean_wait = 0;
  int64_t longest_wait = 0;
  double mean_bounded_slowdown = 0;
  double utilisation = 0;
  size_t left_out = 0;                     // no run time, no size, or larger than the pool
  std::map<std::string, size_t> refusals;  // by the controller's reason
  size_t preempted = 0;                    // and not requeued
  size_t never_started = 0;
};

Result<ReplayFigures> replay(Trace trace, ReplayOptions options);

}  // namespace bulkhead::tools::inline sim
