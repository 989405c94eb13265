#include "control/server/lua_fields.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/hostlist.h"
#include "base/text.h"
#include "io/log.h"
#include "model/gpu_request.h"

namespace bulkhead::control::inline server {
namespace {

constexpr double kMostMegabytes = 1e12;
constexpr double kLatestTime = 1e11;

LuaValue or_nil(const std::string& text) { return text.empty() ? LuaValue() : text; }

const LuaValue& value_in(const LuaRecord& record, const std::string& name) {
  static const LuaValue nil;
  const auto found = record.find(name);
  return found != record.end() ? found->second : nil;
}

void bind_text(FieldBinder& binder, const char* name, std::string& field) {
  if (auto text = binder.text(name, field)) field = std::move(*text);
}

void bind_text(FieldBinder& binder, const char* name, std::optional<std::string>& field) {
  if (auto text = binder.text(name, field.value_or(""))) field = std::move(text);
}

// For a field in which 0 is "not given".
template <class Number>
void bind_count(FieldBinder& binder, const char* name, Number& field, double unset,
                double most = kInfinite) {
  const auto number =
      binder.number(name, field == 0 ? unset : static_cast<double>(field), unset, most);
  if (number) field = *number == unset ? 0 : static_cast<Number>(*number);
}

template <class Number>
void bind_optional(FieldBinder& binder, const char* name, std::optional<Number>& field,
                   double unset, double most = kInfinite) {
  const auto number = binder.number(name, field ? static_cast<double>(*field) : unset, unset, most);
  if (number) field = *number == unset ? std::nullopt : std::optional(static_cast<Number>(*number));
}

std::optional<int32_t> bind_nice(FieldBinder& binder, std::optional<int32_t> nice) {
  const auto number = binder.number("nice", nice ? kNiceOffset + *nice : kNoValue, kNoValue);
  if (!number) return nice;
  return *number == kNoValue ? std::nullopt
                             : std::optional(static_cast<int32_t>(*number - kNiceOffset));
}

void bind_hosts(FieldBinder& binder, const char* name, std::vector<std::string>& hosts) {
  const auto text = binder.text(name, fold_hostlist(hosts));
  if (!text) return;
  auto names = expand_hostlist(*text);
  if (!names) return binder.reject(name);
  hosts = std::move(*names);
}

void bind_counted(FieldBinder& binder, const char* name, std::vector<Counted>& list,
                  const char* prefix) {
  std::vector<std::string> items;
  for (const Counted& item : list) items.push_back(prefix + to_string(std::vector{item}));
  const auto text = binder.text(name, join(items, ","));
  if (!text) return;
  auto parsed = parse_gres_list(*text);
  if (!parsed) return binder.reject(name);
  list = std::move(*parsed);
}

// A script can change or remove the number, and the type goes with the entry for each node.
void bind_gpus(FieldBinder& binder, const char* name, std::vector<Counted> list, uint32_t& count) {
  bind_counted(binder, name, list, "gres/");
  if (list.size() > 1 || (!list.empty() && (list[0].name != "gpu" || list[0].count > INT32_MAX)))
    return binder.reject(name);
  count = list.empty() ? 0 : list[0].count;
}

// "gres/gpu:4"
template <class Number>
void bind_per_gpu(FieldBinder& binder, const char* name, Number& field) {
  std::vector<Counted> list;
  if (field != 0) list.push_back({"gpu", "", field});
  uint32_t count = 0;
  bind_gpus(binder, name, std::move(list), count);
  field = count;
}

void bind_gres(FieldBinder& binder, Resources& resources) {
  const Resources before = resources;
  std::vector<Counted> per_node = gres_per_node(before);
  bind_counted(binder, "gres", per_node, "gres/");
  bind_counted(binder, "tres_per_node", per_node, "gres/");
  bind_gpus(binder, "tres_per_job", gres_per_job(before), resources.gpus);
  bind_gpus(binder, "tres_per_task", gres_per_task(before), resources.gpus_per_task);
  bind_gpus(binder, "tres_per_socket", gres_per_socket(before), resources.gpus_per_socket);
  bind_per_gpu(binder, "cpus_per_tres", resources.cpus_per_gpu);
  bind_per_gpu(binder, "mem_per_tres", resources.memory_per_gpu_mb);
  follow_gpu_counts(resources, before, std::move(per_node));
}

void bind_memory(FieldBinder& binder, Resources& resources) {
  std::optional<uint64_t>& per_node = resources.memory_per_node_mb;
  std::optional<uint64_t>& per_cpu = resources.memory_per_cpu_mb;
  const auto set = [&](std::optional<uint64_t>& field, std::optional<uint64_t>& twin,
                       double megabytes) {
    field.reset();
    if (megabytes == kNoValue64) return;
    field = static_cast<uint64_t>(megabytes);
    twin.reset();
  };
  // With the flag for "per CPU", a floating-point number has lost the amount. So it is in Slurm.
  const double either = per_cpu    ? kMemoryPerCpu
                        : per_node ? static_cast<double>(*per_node)
                                   : kNoValue64;
  if (const auto number = binder.number("pn_min_memory", either, kNoValue64, kMostMegabytes)) {
    per_cpu.reset();
    set(per_node, per_cpu, *number);
  }
  if (const auto number = binder.number("min_mem_per_node", per_node, kNoValue64, kMostMegabytes))
    set(per_node, per_cpu, *number);
  if (const auto number = binder.number("min_mem_per_cpu", per_cpu, kNoValue64, kMostMegabytes))
    set(per_cpu, per_node, *number);
}

void bind_resources(FieldBinder& binder, Resources& resources) {
  bind_count(binder, "min_nodes", resources.min_nodes, kNoValue);
  bind_count(binder, "max_nodes", resources.max_nodes, kNoValue);
  bind_count(binder, "num_tasks", resources.tasks, kNoValue);
  bind_count(binder, "cpus_per_task", resources.cpus_per_task, kNoValue16);
  bind_count(binder, "ntasks_per_node", resources.tasks_per_node, kNoValue16);
  bind_count(binder, "ntasks_per_core", resources.tasks_per_core, kNoValue16);
  bind_count(binder, "ntasks_per_socket", resources.tasks_per_socket, kNoValue16);
  bind_count(binder, "pn_min_cpus", resources.min_cpus_per_node, kNoValue16);
  bind_count(binder, "threads_per_core", resources.threads_per_core, kNoValue16);
  bind_count(binder, "cores_per_socket", resources.cores_per_socket, kNoValue16);
  bind_count(binder, "sockets_per_node", resources.sockets_per_node, kNoValue16);
  bind_count(binder, "pn_min_tmp_disk", resources.tmp_disk_mb, kNoValue);
  bind_count(binder, "contiguous", resources.contiguous, 0);
  bind_memory(binder, resources);
  bind_text(binder, "features", resources.constraint);
  bind_hosts(binder, "req_nodes", resources.required_nodes);
  bind_hosts(binder, "exc_nodes", resources.excluded_nodes);
  bind_gres(binder, resources);
  bind_counted(binder, "licenses", resources.licenses, "");
  const double sharing = resources.exclusive           ? 0
                         : resources.oversubscribe     ? 1
                         : resources.exclusive_to_user ? 2
                                                       : kNoValue16;
  if (const auto shared = binder.number("shared", sharing, kNoValue16, 2)) {
    resources.exclusive = *shared == 0;
    resources.oversubscribe = *shared == 1;
    resources.exclusive_to_user = *shared == 2;
  }
}

// Slurm has the last two events the other way round.
uint32_t swap_last_events(uint32_t events) {
  constexpr uint32_t kBoth = kMailInvalidDependency | kMailArrayTasks;
  return (events & kBoth) == 0 || (events & kBoth) == kBoth ? events : events ^ kBoth;
}

void bind_mail(FieldBinder& binder, Mail& mail) {
  bind_text(binder, "mail_user", mail.user);
  if (const auto events =
          binder.number("mail_type", swap_last_events(mail.events), 0, kNoValue16)) {
    mail.events = swap_last_events(static_cast<uint32_t>(*events));
  }
}

void bind_kept(FieldBinder& binder, const char* name, KeptOptions& kept, Kept what) {
  std::optional<uint32_t> number = parse_number<uint32_t>(value_of(kept, what));
  bind_optional(binder, name, number, kNoValue);
  keep_option(kept, what, number ? std::to_string(*number) : "");
}

void bind_streams(FieldBinder& binder, Streams& streams) {
  bind_text(binder, "std_in", streams.input);
  bind_text(binder, "std_out", streams.output);
  bind_text(binder, "std_err", streams.error);
}

// Those that a JobSpec and JobEdits have under the same names.
template <class Fields>
void bind_common(FieldBinder& binder, Fields& fields) {
  bind_text(binder, "name", fields.name);
  bind_text(binder, "partition", fields.partition);
  bind_text(binder, "account", fields.account);
  bind_text(binder, "qos", fields.qos);
  bind_text(binder, "wckey", fields.wckey);
  bind_text(binder, "comment", fields.comment);
  bind_text(binder, "admin_comment", fields.admin_comment);
  bind_text(binder, "reservation", fields.reservation);
  bind_text(binder, "work_dir", fields.work_dir);
  bind_optional(binder, "time_limit", fields.time_limit_minutes, kNoValue);
  bind_optional(binder, "requeue", fields.requeue, kNoValue16);
}

}  // namespace

const LuaValue* FieldBinder::change_of(const char* name, LuaValue now) {
  if (after_ == nullptr) {
    bound_.insert(name);
    before_[name] = std::move(now);
    return nullptr;
  }
  const LuaValue& value = value_in(*after_, name);
  return value != value_in(before_, name) ? &value : nullptr;
}

std::optional<std::string> FieldBinder::text(const char* name, const std::string& now) {
  const LuaValue* value = change_of(name, or_nil(now));
  if (value == nullptr) return std::nullopt;
  if (const auto* number = std::get_if<double>(value)) return format("{}", *number);
  const auto* text = std::get_if<std::string>(value);
  return text != nullptr ? *text : "";
}

std::optional<double> FieldBinder::number(const char* name, std::optional<double> now, double unset,
                                          double most) {
  const LuaValue* value = change_of(name, now ? LuaValue(*now) : LuaValue());
  if (value == nullptr) return std::nullopt;
  std::optional<double> number = unset;
  if (const auto* text = std::get_if<std::string>(value)) number = parse_number<double>(*text);
  if (const auto* given = std::get_if<double>(value)) number = *given;
  if (number && (*number == unset || (*number >= 0 && *number <= most))) return std::floor(*number);
  reject(name);
  return std::nullopt;
}

Result<> FieldBinder::finish() const {
  if (!rejected_.empty())
    return fail("job_desc.{} was given a value that it cannot have", rejected_);
  for (const auto& [name, value] : *after_) {
    if (bound_.contains(name) || value == value_in(before_, name)) continue;
    log(Severity::kWarning, "lua: job_desc.{} cannot be set", name);
  }
  return {};
}

void bind_fields(FieldBinder& binder, Submit& submit) {
  JobSpec& spec = submit.spec;
  bind_common(binder, spec);
  bind_resources(binder, spec.resources);
  bind_mail(binder, spec.mail);
  bind_streams(binder, spec.streams);
  bind_kept(binder, "req_switch", spec.launch.kept, Kept::kSwitches);
  bind_kept(binder, "wait4switch", spec.launch.kept, Kept::kSwitchWait);
  bind_text(binder, "script", submit.script);
  bind_text(binder, "array_inx", submit.array);
  bind_text(binder, "dependency", submit.dependency);
  bind_count(binder, "time_min", spec.least_minutes, kNoValue);
  bind_count(binder, "begin_time", spec.begin_time, 0, kLatestTime);
  bind_count(binder, "deadline", spec.deadline, 0, kLatestTime);
  spec.nice =
      bind_nice(binder, spec.nice != 0 ? std::optional(spec.nice) : std::nullopt).value_or(0);
  const double fixed = spec.fixed_priority != 0 ? spec.fixed_priority : kNoValue;
  if (const auto priority = binder.number("priority", submit.hold ? 0 : fixed, kNoValue)) {
    submit.hold = *priority == 0;
    spec.fixed_priority = *priority == kNoValue ? 0 : static_cast<uint32_t>(*priority);
  }
}

void bind_fields(FieldBinder& binder, JobEdits& edits) {
  bind_common(binder, edits);
  if (edits.resources) bind_resources(binder, *edits.resources);
  if (edits.mail) bind_mail(binder, *edits.mail);
  if (edits.streams) bind_streams(binder, *edits.streams);
  bind_text(binder, "dependency", edits.dependency);
  bind_optional(binder, "time_min", edits.least_minutes, kNoValue);
  bind_optional(binder, "begin_time", edits.begin_time, 0, kLatestTime);
  bind_optional(binder, "deadline", edits.deadline, 0, kLatestTime);
  bind_optional(binder, "priority", edits.priority, kNoValue);
  edits.nice = bind_nice(binder, edits.nice);
}

LuaRecord describe_partition(const Partition& partition) {
  using enum PartitionState;
  const bool takes_jobs = partition.state == kUp || partition.state == kDown;
  const bool starts_jobs = partition.state == kUp || partition.state == kDrain;
  const auto number = [](auto value) { return LuaValue(static_cast<double>(value)); };
  const auto given = [&](std::optional<uint64_t> value) {
    return value ? number(*value) : LuaValue();
  };
  return {
      {"name", partition.name},
      {"nodes", or_nil(fold_hostlist(partition.nodes))},
      {"total_nodes", number(partition.nodes.size())},
      {"flag_default", number(partition.is_default)},
      {"state_up", number((takes_jobs ? 1 : 0) | (starts_jobs ? 2 : 0))},
      {"max_time", number(partition.max_minutes)},
      {"default_time", partition.default_minutes ? number(*partition.default_minutes) : kNoValue},
      {"min_nodes", number(partition.min_nodes)},
      {"max_nodes", number(partition.max_nodes.value_or(UINT32_MAX))},
      {"max_cpus_per_node",
       number(partition.max_cpus_per_node != 0 ? partition.max_cpus_per_node : UINT32_MAX)},
      {"priority_tier", number(partition.priority_tier)},
      {"priority_job_factor", number(partition.job_factor)},
      {"def_mem_per_cpu", given(partition.memory.default_per_cpu_mb)},
      {"def_mem_per_node", given(partition.memory.default_per_node_mb)},
      {"max_mem_per_cpu", given(partition.memory.max_per_cpu_mb)},
      {"max_mem_per_node", given(partition.memory.max_per_node_mb)},
      {"qos", or_nil(partition.qos)},
      {"allow_accounts", or_nil(join(partition.allowed_accounts, ","))},
      {"allow_groups", or_nil(join(partition.allowed_groups, ","))},
      {"allow_qos", or_nil(join(partition.allowed_qos, ","))},
      {"deny_accounts", or_nil(join(partition.denied_accounts, ","))},
      {"deny_qos", or_nil(join(partition.denied_qos, ","))},
  };
}

}  // namespace bulkhead::control::inline server
