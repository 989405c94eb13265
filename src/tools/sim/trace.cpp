#include "tools/sim/trace.h"

#include <algorithm>

namespace bulkhead::tools::inline sim {

Result<> add_trace_job(Trace& trace, TraceJob job) {
  if (job.run_seconds <= 0 || job.cpus == 0) {
    ++trace.left_out;
    return {};
  }
  if (job.submit_time < 0 || job.submit_time > kLatestTraceTime)
    return fail("the submit time must be from 0 to {} seconds", kLatestTraceTime);
  if (job.limit_seconds > kLongestTraceJob) job.limit_seconds = kUnlimited;
  job.run_seconds = std::min(job.run_seconds, job.limit_seconds);
  if (job.run_seconds > kLongestTraceJob)
    return fail("a job may run for up to {} seconds", kLongestTraceJob);
  if (trace.jobs.size() == kMostTraceJobs)
    return fail("a trace may have up to {} jobs", kMostTraceJobs);
  trace.jobs.push_back(job);
  return {};
}

}  // namespace bulkhead::tools::inline sim
