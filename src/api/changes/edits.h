// From KEY=VALUE words to changes of jobs, nodes, partitions and reservations.
#pragma once

#include "api/changes/assignments.h"
#include "model/requests.h"

namespace bulkhead::api::inline changes {

Result<JobEdits> read_job_edits(const Assignments& assignments, const Job& job, UnixTime now);
// None if they start from each job's present values.
Result<std::optional<JobEdits>> read_edits_for_any_job(const Assignments& assignments);
Result<JobEdits> read_step_edits(const Assignments& assignments);
Result<ChangeNodes> read_node_update(const std::string& hosts, const Assignments& assignments);
Result<Partition> edited_partition(Partition partition, const Assignments& assignments);
Result<Reservation> edited_reservation(Reservation reservation, const Assignments& assignments,
                                       UnixTime now);

std::vector<std::string_view> job_edit_keys();
std::vector<std::string_view> node_edit_keys();
std::vector<std::string_view> partition_edit_keys();
std::vector<std::string_view> reservation_edit_keys();

}  // namespace bulkhead::api::inline changes
