// Slurm's words for the refusals that several parts give or look for. Tools match them whole.
#pragma once

namespace bulkhead {

inline constexpr const char* kAccessDenied = "Access/permission denied";
inline constexpr const char* kInvalidJobId = "Invalid job id specified";
inline constexpr const char* kJobIsOver = "Job/step already completing or completed";
inline constexpr const char* kJobIsPending = "Job is pending execution";
inline constexpr const char* kNoScript = "Job script not specified";
inline constexpr const char* kOperationDisabled = "Requested operation is presently disabled";
inline constexpr const char* kOperationUnsupported =
    "Requested operation not supported on this system";
inline constexpr const char* kDependencyProblem = "Job dependency problem";
inline constexpr const char* kInvalidAccount =
    "Invalid account or account/partition combination specified";
inline constexpr const char* kInvalidQos = "Invalid qos specification";
inline constexpr const char* kPolicyViolated =
    "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)";
inline constexpr const char* kInvalidPartition = "Invalid partition name specified";
inline constexpr const char* kNoDefaultPartition =
    "No partition specified or system default partition";
inline constexpr const char* kGroupNotPermitted =
    "User's group not permitted to use this partition";
inline constexpr const char* kInvalidNodeName = "Invalid node name specified";
inline constexpr const char* kInvalidNodeCount = "Node count specification invalid";
inline constexpr const char* kNoSuchNodes = "Requested node configuration is not available";
inline constexpr const char* kNodesBusy = "Requested nodes are busy";
inline constexpr const char* kTooManyCpus = "More processors requested than permitted";
inline constexpr const char* kTooMuchMemory = "Memory required by task is not available";
inline constexpr const char* kInvalidGres = "Invalid generic resource (gres) specification";
inline constexpr const char* kInvalidLicenses = "Invalid license specification";
inline constexpr const char* kInvalidFeature = "Invalid feature specification";
inline constexpr const char* kInvalidTime = "Invalid time specified";
inline constexpr const char* kInvalidTimeLimit =
    "Requested time limit is invalid (missing or exceeds some limit)";
inline constexpr const char* kInvalidReservation = "Requested reservation is invalid";
inline constexpr const char* kReservationDenied = "Access denied to requested reservation";

}  // namespace bulkhead
