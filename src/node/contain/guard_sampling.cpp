#include "node/contain/guard_sampling.h"

#include "base/clock.h"
#include "base/format.h"
#include "base/units.h"
#include "node/contain/processes.h"

namespace bulkhead {

GuardSample begin_guard_sample(const MemoryReading& memory) {
  const std::chrono::duration<double> now = SteadyClock::now().time_since_epoch();
  return {now.count(), memory};
}

void add_cpu_time(GuardSample& sample, const std::vector<pid_t>& pids) {
  for (const pid_t pid : pids) {
    const ProcessInfo process = read_process(pid).value_or(ProcessInfo());
    sample.user_cpu_us += process.user_cpu_us;
    sample.system_cpu_us += process.system_cpu_us;
  }
}

std::string describe_paging(uint64_t usage, const std::string& evidence) {
  return format("The job was slowed by paging with {} in use ({}); more memory may speed it up.",
                describe_bytes(usage), evidence);
}

}  // namespace bulkhead
