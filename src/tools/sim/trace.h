// A recorded workload, and the readers of its two formats. docs/simulation.md has the rules.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/result.h"
#include "model/job_spec.h"

namespace bulkhead::tools::inline sim {

inline constexpr size_t kMostTraceJobs = 10'000'000;
inline constexpr uint32_t kMostTraceCpus = 10'000'000;
inline constexpr int64_t kLongestTraceJob = 1'000'000'000;   // seconds
inline constexpr int64_t kLatestTraceTime = 10'000'000'000;  // likewise
inline constexpr int64_t kUnlimited = INT64_MAX;

struct TraceJob {
  int64_t submit_time = 0;
  int64_t run_seconds = 0;  // positive, and within the limit
  int64_t limit_seconds = kUnlimited;
  uint32_t cpus = 0;
  uint32_t origin = 0;  // in Trace::origins
};

struct Trace {
  std::vector<TraceJob> jobs;  // in the file's order
  // What many jobs share: the user and, from sacct, the partition, account, memory and so on.
  std::vector<JobSpec> origins;
  uint32_t cpus = 0;    // of the machine; 0: the file does not say
  size_t left_out = 0;  // jobs with no run time or no size
};

// Both take plain and gzip files.
Result<Trace> read_swf(const std::string& path);
Result<Trace> read_sacct(const std::string& path);

// Cuts the run time to the limit, or leaves the job out. Fails if the trace is full.
Result<> add_trace_job(Trace& trace, TraceJob job);

}  // namespace bulkhead::tools::inline sim
