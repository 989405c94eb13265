// A job's record by its id, and what the job used of what it was given.
#pragma once

#include <functional>
#include <string>

#include "cli/listing/job_row.h"
#include "client/session.h"

namespace bulkhead {

enum class WithUse : uint8_t { kNo, kYes };

// The last attempt of the job, or of each task. With its use come the steps, and those that run
// are metered now. Fails if there is no such job.
Result<> for_each_record(Session& session, const JobSelector& job, WithUse with_use,
                         const std::function<void(const JobRow&)>& visit);

// On the fullest node, and what the job or step was given on a node.
Measured peak_memory_bytes(const JobRow& row);
Measured node_memory_bytes(const JobRow& row);

}  // namespace bulkhead
