// Slurm's numbers for its errors, which job_submit.lua returns and REST clients compare.
#pragma once

#include <cstdint>

namespace bulkhead {

struct ErrorCode {
  int64_t number;
  const char* name;
  const char* message;
};

inline constexpr ErrorCode kErrorCodes[] = {
    {-1, "ERROR", "Unspecified error"},
    {2000, "ESLURM_INVALID_PARTITION_NAME", "Invalid partition name specified"},
    {2001, "ESLURM_DEFAULT_PARTITION_NOT_SET",
     "No partition specified or system default partition"},
    {2002, "ESLURM_ACCESS_DENIED", "Access/permission denied"},
    {2003, "ESLURM_JOB_MISSING_REQUIRED_PARTITION_GROUP",
     "User's group not permitted to use this partition"},
    {2004, "ESLURM_REQUESTED_NODES_NOT_IN_PARTITION", "Requested nodes not in this partition"},
    {2005, "ESLURM_TOO_MANY_REQUESTED_CPUS", "More processors requested than permitted"},
    {2006, "ESLURM_INVALID_NODE_COUNT", "Node count specification invalid"},
    {2008, "ESLURM_JOB_MISSING_SIZE_SPECIFICATION", "Job size specification needs to be provided"},
    {2009, "ESLURM_JOB_SCRIPT_MISSING", "Job script not specified"},
    {2014, "ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE",
     "Requested node configuration is not available"},
    {2015, "ESLURM_REQUESTED_PART_CONFIG_UNAVAILABLE",
     "Requested partition configuration not available now"},
    {2017, "ESLURM_INVALID_JOB_ID", "Invalid job id specified"},
    {2018, "ESLURM_INVALID_NODE_NAME", "Invalid node name specified"},
    {2021, "ESLURM_ALREADY_DONE", "Job/step already completing or completed"},
    {2025, "ESLURM_BAD_TASK_COUNT", "Task count specification invalid"},
    {2029, "ESLURM_INVALID_FEATURE", "Invalid feature specification"},
    {2036, "ESLURM_NOT_SUPPORTED", "Requested operation not supported on this system"},
    {2038, "ESLURM_DEPENDENCY", "Job dependency problem"},
    {2044, "ESLURM_INVALID_TASK_MEMORY", "Memory required by task is not available"},
    {2045, "ESLURM_INVALID_ACCOUNT", "Invalid account or account/partition combination specified"},
    {2048, "ESLURM_INVALID_LICENSES", "Invalid license specification"},
    {2050, "ESLURM_ACCOUNTING_POLICY",
     "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"},
    {2051, "ESLURM_INVALID_TIME_LIMIT",
     "Requested time limit is invalid (missing or exceeds some limit)"},
    {2052, "ESLURM_RESERVATION_ACCESS", "Access denied to requested reservation"},
    {2053, "ESLURM_RESERVATION_INVALID", "Requested reservation is invalid"},
    {2066, "ESLURM_INVALID_QOS", "Invalid qos specification"},
    {2072, "ESLURM_INVALID_GRES", "Invalid generic resource (gres) specification"},
    {8000, "ESLURM_MISSING_TIME_LIMIT", "Time limit specification required, but not provided"},
};

}  // namespace bulkhead
