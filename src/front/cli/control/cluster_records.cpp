#include "api/views/tres_text.h"
#include "base/hostlist.h"
#include "base/version.h"
#include "front/cli/control/records.h"
#include "front/cli/listing/fields.h"
#include "model/index_set.h"
#include "model/system_cpus.h"

namespace bulkhead::front::inline cli {
namespace {

std::string_view yes_no(bool value) { return value ? "YES" : "NO"; }

// KEY=VALUE, or nothing if there is no value.
std::string if_given(std::string_view key, const std::string& value) {
  return value.empty() ? "" : format("{}={}", key, value);
}

std::string list_or(const std::vector<std::string>& names, std::string_view fallback = "(null)") {
  return api::text_or(join(names, ","), fallback);
}

std::string access_word(std::string_view of, const std::vector<std::string>& allowed,
                        const std::vector<std::string>& denied) {
  if (allowed.empty() && !denied.empty()) return format("Deny{}={}", of, list_or(denied));
  return format("Allow{}={}", of, list_or(allowed, "ALL"));
}

std::string reason_line(const api::ListedNode& node) {
  const NodeRecord& record = node.record;
  if (record.reason.empty()) return node.responding ? "" : "Reason=" + api::node_reason(node);
  return format("Reason={} [{}@{}]", record.reason, api::cached_user_name(record.reason_uid),
                api::time_cell(record.reason_time, "Unknown").text);
}

std::string memory_word(std::string_view key, std::optional<uint64_t> per_cpu,
                        std::optional<uint64_t> per_node) {
  if (per_cpu) return format("{}PerCPU={}", key, *per_cpu);
  const uint64_t megabytes = per_node.value_or(0);
  return format("{}PerNode={}", key, megabytes != 0 ? std::to_string(megabytes) : "UNLIMITED");
}

std::string binding_word(const std::string& binding) {
  return binding.empty() ? "" : format("CpuBind={} ", binding);
}

std::string system_line(const NodeSpec& node) {
  std::string line;
  if (!node.system_cpus.empty()) {
    line = format("CoreSpecCount={} CPUSpecList={} ", node.system_cpus.size() / cpus_per_core(node),
                  IndexSet::of(node.system_cpus).to_string());
  }
  return node.system_memory_mb != 0 ? format("{}MemSpecLimit={}", line, node.system_memory_mb)
                                    : line;
}

std::string over_time_word(const Partition& partition) {
  if (!partition.over_minutes) return "NONE";
  return partition.over_minutes == kNoTimeLimit ? "UNLIMITED"
                                                : std::to_string(*partition.over_minutes);
}

}  // namespace

RecordText::RecordText(RecordStyle style) : style_(style) {
  constexpr size_t kUsualSize = 1000;
  text_.reserve(kUsualSize);
}

void RecordText::add(std::string_view line) {
  if (line.empty()) return;
  if (!text_.empty()) text_ += style_.one_line ? std::string_view(" ") : "\n   ";
  if (is_plain(line)) {
    text_ += line;
  } else {
    text_ += printable(line);
  }
}

std::string RecordText::finish() { return std::move(text_ += style_.one_line ? "\n" : "\n\n"); }

std::string join_record(const std::vector<std::string>& lines, RecordStyle style) {
  RecordText record(style);
  for (const std::string& line : lines) record.add(line);
  return record.finish();
}

std::string node_record(const api::ListedCluster& cluster, const api::ListedNode& node,
                        RecordStyle style) {
  const NodeSpec& spec = node.spec;
  const NodeReadings readings = node.readings.value_or(NodeReadings());
  const auto as_in_sinfo = [&](std::string_view name) {
    return find_field(node_fields(), name)->get({&cluster, nullptr, {&node}}).text;
  };
  return join_record(
      {format("NodeName={} {}{}CoresPerSocket={} ", spec.name,
              node.readings ? format("Arch={} ", readings.architecture) : "",
              binding_word(spec.cpu_binding), spec.cores_per_socket),
       format("CPUAlloc={} CPUEfctv={} CPUTot={} CPULoad={}", node.allocated_cpus,
              effective_cpus(spec), spec.cpus, as_in_sinfo("CPUsLoad")),
       "AvailableFeatures=" + list_or(spec.features),
       "ActiveFeatures=" + list_or(spec.features),
       "Gres=" + as_in_sinfo("Gres"),
       style.details ? "GresDrain=N/A" : "",
       style.details ? "GresUsed=" + as_in_sinfo("GresUsed") : "",
       format("NodeAddr={} NodeHostName={} {}Version={}", address_of(spec), host_of(spec),
              spec.port != 0 ? format("Port={} ", spec.port) : "", kSlurmVersion),
       node.readings ? format("OS={} ", readings.system) : "",
       format("RealMemory={} AllocMem={} FreeMem={} Sockets={} Boards=1", spec.memory_mb,
              node.allocated_memory_mb, as_in_sinfo("FreeMem"), spec.sockets),
       system_line(spec),
       format("State={} ThreadsPerCore={} TmpDisk={} Weight={} Owner=N/A MCS_label=N/A",
              join(api::node_state_words(node), "+"), spec.threads_per_core, spec.tmp_disk_mb,
              spec.weight),
       node.partitions.empty() ? "" : format("Partitions={} ", list_or(node.partitions)),
       format("BootTime={} SlurmdStartTime={}", api::time_cell(readings.boot_time, "None").text,
              api::time_cell(readings.agent_start_time, "None").text),
       format("LastBusyTime={} ResumeAfterTime={}",
              api::time_cell(node.last_busy_time, "Unknown").text,
              api::time_cell(node.record.resume_time, "None").text),
       "CfgTRES=" + api::tres_text(api::configured_tres({&spec}, nullptr, cluster)),
       "AllocTRES=" + api::tres_text(api::tres_in_use(node, cluster)),
       reason_line(node),
       if_given("Comment", node.record.comment),
       if_given("ReservationName", node.reservation),
       node.withheld_memory_mb != 0 ? format("WithheldMem={}", node.withheld_memory_mb) : ""},
      style);
}

std::string partition_record(const api::ListedCluster& cluster, const Partition& partition,
                             RecordStyle style) {
  const Tres tres = api::configured_tres(cluster.specs_of(partition.nodes), &partition, cluster);
  const MemoryPolicy& memory = partition.memory;
  return join_record(
      {"PartitionName=" + partition.name,
       format("AllowGroups={} {} {}", list_or(partition.allowed_groups, "ALL"),
              access_word("Accounts", partition.allowed_accounts, partition.denied_accounts),
              access_word("Qos", partition.allowed_qos, partition.denied_qos)),
       format("AllocNodes={} Default={} {}QoS={}",
              api::text_or(fold_hostlist(partition.submit_hosts), "ALL"),
              yes_no(partition.is_default), binding_word(partition.cpu_binding),
              api::text_or(partition.qos, "N/A")),
       format("DefaultTime={} DisableRootJobs={} ExclusiveUser={} ExclusiveTopo=NO GraceTime={} "
              "Hidden={}",
              partition.default_minutes ? api::long_limit_cell(*partition.default_minutes).text
                                        : "NONE",
              yes_no(partition.refuses_root), yes_no(partition.exclusive_to_user),
              partition.grace_seconds, yes_no(partition.hidden)),
       format("MaxNodes={} MaxTime={} MinNodes={} LLN={} MaxCPUsPerNode={} MaxCPUsPerSocket={}",
              partition.max_nodes ? std::to_string(*partition.max_nodes) : "UNLIMITED",
              api::long_limit_cell(partition.max_minutes).text, partition.min_nodes,
              yes_no(partition.least_loaded_first),
              api::count_or(partition.max_cpus_per_node, "UNLIMITED").text,
              api::count_or(partition.max_cpus_per_socket, "UNLIMITED").text),
       "Nodes=" + api::text_or(fold_hostlist(partition.nodes)),
       format("PriorityJobFactor={} PriorityTier={} RootOnly={} ReqResv={} OverSubscribe={}",
              partition.job_factor, partition.priority_tier, yes_no(partition.root_only),
              yes_no(partition.requires_reservation), api::oversubscription_text(partition)),
       format("OverTimeLimit={} PreemptMode={}", over_time_word(partition),
              api::preempt_mode_text(cluster, partition)),
       format("State={} TotalCPUs={} TotalNodes={} SelectTypeParameters=NONE",
              api::partition_state_name(partition.state), tres.at("cpu"), partition.nodes.size()),
       "JobDefaults=" + api::text_or(api::job_defaults_text(partition)),
       memory_word("DefMem", memory.default_per_cpu_mb, memory.default_per_node_mb) + ' ' +
           memory_word("MaxMem", memory.max_per_cpu_mb, memory.max_per_node_mb),
       "TRES=" + api::tres_text(tres), if_given("TRESBillingWeights", partition.billing_text)},
      style);
}

std::string reservation_record(const api::ListedCluster& cluster, const Reservation& reservation,
                               RecordStyle style) {
  const api::ReservedCores reserved = api::reserved_cores(cluster, reservation);
  std::vector<std::string> lines{
      format("ReservationName={} StartTime={} EndTime={} Duration={}", reservation.name,
             api::time_cell(reservation.start_time, "Unknown").text,
             api::time_cell(reservation.end_time, "Unknown").text,
             api::long_duration_cell(reservation.end_time - reservation.start_time).text),
      format("Nodes={} NodeCnt={} CoreCnt={} Features={} PartitionName={} Flags={}",
             api::text_or(fold_hostlist(reservation.nodes)), reservation.nodes.size(),
             reserved.cores, api::text_or(reservation.features),
             api::text_or(reservation.partition), join(api::flag_names(reservation), ","))};
  for (const auto& [node, cores] : reservation.cores)
    lines.push_back(format("  NodeName={} CoreIDs={}", node, IndexSet::of(cores).to_string()));
  lines.insert(lines.end(),
               {reserved.cpus != 0 ? format("TRES=cpu={}", reserved.cpus) : "TRES=(null)",
                format("Users={} Groups={} Accounts={} Licenses={} State={} BurstBuffer=(null)",
                       list_or(reservation.users), list_or(reservation.groups),
                       list_or(reservation.accounts), api::text_or(to_string(reservation.licenses)),
                       is_active(reservation, cluster.now) ? "ACTIVE" : "INACTIVE"),
                "MaxStartDelay=(null)", if_given("Comment", reservation.comment)});
  return join_record(lines, style);
}

std::string license_record(const api::ListedCluster& cluster, const LicenseView& license,
                           RecordStyle style) {
  return format("LicenseName={}{}Total={} Used={} Free={} Reserved={} Remote=no\n",
                printable(license.name), style.one_line ? " " : "\n    ", license.total,
                license.used, license.total - std::min(license.used, license.total),
                api::reserved_licenses(cluster, license.name));
}

}  // namespace bulkhead::front::inline cli
