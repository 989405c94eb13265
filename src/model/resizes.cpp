#include "model/resizes.h"

#include <algorithm>
#include <utility>

#include "base/hostlist.h"

namespace bulkhead::inline model {
namespace {

// `later` loses the time before the resize, and the nodes that left then.
Job split_off_earlier(Job& later) {
  Run& run = *later.run;
  const Resize resize = run.resizes.back();
  run.resizes.pop_back();
  // The nodes' clocks may have moved the job's start and end since.
  UnixTime time = std::max(resize.time, run.start_time);
  if (later.end_time != 0) time = std::min(time, later.end_time);

  Job earlier = later;
  earlier.state = JobState::kResizing;
  earlier.outcome.reset();
  earlier.end_time = time;
  Run& before = *earlier.run;
  before.usage = {};
  before.leftovers.clear();
  before.suspend_time = 0;
  before.suspended_seconds = std::min(resize.suspended_seconds, run.suspended_seconds);
  before.allocation.billing = resize.billing;
  std::vector<NodeShare>& shares = before.allocation.shares;
  for (uint32_t i = 0; i < resize.nodes && !before.returned.empty(); ++i) {
    shares.push_back(std::move(before.returned.back()));
    before.returned.pop_back();
  }
  std::ranges::sort(shares, {}, [](const NodeShare& share) {
    return std::pair<size_t, std::string_view>(share.node.size(), share.node);
  });
  before.allocation.node_list = fold_hostlist(node_names(shares));

  later.submit_time = later.eligible_time = run.start_time = time;
  run.suspended_seconds -= before.suspended_seconds;
  run.resizes.clear();
  run.returned.clear();
  return earlier;
}

}  // namespace

std::vector<Job> split_at_resizes(const Job& job) {
  std::vector<Job> records{job};
  while (was_resized(records.back())) records.push_back(split_off_earlier(records.back()));
  std::ranges::reverse(records);
  return records;
}

int64_t returned_cpu_seconds(const Job& job) {
  if (!was_resized(job)) return 0;
  std::vector<Job> sizes = split_at_resizes(job);
  sizes.pop_back();
  int64_t seconds = 0;
  for (const Job& earlier : sizes) {
    seconds +=
        elapsed_seconds(earlier, 0) * (total_cpus(shares_of(earlier)) - total_cpus(shares_of(job)));
  }
  return seconds;
}

}  // namespace bulkhead::inline model
