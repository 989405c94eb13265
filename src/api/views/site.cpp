#include "api/views/site.h"

#include <unistd.h>

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "base/units.h"
#include "base/users.h"

namespace bulkhead::api::inline views {
namespace {

template <class T>
const T* find_named(const std::vector<T>& all, std::string_view name) {
  const auto found = std::ranges::find(all, name, &T::name);
  return found != all.end() ? &*found : nullptr;
}

// A newer controller may send a value that this release does not know.
template <class Enum, size_t count>
std::string_view name_of(const EnumWord<Enum> (&names)[count], Enum value) {
  const auto* found = std::ranges::find(names, value, &EnumWord<Enum>::value);
  return found != std::end(names) ? found->word : "UNKNOWN";
}

bool is_my_group(const std::string& name) {
  const std::optional<uint32_t> gid = find_group(name);
  return gid && group_member(*gid) != 0;
}

}  // namespace

std::string_view setting(const ClusterView& cluster, std::string_view key) {
  for (const Setting& entry : cluster.settings) {
    if (entry.key.size() == key.size() && equals_ignoring_case(entry.key, key)) return entry.value;
  }
  return {};
}

const Partition* find_partition(const ClusterView& cluster, std::string_view name) {
  return find_named(cluster.partitions, name);
}

const Reservation* find_reservation(const ClusterView& cluster, std::string_view name) {
  return find_named(cluster.reservations, name);
}

std::vector<std::string> all_node_names(const ClusterView& cluster) {
  std::vector<std::string> names;
  for (const NodeView& node : cluster.nodes) names.push_back(node.spec.name);
  return names;
}

uint64_t reserved_licenses(const ClusterView& cluster, std::string_view name) {
  uint64_t count = 0;
  for (const Reservation& reservation : cluster.reservations) {
    const Counted* license = find_named(reservation.licenses, name);
    if (license != nullptr && is_active(reservation, cluster.now)) count += license->count;
  }
  return count;
}

bool is_out_of_sight(const Partition& partition) {
  const std::vector<std::string>& groups = partition.allowed_groups;
  return partition.hidden || (!groups.empty() && std::ranges::none_of(groups, is_my_group));
}

std::string_view partition_state_name(PartitionState state) {
  return name_of(kPartitionStateNames, state);
}

std::string oversubscription_text(const Partition& partition) {
  if (partition.exclusive) return "EXCLUSIVE";
  if (partition.forces_oversubscription) return format("FORCE:{}", partition.jobs_per_cpu);
  return partition.jobs_per_cpu > 1 ? format("YES:{}", partition.jobs_per_cpu) : "NO";
}

std::string job_defaults_text(const Partition& partition) {
  const MemoryPolicy& policy = partition.memory;
  std::vector<std::string> items;
  if (policy.default_cpus_per_gpu != 0)
    items.push_back(format("DefCpuPerGPU={}", policy.default_cpus_per_gpu));
  if (policy.default_per_gpu_mb != 0)
    items.push_back(format("DefMemPerGPU={}", policy.default_per_gpu_mb));
  return join(items, ",");
}

std::string_view preempt_mode_text(const ClusterView& cluster, const Partition& partition) {
  return name_of(kPreemptModeNames, partition.preempt_mode.value_or(cluster.preemption.mode));
}

std::vector<std::string> flag_names(const Reservation& reservation) {
  std::vector<std::string> names;
  for (const ReservationFlag& flag : kReservationFlags) {
    // Slurm adds this one by itself, to a reservation whose nodes were named.
    if (flag.member == &Reservation::has_whole_cluster && reservation.node_count == 0 &&
        !reservation.nodes.empty()) {
      names.emplace_back("SPEC_NODES");
    }
    if (flag.member == &Reservation::frees_jobs && reservation.purge_minutes != 0)
      names.push_back("PURGE_COMP=" +
                      format_long_duration(int64_t{reservation.purge_minutes} * 60));
    if (flag.member != nullptr ? reservation.*flag.member
                               : reservation.recurrence == flag.recurrence) {
      names.emplace_back(flag.name);
    }
  }
  return names;
}

}  // namespace bulkhead::api::inline views
