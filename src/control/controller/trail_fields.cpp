#include "control/controller/trail_fields.h"

#include <algorithm>

#include "base/clock.h"
#include "base/hostlist.h"
#include "base/text.h"
#include "base/units.h"
#include "model/mail_events.h"

namespace bulkhead::control::inline controller {
namespace {

void add_request(TrailFields& fields, const Resources& it) {
  fields.add("MinNodes", it.min_nodes);
  fields.add("MaxNodes", it.max_nodes);
  fields.add("NumTasks", it.tasks);
  fields.add("TasksPerNode", it.tasks_per_node);
  fields.add("CPUsPerTask", it.cpus_per_task);
  fields.add("MinCPUsNode", it.min_cpus_per_node);
  fields.add("MinMemoryNode", it.memory_per_node_mb);
  fields.add("MinMemoryCPU", it.memory_per_cpu_mb);
  fields.add("MinTmpDiskNode", it.tmp_disk_mb);
  fields.add("Gres", it.gres);
  fields.add("GPUs", it.gpus);
  fields.add("GPUsPerTask", it.gpus_per_task);
  fields.add("GPUsPerSocket", it.gpus_per_socket);
  fields.add("CPUsPerGPU", it.cpus_per_gpu);
  fields.add("MemPerGPU", it.memory_per_gpu_mb);
  fields.add("Licenses", it.licenses);
  fields.add("Features", it.constraint);
  fields.add("Prefer", it.preference);
  fields.add("ReqNodeList", fold_hostlist(it.required_nodes));
  fields.add("ExcNodeList", fold_hostlist(it.excluded_nodes));
  fields.add("Exclusive", it.exclusive);
  fields.add("OverSubscribe", it.oversubscribe);
  fields.add("Contiguous", it.contiguous);
}

TrailFields replaced_parts(const Resources& resources, const Streams& streams, const Mail& mail) {
  TrailFields fields;
  add_request(fields, resources);
  fields.add("StdIn", streams.input);
  fields.add("StdOut", streams.output);
  fields.add("StdErr", streams.error);
  fields.add("MailType", mail_event_names(mail.events));
  fields.add("MailUser", mail.user);
  return fields;
}

// For an enum whose words are in the order of its values.
template <class Enum>
std::string word_among(Enum value, std::string_view words) {
  const std::vector<std::string_view> all = split_words(words);
  const auto index = static_cast<size_t>(value);
  return index < all.size() ? std::string(all[index]) : std::to_string(index);
}

}  // namespace

void TrailFields::add(std::string_view key, const std::vector<std::string>& names) {
  add(key, join(names, ","));
}

void TrailFields::add(std::string_view key, const std::vector<Counted>& list) {
  std::vector<std::string> items;
  for (const Counted& it : list)
    items.push_back(format("{}{}{}:{}", it.name, it.type.empty() ? "" : ":", it.type, it.count));
  add(key, items);
}

void TrailFields::add_minutes(std::string_view key, std::optional<uint32_t> minutes) {
  if (!minutes) return;
  put(key, *minutes == kNoTimeLimit ? "UNLIMITED" : format_long_duration(int64_t{*minutes} * 60));
}

void TrailFields::add_time(std::string_view key, std::optional<UnixTime> time) {
  if (time) put(key, *time == 0 ? "None" : sentence_time(*time));
}

std::string TrailFields::text() const { return text_against({}, false); }

std::string TrailFields::text_against(const TrailFields& before, bool tells_former) const {
  std::vector<std::string> parts;
  for (const Setting& it : fields_) {
    const auto old = std::ranges::find(before.fields_, it.key, &Setting::key);
    const bool had_one = old != before.fields_.end();
    if (had_one && old->value == it.value) continue;
    parts.push_back(format("{}={}", it.key, it.value));
    if (had_one && tells_former) parts.back() += format(" (was {})", old->value);
  }
  for (const Setting& old : before.fields_) {
    if (tells_former && std::ranges::count(fields_, old.key, &Setting::key) == 0)
      parts.push_back(format("{}= (was {})", old.key, old.value));
  }
  return join(parts, ", ");
}

std::string describe_edits(const JobEdits& edits, const JobSpec& spec) {
  const Resources asked = as_asked(spec.resources);
  TrailFields fields =
      replaced_parts(edits.resources.value_or(asked), edits.streams.value_or(spec.streams),
                     edits.mail.value_or(spec.mail));
  fields.add("JobName", edits.name);
  fields.add("Partition", edits.partition);
  fields.add("Dependency", edits.dependency);
  fields.add_minutes("TimeLimit", edits.time_limit_minutes);
  fields.add("TimeLimit+", edits.added_minutes);
  fields.add_minutes("TimeMin", edits.least_minutes);
  fields.add_time("StartTime", edits.begin_time);
  fields.add_time("Deadline", edits.deadline);
  fields.add("Nice", edits.nice);
  fields.add("Priority", edits.priority);
  fields.add("SiteFactor", edits.site_factor);
  fields.add("ArrayTaskThrottle", edits.array_throttle);
  fields.add("Requeue", edits.requeue);
  fields.add("Account", edits.account);
  fields.add("QOS", edits.qos);
  fields.add("Reservation", edits.reservation);
  fields.add("WCKey", edits.wckey);
  fields.add("WorkDir", edits.work_dir);
  fields.add("NumNodes", edits.kept_node_count);
  if (!edits.kept_nodes.empty()) fields.add("NodeList", fold_hostlist(edits.kept_nodes));
  fields.add("Comment", edits.comment);
  fields.add("AdminComment", edits.admin_comment);
  return fields.text_against(replaced_parts(asked, spec.streams, spec.mail), false);
}

TrailFields trail_fields_of(const Partition& it) {
  TrailFields fields;
  fields.put("State", word_among(it.state, "UP DOWN DRAIN INACTIVE"));
  fields.add("Nodes", fold_hostlist(it.nodes));
  fields.add("Default", it.is_default);
  fields.add("Hidden", it.hidden);
  fields.add("RootOnly", it.root_only);
  fields.add("DisableRootJobs", it.refuses_root);
  fields.add_minutes("MaxTime", it.max_minutes);
  fields.add_minutes("DefaultTime", it.default_minutes);
  fields.add_minutes("OverTimeLimit", it.over_minutes);
  fields.add("MinNodes", it.min_nodes);
  fields.add("MaxNodes", it.max_nodes);
  fields.add("MaxCPUsPerNode", it.max_cpus_per_node);
  fields.add("MaxCPUsPerSocket", it.max_cpus_per_socket);
  fields.add("DefMemPerCPU", it.memory.default_per_cpu_mb);
  fields.add("DefMemPerNode", it.memory.default_per_node_mb);
  fields.add("DefMemPerGPU", it.memory.default_per_gpu_mb);
  fields.add("DefCpuPerGPU", it.memory.default_cpus_per_gpu);
  fields.add("MaxMemPerCPU", it.memory.max_per_cpu_mb);
  fields.add("MaxMemPerNode", it.memory.max_per_node_mb);
  const char* sharing = it.forces_oversubscription ? "FORCE" : it.jobs_per_cpu > 1 ? "YES" : "NO";
  fields.put("OverSubscribe",
             it.exclusive ? "EXCLUSIVE" : format("{}:{}", sharing, it.jobs_per_cpu));
  fields.add("ExclusiveUser", it.exclusive_to_user);
  fields.add("LLN", it.least_loaded_first);
  fields.add("CpuBind", it.cpu_binding);
  fields.add("ReqResv", it.requires_reservation);
  fields.add("PriorityTier", it.priority_tier);
  fields.add("PriorityJobFactor", it.job_factor);
  if (it.preempt_mode)
    fields.put("PreemptMode", word_among(*it.preempt_mode, "OFF CANCEL REQUEUE SUSPEND"));
  fields.add("GraceTime", it.grace_seconds);
  fields.add("QOS", it.qos);
  fields.add("AllowGroups", it.allowed_groups);
  fields.add("AllowAccounts", it.allowed_accounts);
  fields.add("DenyAccounts", it.denied_accounts);
  fields.add("AllowQOS", it.allowed_qos);
  fields.add("DenyQOS", it.denied_qos);
  fields.add("AllocNodes", fold_hostlist(it.submit_hosts));
  std::vector<std::string> weights;
  for (const auto& [name, weight] : it.billing_weights)
    weights.push_back(format("{}={}", name, weight));
  fields.add("TRESBillingWeights", weights);
  return fields;
}

TrailFields trail_fields_of(const Reservation& it) {
  TrailFields fields;
  fields.add_time("StartTime", it.start_time);
  fields.add_time("EndTime", it.end_time);
  fields.add("Nodes", fold_hostlist(it.nodes));
  fields.add("NodeCnt", it.node_count);
  fields.add("CoreCnt", it.core_count);
  fields.add("PartitionName", it.partition);
  fields.add("Features", it.features);
  fields.add("Licenses", it.licenses);
  fields.add("Users", it.users);
  fields.add("Accounts", it.accounts);
  fields.add("Groups", it.groups);
  const std::pair<bool, std::string> all_flags[] = {
      {it.recurrence != Recurrence::kOnce,
       word_among(it.recurrence, "ONCE HOURLY DAILY WEEKDAY WEEKEND WEEKLY")},
      {it.maintenance, "MAINT"},
      {it.overlaps, "OVERLAP"},
      {it.ignores_jobs, "IGNORE_JOBS"},
      {it.flexible, "FLEX"},
      {it.magnetic, "MAGNETIC"},
      {it.replaces_busy, "REPLACE"},
      {it.replaces_down, "REPLACE_DOWN"},
      {it.is_static, "STATIC"},
      {it.has_whole_partition, "PART_NODES"},
      {it.allows_any_node, "ANY_NODES"},
      {it.floats, "TIME_FLOAT"},
      {it.purge_minutes != 0, format("PURGE_COMP={}", it.purge_minutes)},
      {it.frees_jobs, "NO_HOLD_JOBS_AFTER_END"},
      {it.users_may_delete, "USER_DELETE"},
      {it.forces_start, "FORCE_START"}};
  std::vector<std::string> flags;
  for (const auto& [is_set, name] : all_flags) {
    if (is_set) flags.push_back(name);
  }
  fields.add("Flags", flags);
  fields.add("Comment", it.comment);
  return fields;
}

}  // namespace bulkhead::control::inline controller
