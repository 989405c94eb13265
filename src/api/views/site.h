// Look-ups in the controller's description of the cluster.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/enum_words.h"
#include "model/replies.h"

namespace bulkhead::api::inline views {

// The value in force, or "".
std::string_view setting(const ClusterView& cluster, std::string_view key);
const Partition* find_partition(const ClusterView& cluster, std::string_view name);
const Reservation* find_reservation(const ClusterView& cluster, std::string_view name);

std::vector<std::string> all_node_names(const ClusterView& cluster);
// By the reservations in force.
uint64_t reserved_licenses(const ClusterView& cluster, std::string_view name);

// Hidden, or closed to all groups of this process.
bool is_out_of_sight(const Partition& partition);

// As scontrol writes them.
inline constexpr EnumWord<PartitionState> kPartitionStateNames[] = {
    {PartitionState::kUp, "UP"},
    {PartitionState::kDown, "DOWN"},
    {PartitionState::kDrain, "DRAIN"},
    {PartitionState::kInactive, "INACTIVE"}};
inline constexpr EnumWord<PreemptMode> kPreemptModeNames[] = {{PreemptMode::kOff, "OFF"},
                                                              {PreemptMode::kCancel, "CANCEL"},
                                                              {PreemptMode::kRequeue, "REQUEUE"},
                                                              {PreemptMode::kSuspend, "SUSPEND"}};

std::string_view partition_state_name(PartitionState state);
std::string oversubscription_text(const Partition& partition);
// "DefCpuPerGPU=4,DefMemPerGPU=2000"
std::string job_defaults_text(const Partition& partition);
std::string_view preempt_mode_text(const ClusterView& cluster, const Partition& partition);

// A name in Flags= of a reservation. It sets a member, or else the recurrence.
struct ReservationFlag {
  std::string_view name;
  bool Reservation::*member = nullptr;
  Recurrence recurrence = Recurrence::kOnce;
};

inline constexpr ReservationFlag kReservationFlags[] = {
    {"MAINT", &Reservation::maintenance},
    {"FLEX", &Reservation::flexible},
    {"OVERLAP", &Reservation::overlaps},
    {"IGNORE_JOBS", &Reservation::ignores_jobs},
    {"HOURLY", nullptr, Recurrence::kHourly},
    {"DAILY", nullptr, Recurrence::kDaily},
    {"WEEKDAY", nullptr, Recurrence::kWeekday},
    {"WEEKEND", nullptr, Recurrence::kWeekend},
    {"WEEKLY", nullptr, Recurrence::kWeekly},
    {"ALL_NODES", &Reservation::has_whole_cluster},
    {"ANY_NODES", &Reservation::allows_any_node},
    {"STATIC", &Reservation::is_static},
    {"PART_NODES", &Reservation::has_whole_partition},
    {"TIME_FLOAT", &Reservation::floats},
    {"REPLACE", &Reservation::replaces_busy},
    {"REPLACE_DOWN", &Reservation::replaces_down},
    {"NO_HOLD_JOBS_AFTER_END", &Reservation::frees_jobs},
    {"MAGNETIC", &Reservation::magnetic},
    {"USER_DELETE", &Reservation::users_may_delete},
    {"FORCE_START", &Reservation::forces_start},
};

std::vector<std::string> flag_names(const Reservation& reservation);

}  // namespace bulkhead::api::inline views
