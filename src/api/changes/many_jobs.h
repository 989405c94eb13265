// Long lists of job ids.
#pragma once

#include <vector>

#include "model/job_filter.h"

namespace bulkhead {

// The controller commits a long list in slices. In order of id and task, each slice rewrites few
// of an array's records and few of the store's pages. A short list stays as it was typed.
void sort_if_many(std::vector<JobSelector>& jobs);
std::vector<std::vector<JobSelector>> in_portions(const std::vector<JobSelector>& jobs,
                                                  size_t most);

}  // namespace bulkhead
