// Slurm's numbers for its errors, which job_submit.lua returns and REST clients compare.
#pragma once

#include <cstdint>
#include "model/refusal_words.h"

namespace bulkhead {

struct ErrorCode {
  int64_t number;
  const char* name;
  const char* message;
};

inline constexpr ErrorCode kErrorCodes[] = {
    {-1, "ERROR", "Unspecified error"},
    {2000, "ESLURM_INVALID_PARTITION_NAME", kInvalidPartition},
    {2001, "ESLURM_DEFAULT_PARTITION_NOT_SET", kNoDefaultPartition},
    {2002, "ESLURM_ACCESS_DENIED", kAccessDenied},
    {2003, "ESLURM_JOB_MISSING_REQUIRED_PARTITION_GROUP", kGroupNotPermitted},
    {2004, "ESLURM_REQUESTED_NODES_NOT_IN_PARTITION", "Requested nodes not in this partition"},
    {2005, "ESLURM_TOO_MANY_REQUESTED_CPUS", kTooManyCpus},
    {2006, "ESLURM_INVALID_NODE_COUNT", kInvalidNodeCount},
    {2008, "ESLURM_JOB_MISSING_SIZE_SPECIFICATION", "Job size specification needs to be provided"},
    {2009, "ESLURM_JOB_SCRIPT_MISSING", kNoScript},
    {2014, "ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE", kNoSuchNodes},
    {2015, "ESLURM_REQUESTED_PART_CONFIG_UNAVAILABLE",
     "Requested partition configuration not available now"},
    {2017, "ESLURM_INVALID_JOB_ID", kInvalidJobId},
    {2018, "ESLURM_INVALID_NODE_NAME", kInvalidNodeName},
    {2021, "ESLURM_ALREADY_DONE", kJobIsOver},
    {2025, "ESLURM_BAD_TASK_COUNT", "Task count specification invalid"},
    {2029, "ESLURM_INVALID_FEATURE", kInvalidFeature},
    {2036, "ESLURM_NOT_SUPPORTED", kOperationUnsupported},
    {2038, "ESLURM_DEPENDENCY", kDependencyProblem},
    {2044, "ESLURM_INVALID_TASK_MEMORY", kTooMuchMemory},
    {2045, "ESLURM_INVALID_ACCOUNT", kInvalidAccount},
    {2048, "ESLURM_INVALID_LICENSES", kInvalidLicenses},
    {2050, "ESLURM_ACCOUNTING_POLICY", kPolicyViolated},
    {2051, "ESLURM_INVALID_TIME_LIMIT", kInvalidTimeLimit},
    {2052, "ESLURM_RESERVATION_ACCESS", kReservationDenied},
    {2053, "ESLURM_RESERVATION_INVALID", kInvalidReservation},
    {2066, "ESLURM_INVALID_QOS", kInvalidQos},
    {2072, "ESLURM_INVALID_GRES", kInvalidGres},
    {8000, "ESLURM_MISSING_TIME_LIMIT", "Time limit specification required, but not provided"},
};

}  // namespace bulkhead
