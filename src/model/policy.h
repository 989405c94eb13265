// A site's rules for who goes first, who gives way and who may see what.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace bulkhead::inline model {

// "cpu", "mem" (for each megabyte), "node", "gres/gpu", "gres/gpu:a100" or "license/matlab".
struct TresWeight {
  std::string name;
  double weight = 0;
};

enum class UsageReset : uint8_t { kNever, kDaily, kWeekly, kMonthly, kQuarterly, kYearly };

struct PriorityPolicy {
  bool multifactor = false;
  uint32_t age_weight = 0;
  uint32_t fair_share_weight = 0;
  uint32_t size_weight = 0;
  uint32_t partition_weight = 0;
  uint32_t qos_weight = 0;
  uint32_t association_weight = 0;
  std::vector<TresWeight> tres_weights;
  uint32_t max_age_seconds = 7 * 86400;
  uint32_t half_life_seconds = 7 * 86400;  // 0: usage does not decay
  uint32_t period_seconds = 300;           // PriorityCalcPeriod
  UsageReset usage_reset = UsageReset::kNever;
  bool favours_small = false;
  // PriorityFlags
  bool size_relative_to_time = false;
  bool always_accrues = false;
  bool bills_largest = false;  // MAX_TRES
  bool normalises_association = true;
  bool normalises_partition = true;
  bool normalises_qos = true;
  bool normalises_tres = true;
};

enum class BackfillKind : uint8_t {
  kNone,        // sched/builtin: strictly in order
  kByLimit,     // sched/backfill
  kPredictive,  // by run times predicted from each user's history
};

struct BackfillPolicy {
  BackfillKind kind = BackfillKind::kByLimit;
  uint32_t depth = 100;         // waiting jobs whose start is protected; 1 is EASY backfill
  uint32_t depth_per_user = 0;  // 0: no limit
  uint32_t depth_per_partition = 0;

  bool predicts() const { return kind == BackfillKind::kPredictive; }
};

enum class PreemptBy : uint8_t { kNothing, kPartition, kQos };
enum class PreemptMode : uint8_t { kOff, kCancel, kRequeue, kSuspend };

struct PreemptPolicy {
  PreemptBy by = PreemptBy::kNothing;
  PreemptMode mode = PreemptMode::kOff;
  uint32_t exempt_seconds = 0;  // a job runs this long before it can be cancelled or requeued
};

// AccountingStorageEnforce
struct Enforcement {
  bool associations = false;
  bool limits = false;
  bool qos = false;
  bool safe = false;
};

// What users see only of their own.
struct PrivateData {
  bool accounts = false;
  bool jobs = false;
  bool nodes = false;
  bool partitions = false;
  bool reservations = false;
  bool usage = false;
  bool users = false;
  bool events = false;
};

}  // namespace bulkhead::inline model
