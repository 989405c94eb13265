// A job's record by its id, and what the job used of what it was given.
#pragma once

#include <functional>

#include "api/session/session.h"
#include "api/views/job_row.h"

namespace bulkhead::api::inline views {

// For a caller that shows the message itself.
Failure failure_of(const Refusal& refusal);
template <class T>
Result<T> as_result(Answer<T> answer) {
  return std::move(answer).map_error([](const Refusal& why) { return failure_of(why).value(); });
}

// For rows of this page. It asks for the site when a field first needs it.
RowContext row_context(Session& session, const JobPage& page, SizeStyle sizes = {},
                       void (*on_refusal)(const Refusal&) = nullptr);

// What a running step has used so far, from the keepers on its nodes.
Answer<Metered> read_meters(const Session& session, const Step& step, bool with_processes = false);

// With a job's use come its steps and its nodes' latest sample. kYes also meters the steps that
// run, which their keepers allow only to the owner's own process.
enum class WithUse : uint8_t { kNo, kSampled, kYes };

// The last attempt of the job, or of each task. One that waits has its reason.
Answer<void> visit_records(Session& session, const JobSelector& job, WithUse with_use,
                           const std::function<void(const JobRow&)>& visit);

// On the fullest node, and what the job or step was given on a node.
Measured peak_memory_bytes(const JobRow& row);
Measured node_memory_bytes(const JobRow& row);

// Of the job or step, which may still be running.
Measured gpu_memory_bytes(const JobRow& row);
Measured gpu_busy_us(const JobRow& row);
uint64_t gpu_count(const JobRow& row);
// Slurm's gres/gpuutil: a mean over time, summed over the GPUs.
Measured gpu_busy_percent(const JobRow& row);

}  // namespace bulkhead::api::inline views
