#include <algorithm>

#include "base/files.h"
#include "base/rlimits.h"
#include "base/text.h"
#include "base/units.h"
#include "base/version.h"
#include "config/draft.h"
#include "config/values.h"
#include "model/index_set.h"

namespace bulkhead::inline config {
namespace {

std::string yes_or_no(bool value) { return value ? "yes" : "no"; }
std::string or_null(const std::string& text) { return text.empty() ? "(null)" : text; }
std::string seconds(uint32_t count) { return format("{} sec", count); }
std::string percent(double share) { return format("{:.1f}%", share); }

Setting memory_setting(std::string_view prefix, std::optional<uint64_t> per_cpu,
                       std::optional<uint64_t> per_node) {
  if (per_cpu) return {format("{}PerCPU", prefix), std::to_string(*per_cpu)};
  const uint64_t megabytes = per_node.value_or(0);
  return {format("{}PerNode", prefix), megabytes == 0 ? "UNLIMITED" : std::to_string(megabytes)};
}

// The names that are paired with true.
std::string flags(std::initializer_list<std::pair<bool, std::string>> all, const char* none) {
  std::vector<std::string> names;
  for (const auto& [is_set, name] : all) {
    if (is_set) names.push_back(name);
  }
  return names.empty() ? none : join(names, ",");
}

std::string select_parameters(const ClusterConfig& cluster) {
  const char* unit = cluster.whole_cores ? "CORE" : "CPU";
  return flags({{true, format("CR_{}{}", cluster.whole_sockets ? "SOCKET" : unit,
                              cluster.reserves_memory ? "_MEMORY" : "")},
                {cluster.one_task_per_core, "CR_ONE_TASK_PER_CORE"},
                {cluster.least_loaded_first, "CR_LLN"},
                {cluster.packs_nodes, "CR_PACK_NODES"}},
               "");
}

std::vector<Setting> priority_settings(const PriorityPolicy& policy) {
  if (!policy.multifactor) return {{"PriorityType", "priority/basic"}};
  std::vector<std::string> weights;
  for (const auto& [name, weight] : policy.tres_weights)
    weights.push_back(format("{}={}", name, weight));
  return {
      {"PriorityCalcPeriod", format_long_duration(policy.period_seconds)},
      {"PriorityDecayHalfLife", format_long_duration(policy.half_life_seconds)},
      {"PriorityFavorSmall", yes_or_no(policy.favours_small)},
      {"PriorityMaxAge", format_long_duration(policy.max_age_seconds)},
      {"PriorityType", "priority/multifactor"},
      {"PriorityUsageResetPeriod", std::string(word_for(policy.usage_reset))},
      {"PriorityWeightAge", std::to_string(policy.age_weight)},
      {"PriorityWeightAssoc", std::to_string(policy.association_weight)},
      {"PriorityWeightFairShare", std::to_string(policy.fair_share_weight)},
      {"PriorityWeightJobSize", std::to_string(policy.size_weight)},
      {"PriorityWeightPartition", std::to_string(policy.partition_weight)},
      {"PriorityWeightQOS", std::to_string(policy.qos_weight)},
      {"PriorityWeightTRES", or_null(join(weights, ","))},
  };
}

std::vector<Setting> scheduler_settings(const ClusterConfig& cluster) {
  const BackfillPolicy& backfill = cluster.backfill;
  const PreemptPolicy& preemption = cluster.preemption;
  return {
      {"BackfillDepth", std::to_string(backfill.depth)},
      {"BackfillPolicy", flags({{backfill.kind == BackfillKind::kByLimit, "limits"},
                                {backfill.predicts(), "predictive"}},
                               "(null)")},
      {"PreemptExemptTime", format_long_duration(preemption.exempt_seconds)},
      {"PreemptMode", flags({{preemption.mode == PreemptMode::kCancel, "CANCEL"},
                             {preemption.mode == PreemptMode::kRequeue, "REQUEUE"},
                             {preemption.mode == PreemptMode::kSuspend, "GANG,SUSPEND"}},
                            "OFF")},
      {"PreemptType", flags({{preemption.by == PreemptBy::kPartition, "preempt/partition_prio"},
                             {preemption.by == PreemptBy::kQos, "preempt/qos"}},
                            "(null)")},
      {"SchedulerType", backfill.kind == BackfillKind::kNone ? "sched/builtin" : "sched/backfill"},
  };
}

std::vector<Setting> site_settings(const ClusterConfig& cluster) {
  const Enforcement& enforced = cluster.enforcement;
  const PrivateData& hidden = cluster.private_data;
  const SiteScripts& scripts = cluster.scripts;
  const Upkeep& upkeep = cluster.upkeep;
  const auto limit = [](uint32_t count) { return count == 0 ? "UNLIMITED" : seconds(count); };
  return {
      {"AccountingStorageEnforce", flags({{enforced.associations, "associations"},
                                          {enforced.limits, "limits"},
                                          {enforced.qos, "qos"},
                                          {enforced.safe, "safe"}},
                                         "none")},
      {"AuthAltParameters",
       flags({{!upkeep.users_make_tokens, "disable_token_creation"},
              {!upkeep.token_key_file.empty(), "jwt_key=" + upkeep.token_key_file},
              {upkeep.longest_token_seconds > 0,
               format("max_token_lifespan={}", upkeep.longest_token_seconds)}},
             "(null)")},
      {"AuthAltTypes", "auth/jwt"},
      {"EpilogTimeout", limit(scripts.epilog_seconds)},
      {"JobSubmitPlugins", upkeep.submit_script.empty() ? "(null)" : "lua"},
      {"MailDomain", or_null(upkeep.mail_domain)},
      {"MailProg", or_null(upkeep.mail_program)},
      {"PrivateData", flags({{hidden.accounts, "accounts"},
                             {hidden.events, "events"},
                             {hidden.jobs, "jobs"},
                             {hidden.nodes, "nodes"},
                             {hidden.partitions, "partitions"},
                             {hidden.reservations, "reservations"},
                             {hidden.usage, "usage"},
                             {hidden.users, "users"}},
                            "none")},
      {"PrologTimeout", limit(scripts.prolog_seconds)},
      {"PurgeJobAfter", upkeep.purge_after_seconds == 0
                            ? "NONE"
                            : format("{} hours", upkeep.purge_after_seconds / 3600)},
      {"SlurmctldDebug", std::string(kLogLevelNames[upkeep.log_level])},
      {"SrunEpilog", or_null(scripts.srun_epilog)},
      {"SrunProlog", or_null(scripts.srun_prolog)},
      {"TaskEpilog", or_null(scripts.task_epilog)},
      {"TaskProlog", or_null(scripts.task_prolog)},
  };
}

std::vector<Setting> cluster_settings(const ClusterConfig& cluster) {
  const MemoryPolicy& memory = cluster.memory;
  const char* partition_limits = cluster.enforces_partition_limits ? "ANY" : "NO";
  return {
      {"ClusterName", cluster.name},
      {"DependencyParameters", cluster.kill_invalid_dependents ? "kill_invalid_depend" : "(null)"},
      {"EnforcePartLimits", cluster.enforces_limits_of_every_partition ? "ALL" : partition_limits},
      {"FirstJobId", std::to_string(cluster.first_job_id)},
      {"GresTypes", or_null(join(cluster.gres_types, ","))},
      {"JobRequeue", cluster.requeue_by_default ? "1" : "0"},
      {"KillOnBadExit", cluster.kill_on_bad_exit ? "1" : "0"},
      {"Licenses", or_null(to_string(cluster.licenses))},
      {"MaxArraySize", std::to_string(cluster.max_array_size)},
      {"MaxJobCount", std::to_string(cluster.max_job_count)},
      memory_setting("MaxMem", memory.max_per_cpu_mb, memory.max_per_node_mb),
      {"MinJobAge", seconds(cluster.min_job_age_seconds)},
      {"MpiDefault", or_null(cluster.default_mpi)},
      {"RequeueExit", or_null(IndexSet::of(cluster.requeue_exit_codes).to_string())},
      {"RequeueExitHold", or_null(IndexSet::of(cluster.requeue_hold_exit_codes).to_string())},
  };
}

// PostgresConnection is left out, as it may hold a password.
std::vector<Setting> host_settings(const Membership& members, const NodeLife& life) {
  std::vector<Setting> settings{
      {"AuthType", members.uses_munge ? "auth/munge" : "auth/slurm"},
      {"HealthCheckInterval", seconds(life.health_interval_seconds)},
      {"HealthCheckProgram", or_null(life.health_program)},
      {"MessageTimeout", seconds(members.message_seconds)},
      {"ReturnToService", std::to_string(static_cast<int>(life.return_policy))},
      {"SlurmctldPort", std::to_string(members.controller_port)},
      {"SlurmctldTimeout", seconds(members.controller_seconds)},
      {"SlurmdPort", std::to_string(members.agent_port)},
      {"SlurmdTimeout", seconds(life.silence_seconds)},
      {"SlurmUser", members.slurm_user.empty() ? "root" : members.slurm_user},
  };
  for (size_t i = 0; i < members.controllers.size(); ++i) {
    const auto& [name, address] = members.controllers[i];
    settings.push_back(
        {format("SlurmctldHost[{}]", i), address == name ? name : format("{}({})", name, address)});
  }
  return settings;
}

// A key that may come several times has a line for each.
std::vector<Setting> script_settings(const ClusterConfig& cluster) {
  std::vector<Setting> settings;
  const auto add = [&](std::string_view key, const std::vector<std::string>& paths) {
    for (size_t i = 0; i < paths.size(); ++i)
      settings.push_back({format("{}[{}]", key, i), paths[i]});
  };
  add("Prolog", cluster.scripts.prologs);
  add("Epilog", cluster.scripts.epilogs);
  add("PrologSlurmctld", cluster.upkeep.controller_prologs);
  add("EpilogSlurmctld", cluster.upkeep.controller_epilogs);
  return settings;
}

// Those that the finished cluster no longer tells.
std::vector<Setting> draft_settings(const Draft& draft, const std::string& path) {
  std::vector<std::string> job_defaults;
  for (const std::string_view key : {"DefCpuPerGPU", "DefMemPerGPU"}) {
    const auto typed = draft.typed.find(to_lower(key));
    if (typed != draft.typed.end() && !typed->second.value.empty())
      job_defaults.push_back(format("{}={}", key, typed->second.value));
  }
  std::vector<std::string> tracked = {"cpu", "mem", "node", "billing"};
  for (const std::string_view name : split(draft.listed_tres, ',')) {
    if (!is_one_of(name, "cpu mem node billing")) tracked.emplace_back(name);
  }
  const MemoryPolicy& memory = draft.cluster.memory;
  Setting default_memory =
      memory_setting("DefMem", memory.default_per_cpu_mb, memory.default_per_node_mb);
  if (draft.forgoes_default_memory && !memory.default_per_cpu_mb) default_memory.value = "NONE";
  const auto fact = [](const char* key, std::string_view value) {
    return Setting{.key = key, .value = std::string(value), .is_implied = true};
  };
  return {
      {"AccountingStorageTRES", join(tracked, ",")},
      default_memory,
      {"JobDefaults", or_null(join(job_defaults, ","))},
      {"SelectType", draft.whole_nodes ? "select/linear" : "select/cons_tres"},
      {"SelectTypeParameters", select_parameters(draft.cluster), false, !draft.selects_memory},
      fact("HASH_VAL", "Match"),  // the commands have no file of their own that could differ
      fact("MaxNodeCount", std::to_string(draft.cluster.nodes.size())),
      fact("SLURM_CONF", resolve_path(current_directory().value_or(""), path)),
      fact("SLURM_VERSION", kSlurmVersion),
  };
}

std::vector<Setting> cgroup_settings(const ClusterConfig& cluster) {
  const ContainmentPolicy& policy = cluster.containment;
  std::vector<Setting> settings{
      {"AllowedRAMSpace", percent(policy.allowed_ram_percent)},
      {"AllowedSwapSpace", percent(policy.allowed_swap_percent)},
      {"ConstrainCores", yes_or_no(policy.constrain_cpus)},
      {"ConstrainDevices", yes_or_no(cluster.devices.constrain)},
      {"ConstrainRAMSpace", yes_or_no(policy.constrain_memory)},
      {"ConstrainSwapSpace", yes_or_no(policy.constrain_swap)},
      {"MaxRAMPercent", percent(policy.max_ram_percent)},
      {"MaxSwapPercent", percent(policy.max_swap_percent)},
      {"MinRAMSpace", format("{}MB", policy.min_ram_mb)},
  };
  for (Setting& setting : settings) setting.is_of_cgroups = true;
  return settings;
}

std::vector<Setting> containment_settings(const ContainmentPolicy& policy) {
  return {
      {"AllowHostIPC", yes_or_no(policy.allow_host_ipc)},
      {"Guard", std::string(word_for(policy.guard))},
      {"GuardSeconds", std::to_string(policy.guard_seconds)},
      {"KillWait", seconds(policy.kill_wait_seconds)},
      {"LostMemoryDrainPercent", percent(policy.lost_memory_drain_percent)},
      {"MemoryReserve", policy.reserve_mb ? format("{} MB", *policy.reserve_mb) : "(null)"},
      {"PrivateTmp", yes_or_no(policy.private_tmp)},
      {"ProcessesPerCPU", std::to_string(policy.processes_per_cpu)},
      {"PropagateResourceLimits", format_rlimits(rlimits_other_than(policy.unpropagated_limits))},
      {"UnkillableStepTimeout", seconds(policy.unkillable_seconds)},
      {"UserNamespaces", yes_or_no(policy.user_namespaces)},
      {"VSizeFactor", format("{} percent", policy.virtual_size_percent)},
  };
}

}  // namespace

std::vector<Setting> settings_in_force(const Draft& draft, const std::string& path) {
  const ClusterConfig& cluster = draft.cluster;
  std::vector<Setting> settings;
  for (const std::vector<Setting>& part :
       {cluster_settings(cluster), priority_settings(cluster.priority), scheduler_settings(cluster),
        site_settings(cluster), host_settings(cluster.membership, cluster.node_life),
        containment_settings(cluster.containment), cgroup_settings(cluster),
        script_settings(cluster), draft_settings(draft, path)}) {
    settings.insert(settings.end(), part.begin(), part.end());
  }
  add_plain_settings(settings, draft);
  std::ranges::sort(settings, {}, [](const Setting& setting) { return to_lower(setting.key); });
  return settings;
}

}  // namespace bulkhead::inline config
