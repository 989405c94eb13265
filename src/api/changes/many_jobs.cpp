#include "api/changes/many_jobs.h"

#include <algorithm>
#include <utility>

namespace bulkhead {

void sort_if_many(std::vector<JobSelector>& jobs) {
  constexpr size_t kManyJobs = 200;
  if (jobs.size() < kManyJobs) return;
  const auto place = [](const JobSelector& job) {
    return std::pair(job.id, job.tasks && !job.tasks->empty() ? job.tasks->front() : 0);
  };
  std::stable_sort(jobs.begin(), jobs.end(),
                   [&](const JobSelector& a, const JobSelector& b) { return place(a) < place(b); });
}

std::vector<std::vector<JobSelector>> in_portions(const std::vector<JobSelector>& jobs,
                                                  size_t most) {
  std::vector<std::vector<JobSelector>> portions;
  for (const JobSelector& job : jobs) {
    if (portions.empty() || portions.back().size() == most) portions.emplace_back();
    portions.back().push_back(job);
  }
  return portions;
}

}  // namespace bulkhead
