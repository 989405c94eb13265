// The kinds of limit and the flags of a QOS. The numbers are stored: add to the end only.
#pragma once

#include <cstdint>

#include "model/accounts.h"

namespace bulkhead::inline model {

// Times are in minutes.
enum class LimitKind : uint8_t {
  kGrpJobs,
  kGrpWall,
  kMaxJobsPerAccount,
  kMaxJobs,  // of a QOS, for each user
  kMaxWall,
  kGrpTresMins,
  kGrpTres,
  kGrpTresRunMins,
  kMaxTresMins,
  kMaxTres,
  kMaxTresPerNode,
  kMinTres,
  kMaxTresPerAccount,
  kMaxTresPerUser,
  kMaxTresRunMinsPerAccount,
  kMaxTresRunMins,  // of a QOS, for each user
  kGrpSubmit,
  kMaxSubmitPerAccount,
  kMaxSubmit,  // of a QOS, for each user
  // These are kept for a site's dump, and have no effect.
  kGrpJobsAccrue,
  kMaxJobsAccrue,
  kMaxJobsAccruePerAccount,
  kMinPriorityThreshold,
};

enum QosFlag : uint32_t {
  kDenyOnLimit = 1U << 0,
  kEnforceUsageThreshold = 1U << 1,
  kNoReserve = 1U << 2,
  kPartitionMaxNodes = 1U << 3,
  kPartitionMinNodes = 1U << 4,
  kOverPartQos = 1U << 5,
  kPartitionTimeLimit = 1U << 6,
  kRequiresReservation = 1U << 7,
  kNoDecay = 1U << 8,
  kUsageFactorSafe = 1U << 9,
};

}  // namespace bulkhead::inline model
