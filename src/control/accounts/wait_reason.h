// Why a job waits, and Slurm's word for that.
#pragma once

#include <compare>
#include <cstdint>
#include <string_view>

#include "base/enum_words.h"

namespace bulkhead::control::inline accounts {

enum class WaitKind : uint8_t {
  kNone,
  kPriority,
  kResources,
  kLicenses,
  kReservation,
  kMaintenance,
  kNodesReserved,
  kNodesUnavailable,
  kPartitionDown,
  kPartitionInactive,
  kPartitionTimeLimit,
  kPartitionConfig,
  kUserHold,
  kAdminHold,
  kFailedLaunch,
  kRequeuedTooOften,
  kReservationDeleted,
  kDependency,
  kFailedDependency,
  kBeginTime,
  kArrayThrottle,
  kAccountGone,
  kQosGone,
  kUsageThreshold,
  kLimit,  // of an association or a QOS
};

inline constexpr EnumWord<WaitKind> kWaitWords[] = {
    {WaitKind::kNone, "None"},
    {WaitKind::kPriority, "Priority"},
    {WaitKind::kResources, "Resources"},
    {WaitKind::kLicenses, "Licenses"},
    {WaitKind::kReservation, "Reservation"},
    {WaitKind::kMaintenance, "ReqNodeNotAvail, Reserved for maintenance"},
    {WaitKind::kNodesReserved, "ReqNodeNotAvail, May be reserved for other job"},
    {WaitKind::kNodesUnavailable, "ReqNodeNotAvail"},
    {WaitKind::kPartitionDown, "PartitionDown"},
    {WaitKind::kPartitionInactive, "PartitionInactive"},
    {WaitKind::kPartitionTimeLimit, "PartitionTimeLimit"},
    {WaitKind::kPartitionConfig, "PartitionConfig"},
    {WaitKind::kUserHold, "JobHeldUser"},
    {WaitKind::kAdminHold, "JobHeldAdmin"},
    {WaitKind::kFailedLaunch, "launch failed requeued held"},
    {WaitKind::kRequeuedTooOften, "JobHoldMaxRequeue"},
    {WaitKind::kReservationDeleted, "ReservationDeleted"},
    {WaitKind::kDependency, "Dependency"},
    {WaitKind::kFailedDependency, "DependencyNeverSatisfied"},
    {WaitKind::kBeginTime, "BeginTime"},
    {WaitKind::kArrayThrottle, "JobArrayTaskLimit"},
    {WaitKind::kAccountGone, "InvalidAccount"},
    {WaitKind::kQosGone, "InvalidQOS"},
    {WaitKind::kUsageThreshold, "QOSUsageThreshold"}};
constexpr auto& words_of(WaitKind) { return kWaitWords; }

struct WaitReason {
  WaitReason(WaitKind what = WaitKind::kNone, std::string_view limit = {}, bool spares = false)
      : kind(what), may_spare_larger(spares), limit_word(limit) {}

  bool is_none() const { return kind == WaitKind::kNone; }
  std::string_view word() const { return kind == WaitKind::kLimit ? limit_word : word_for(kind); }
  auto operator<=>(const WaitReason&) const = default;

  WaitKind kind;
  bool may_spare_larger;        // the limit is a minimum, or is one for each node
  std::string_view limit_word;  // static. Slurm has one for each limit, owner and TRES
};

}  // namespace bulkhead::control::inline accounts
