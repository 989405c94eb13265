#include "model/refusal.h"

namespace bulkhead::inline model {
namespace {

constexpr RefusalWords kRefusalWords[] = {
    {kUnspecifiedError, "Unspecified error", -1, "ERROR"},
    {kInvalidPartition, "Invalid partition name specified", 2000, "ESLURM_INVALID_PARTITION_NAME"},
    {kNoDefaultPartition, "No partition specified or system default partition", 2001,
     "ESLURM_DEFAULT_PARTITION_NOT_SET"},
    {kAccessDenied, "Access/permission denied", 2002, "ESLURM_ACCESS_DENIED"},
    {kGroupNotPermitted, "User's group not permitted to use this partition", 2003,
     "ESLURM_JOB_MISSING_REQUIRED_PARTITION_GROUP"},
    {kNodesNotInPartition, "Requested nodes not in this partition", 2004,
     "ESLURM_REQUESTED_NODES_NOT_IN_PARTITION"},
    {kTooManyCpus, "More processors requested than permitted", 2005,
     "ESLURM_TOO_MANY_REQUESTED_CPUS"},
    {kInvalidNodeCount, "Node count specification invalid", 2006, "ESLURM_INVALID_NODE_COUNT"},
    {kNoJobSize, "Job size specification needs to be provided", 2008,
     "ESLURM_JOB_MISSING_SIZE_SPECIFICATION"},
    {kNoScript, "Job script not specified", 2009, "ESLURM_JOB_SCRIPT_MISSING"},
    {kNoSuchNodes, "Requested node configuration is not available", 2014,
     "ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE"},
    {kPartitionUnavailable, "Requested partition configuration not available now", 2015,
     "ESLURM_REQUESTED_PART_CONFIG_UNAVAILABLE"},
    {kInvalidJobId, "Invalid job id specified", 2017, "ESLURM_INVALID_JOB_ID"},
    {kInvalidNodeName, "Invalid node name specified", 2018, "ESLURM_INVALID_NODE_NAME"},
    {kJobIsOver, "Job/step already completing or completed", 2021, "ESLURM_ALREADY_DONE"},
    {kInvalidTaskCount, "Task count specification invalid", 2025, "ESLURM_BAD_TASK_COUNT"},
    {kInvalidFeature, "Invalid feature specification", 2029, "ESLURM_INVALID_FEATURE"},
    {kOperationUnsupported, "Requested operation not supported on this system", 2036,
     "ESLURM_NOT_SUPPORTED"},
    {kDependencyProblem, "Job dependency problem", 2038, "ESLURM_DEPENDENCY"},
    {kTooMuchMemory, "Memory required by task is not available", 2044,
     "ESLURM_INVALID_TASK_MEMORY"},
    {kInvalidAccount, "Invalid account or account/partition combination specified", 2045,
     "ESLURM_INVALID_ACCOUNT"},
    {kInvalidLicenses, "Invalid license specification", 2048, "ESLURM_INVALID_LICENSES"},
    {kPolicyViolated,
     "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)", 2050,
     "ESLURM_ACCOUNTING_POLICY"},
    {kInvalidTimeLimit, "Requested time limit is invalid (missing or exceeds some limit)", 2051,
     "ESLURM_INVALID_TIME_LIMIT"},
    {kReservationDenied, "Access denied to requested reservation", 2052,
     "ESLURM_RESERVATION_ACCESS"},
    {kInvalidReservation, "Requested reservation is invalid", 2053, "ESLURM_RESERVATION_INVALID"},
    {kInvalidQos, "Invalid qos specification", 2066, "ESLURM_INVALID_QOS"},
    {kInvalidGres, "Invalid generic resource (gres) specification", 2072, "ESLURM_INVALID_GRES"},
    {kNoTimeLimitGiven, "Time limit specification required, but not provided", 8000,
     "ESLURM_MISSING_TIME_LIMIT"},
    {kInvalidLeastTime, "Invalid time-min specification (exceeds job's time or other limits)"},
    {kPartitionDown, "Partition in DOWN state"},
    {kJobIsHeld, "Job is in held state, pending scheduler release"},
    {kDuplicateStep, "Duplicate job step id"},
    {kInvalidBatchFeatures, "Job --batch option is invalid or not a subset of --constraint"},
    {kJobIsPending, "Job is pending execution"},
    {kOperationDisabled, "Requested operation is presently disabled"},
    {kNodesBusy, "Requested nodes are busy"},
    {kInvalidTime, "Invalid time specified"},
    {kNoContact, "Unable to contact slurm controller (connect failure)"},
    {kNotForComponent, "Operation not permitted on individual component of heterogeneous job",
     2108},
};

}  // namespace

std::span<const RefusalWords> words_of(RefusalCode) { return kRefusalWords; }

int64_t error_number_of(RefusalCode code) {
  for (const RefusalWords& row : kRefusalWords) {
    if (row.value == code) return row.number;
  }
  return -1;
}

}  // namespace bulkhead::inline model
