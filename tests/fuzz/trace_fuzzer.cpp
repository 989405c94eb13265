// The input is a workload trace, in either format.
#include "input.h"
#include "tools/sim/trace.h"

namespace bulkhead {

void fuzz(std::string_view input) {
  const std::string path = as_file(input);
  for (const Result<tools::Trace>& trace : {tools::read_swf(path), tools::read_sacct(path)}) {
    if (!trace) continue;
    for (const tools::TraceJob& job : trace->jobs) {
      require(job.run_seconds > 0 && job.run_seconds <= job.limit_seconds, "a job ends in time");
      require(job.cpus > 0 && job.origin < trace->origins.size(), "a job has a size and a user");
    }
  }
}

}  // namespace bulkhead
