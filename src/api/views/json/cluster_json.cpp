#include "api/views/json/cluster_json.h"

#include "api/views/json/envelope.h"
#include "api/views/tres_text.h"
#include "base/hostlist.h"
#include "base/version.h"
#include "model/index_set.h"
#include "model/system_cpus.h"

namespace bulkhead::api::inline views {
namespace {

std::string reason_user(const ListedNode& node) {
  return node.record.reason.empty() ? "" : cached_user_name(node.record.reason_uid);
}

void write_extent(Document& out, std::string_view path, const std::optional<Extent>& extent) {
  out.number(format("{}/minimum", path), extent ? Measured(extent->least) : std::nullopt);
  out.number(format("{}/maximum", path), extent ? Measured(extent->most) : std::nullopt);
}

void write_tally(Document& out, std::string_view path, const UseTally& tally) {
  out.number(format("{}/allocated", path), tally.allocated);
  out.number(format("{}/idle", path), tally.idle);
  out.number(format("{}/other", path), tally.other());
  out.number(format("{}/total", path), tally.total);
}

void write_readings(Document& out, const NodeRow& single) {
  const auto& readings = single.nodes.front()->readings;
  const NodeReadings known = readings.value_or(NodeReadings());
  const std::optional<Extent> load = load_extent(single);
  out.text("architecture", known.architecture);
  out.text("operating_system", known.system);
  out.number("cpu_load", load ? Measured(load->least) : std::nullopt);
  write_amount(out, "free_mem", readings ? Measured(known.free_memory_mb) : std::nullopt);
  write_amount(out, "boot_time", unless_zero(known.boot_time));
  write_amount(out, "slurmd_start_time", unless_zero(known.agent_start_time));
}

uint32_t port_of(const ClusterView& cluster, const NodeSpec& node) {
  return node.port != 0 ? node.port
                        : parse_number<uint32_t>(setting(cluster, "SlurmdPort")).value_or(0);
}

// Slurm's one number for two settings: its highest bit says that the megabytes are for each CPU.
int64_t packed_memory(std::optional<uint64_t> per_cpu, std::optional<uint64_t> per_node) {
  return static_cast<int64_t>(per_cpu ? *per_cpu | uint64_t{1} << 63 : per_node.value_or(0));
}

}  // namespace

void write_node(Document& out, const ListedCluster& cluster, const ListedNode& node) {
  const NodeSpec& spec = node.spec;
  out.text("name", spec.name);
  out.text("hostname", host_of(spec));
  out.text("address", address_of(spec));
  out.texts("state", node_state_words(node));
  out.texts("partitions", node.partitions);
  out.text("reservation", node.reservation);
  out.text("reason", node_reason(node));
  write_amount(out, "reason_changed_at", node.record.reason_time);
  out.text("reason_set_by_user", reason_user(node));
  out.text("comment", node.record.comment);
  out.number("cpus", spec.cpus);
  out.number("effective_cpus", effective_cpus(spec));
  out.number("boards", 1);
  out.number("sockets", spec.sockets);
  out.number("cores", spec.cores_per_socket);
  out.number("threads", spec.threads_per_core);
  out.number("real_memory", spec.memory_mb);
  out.number("specialized_cores", spec.system_cpus.size() / cpus_per_core(spec));
  out.text("specialized_cpus", IndexSet::of(spec.system_cpus).to_string());
  out.number("specialized_memory", spec.system_memory_mb);
  out.number("temporary_disk", spec.tmp_disk_mb);
  out.number("weight", spec.weight);
  out.texts("features", spec.features);
  out.texts("active_features", spec.features);
  out.text("gres", gres_offered(node));
  out.text("gres_drained", "N/A");
  out.text("gres_used", gres_in_use(node));
  out.number("alloc_cpus", node.allocated_cpus);
  out.number("alloc_idle_cpus", spec.cpus - std::min(node.allocated_cpus, spec.cpus));
  out.number("alloc_memory", node.allocated_memory_mb);
  out.text("tres", tres_text(configured_tres({&spec}, nullptr, cluster)));
  out.text("tres_used", tres_text(tres_in_use(node, cluster)));
  write_amount(out, "last_busy", node.last_busy_time);
  write_readings(out, {&cluster, nullptr, {&node}});
  out.text("version", kSlurmVersion);
  out.number("port", port_of(cluster, spec));
  out.real("tres_weighted", 0);
  out.texts("next_state_after_reboot", {"INVALID"});
  write_zeros(out,
              "cpu_binding res_cores_per_gpu energy/average_watts energy/base_consumed_energy "
              "energy/consumed_energy energy/previous_consumed_energy energy/last_collected");
  write_unset(out, "energy/current_watts tls_cert_last_renewal");
  write_amount(out, "resume_after", unless_zero(node.record.resume_time));
  write_empty_lists(out, "cert_flags");
  for (const char* path : {"external_sensors", "power"}) out.object(path, [] {});
  write_blanks(out,
               "burstbuffer_network_address cluster_name extra gpu_spec instance_id "
               "instance_type mcs_label owner topology");
}

void write_partition(Document& out, const ListedCluster& cluster, const Partition& partition) {
  const Tres tres = configured_tres(cluster.specs_of(partition.nodes), &partition, cluster);
  const MemoryPolicy& memory = partition.memory;
  out.text("name", partition.name);
  out.texts("partition/state", {std::string(partition_state_name(partition.state))});
  out.texts("flags", partition.is_default ? std::vector<std::string>{"DEFAULT"}
                                          : std::vector<std::string>());
  out.text("nodes/allowed_allocation", join(partition.submit_hosts, ","));
  out.text("nodes/configured", fold_hostlist(partition.nodes));
  out.number("nodes/total", partition.nodes.size());
  out.number("cpus/total", tres.at("cpu"));
  out.number("cpus/task_binding", 0);
  out.text("accounts/allowed", join(partition.allowed_accounts, ","));
  out.text("accounts/deny", join(partition.denied_accounts, ","));
  out.text("groups/allowed", join(partition.allowed_groups, ","));
  out.text("qos/allowed", join(partition.allowed_qos, ","));
  out.text("qos/deny", join(partition.denied_qos, ","));
  out.text("qos/assigned", partition.qos);
  out.text("tres/billing_weights", partition.billing_text);
  out.text("tres/configured", tres_text(tres));
  out.number("defaults/memory_per_cpu",
             packed_memory(memory.default_per_cpu_mb, memory.default_per_node_mb));
  write_amount(out, "defaults/partition_memory_per_cpu", memory.default_per_cpu_mb);
  write_amount(out, "defaults/partition_memory_per_node", memory.default_per_node_mb);
  write_minutes(out, "defaults/time", partition.default_minutes);
  out.text("defaults/job", job_defaults_text(partition));
  out.number("grace_time", partition.grace_seconds);
  write_limit(out, "maximums/cpus_per_node", unless_zero(partition.max_cpus_per_node));
  write_limit(out, "maximums/cpus_per_socket", unless_zero(partition.max_cpus_per_socket));
  out.number("maximums/memory_per_cpu",
             packed_memory(memory.max_per_cpu_mb, memory.max_per_node_mb));
  constexpr uint32_t kForced = 0x8000;
  out.number("maximums/shares",
             partition.exclusive
                 ? 0
                 : partition.jobs_per_cpu | (partition.forces_oversubscription ? kForced : 0));
  write_amount(out, "maximums/partition_memory_per_cpu", memory.max_per_cpu_mb);
  write_amount(out, "maximums/partition_memory_per_node", memory.max_per_node_mb);
  write_limit(out, "maximums/nodes", partition.max_nodes);
  out.number("maximums/oversubscribe/jobs", partition.exclusive ? 0 : partition.jobs_per_cpu);
  out.open_list("maximums/oversubscribe/flags");
  if (partition.forces_oversubscription) out.text("", "force");
  out.close();
  write_minutes(out, "maximums/time", partition.max_minutes);
  write_minutes(out, "maximums/over_time_limit", partition.over_minutes);
  out.number("minimums/nodes", partition.min_nodes);
  out.number("priority/job_factor", partition.job_factor);
  out.number("priority/tier", partition.priority_tier);
  write_unset(out, "timeouts/resume timeouts/suspend suspend_time");
  write_empty_lists(out, "select_type");
  write_blanks(out, "alternate cluster node_sets topology");
}

void write_reservation(Document& out, const ListedCluster& cluster,
                       const Reservation& reservation) {
  const ReservedCores reserved = reserved_cores(cluster, reservation);
  out.text("name", reservation.name);
  write_amount(out, "start_time", reservation.start_time);
  write_amount(out, "end_time", reservation.end_time);
  out.text("node_list", fold_hostlist(reservation.nodes));
  out.number("node_count", reservation.nodes.size());
  out.number("core_count", reserved.cores);
  out.text("tres", format("cpu={}", reserved.cpus));
  out.text("partition", reservation.partition);
  out.text("features", reservation.features);
  out.texts("flags", flag_names(reservation));
  out.text("licenses", to_string(reservation.licenses));
  out.text("users", join(reservation.users, ","));
  out.text("accounts", join(reservation.accounts, ","));
  out.text("groups", join(reservation.groups, ","));
  out.text("burst_buffer", "");
  out.objects("core_specializations", reservation.cores, [&](const NodeCores& held) {
    out.text("node", held.node);
    out.text("core", IndexSet::of(held.cores).to_string());
  });
  out.number("max_start_delay", 0);
  write_amount(out, "purge_completed/time", unless_zero(int64_t{reservation.purge_minutes} * 60));
  out.object("watts", [] {});
}

void write_license(Document& out, const ListedCluster& cluster, const LicenseView& license) {
  out.text("LicenseName", license.name);
  out.number("Total", license.total);
  out.number("Used", license.used);
  out.number("Free", license.total - std::min(license.used, license.total));
  out.number("Reserved", reserved_licenses(cluster, license.name));
  out.flag("Remote", false);
  write_zeros(out, "LastConsumed LastDeficit LastUpdate");
}

void write_node_group(Document& out, const NodeRow& row) {
  const ListedNode none{};
  const ListedNode& first = row.nodes.empty() ? none : *row.nodes.front();
  std::vector<std::string> names;
  for (const ListedNode* node : row.nodes) names.push_back(node->spec.name);
  const std::optional<Extent> free_memory = free_memory_extent(row);

  out.texts("node/state", names.empty() ? names : node_state_words(first));
  write_tally(out, "nodes", tally_nodes(row));
  for (const std::string_view path : {"nodes/hostnames", "nodes/addresses", "nodes/nodes"})
    out.texts(path, names);
  write_tally(out, "cpus", tally_cpus(row));
  write_extent(out, "cpus", spec_extent<&NodeSpec::cpus>(row));
  write_extent(out, "cpus/load", load_extent(row));
  write_limit(out, "cpus/per_node/max", unless_zero(row.partition->max_cpus_per_node));
  write_extent(out, "sockets", spec_extent<&NodeSpec::sockets>(row));
  write_extent(out, "cores", spec_extent<&NodeSpec::cores_per_socket>(row));
  write_extent(out, "threads", spec_extent<&NodeSpec::threads_per_core>(row));
  write_extent(out, "disk", spec_extent<&NodeSpec::tmp_disk_mb>(row));
  write_extent(out, "memory", spec_extent<&NodeSpec::memory_mb>(row));
  write_amount(out, "memory/free/minimum",
               free_memory ? Measured(free_memory->least) : std::nullopt);
  write_amount(out, "memory/free/maximum",
               free_memory ? Measured(free_memory->most) : std::nullopt);
  out.number("memory/allocated", first.allocated_memory_mb);
  write_extent(out, "weight", spec_extent<&NodeSpec::weight>(row));
  out.text("features/total", join(first.spec.features, ","));
  out.text("features/active", join(first.spec.features, ","));
  out.text("gres/total", gres_offered(first));
  out.text("gres/used", gres_in_use(first));
  out.number("port", port_of(*row.cluster, first.spec));
  out.text("resource_spec/cpus", IndexSet::of(first.spec.system_cpus).to_string());
  out.number("resource_spec/memory", first.spec.system_memory_mb);
  out.text("cluster", row.cluster->name);
  out.text("comment", first.record.comment);
  out.text("extra", "");
  out.text("reason/description", names.empty() ? "" : node_reason(first));
  out.number("reason/time", first.record.reason_time);
  out.text("reason/user", reason_user(first));
  out.text("reservation", first.reservation);
  out.object("partition", [&] { write_partition(out, *row.cluster, *row.partition); });
}

}  // namespace bulkhead::api::inline views
