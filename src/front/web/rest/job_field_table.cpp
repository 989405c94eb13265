#include "front/web/rest/job_field_table.h"

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "model/resources.h"

namespace bulkhead::front::inline web {
namespace {

std::string replaced(std::string text, char old, char by) {
  std::ranges::replace(text, old, by);
  return text;
}

Result<std::string> as_is(const std::string& value) { return value; }
Result<std::string> as_yes_or_no(const std::string& value) { return value == "1" ? "yes" : "no"; }

Result<std::string> as_moment(const std::string& value) {
  if (value == "0") return "";
  return parse_number<uint64_t>(value) ? "uts" + value : value;
}

// sbatch would read a file of that name, here with the web server's rights.
Result<std::string> as_hosts(const std::string& value) {
  if (value.find('/') != value.npos) return fail("expected the names of nodes, not of a file");
  return value;
}

Result<std::string> as_range(const std::string& value) { return replaced(value, ',', '-'); }
Result<std::string> as_gres(const std::string& value) { return replaced(value, '=', ':'); }

// "gres/gpu:a100:2" is "a100:2".
Result<std::string> as_gpus(const std::string& value) {
  const auto list = parse_gres_list(*as_gres(value));
  if (!list) return fail("expected gres/gpu[:TYPE]:COUNT");
  std::vector<std::string> counts;
  for (const Counted& item : *list) {
    if (item.name != "gpu") return fail("only GPUs can be counted in this way");
    counts.push_back(format("{}{}{}", item.type, item.type.empty() ? "" : ":", item.count));
  }
  return join(counts, ",");
}

Result<std::string> as_mail_events(const std::string& value) {
  std::vector<std::string> events;
  for (const std::string_view event : split(value, ',')) {
    if (event == "TIME=100%") {
      events.emplace_back("TIME_LIMIT");
    } else if (event.starts_with("TIME=") && event.ends_with('%')) {
      events.push_back(format("TIME_LIMIT_{}", event.substr(5, event.size() - 6)));
    } else {
      events.emplace_back(event == "INVALID_DEPENDENCY" ? "INVALID_DEPEND" : event);
    }
  }
  return join(events, ",");
}

using enum JobFieldType;

constexpr JobField described(std::string_view names, JobFieldType type, std::string_view help,
                             std::string_view key = "") {
  return {names, type, "", key, nullptr, help};
}

constexpr JobField kJobFields[] = {
    described("script", kText, "the batch script; its #SBATCH lines are not read"),
    described("environment", kPairs, "all of the job's variables"),
    described("argv", kList, "the script's name, then its arguments"),
    described("rlimits", kPairs, "soft limits, by names such as nofile and stack"),
    described("user_id", kText, "must be the token's user"),
    described("group_id", kText, "must be that user's group"),
    described("flags", kList, "KILL_INVALID_DEPENDENCY, its NO_ form, or SPREAD_JOB"),
    described("shared", kList, "none, user or oversubscribe"),
    described("minimum_nodes", kNumber, "least number of nodes"),
    described("maximum_nodes", kNumber, "greatest number of nodes"),
    described("minimum_cpus", kNumber, "least number of CPUs in all", "NumCPUs"),
    described("distribution_plane_size", kNumber, "tasks in each plane"),
    described("kill_warning_signal", kText, "sent before the time limit"),
    described("kill_warning_delay", kNumber, "how many seconds before it"),
    described("kill_warning_flags", kList, "BATCH_JOB sends it to the script"),
    described("admin_comment", kText, "an operator's remark; only in an update", "AdminComment"),
    {"end_time", kNumber, "", "EndTime", as_moment, "sets the time limit; only in an update"},

    {"name", kText, "job-name", "JobName"},
    {"comment", kText, "comment", "Comment"},
    {"partition", kText, "partition", "Partition"},
    {"account", kText, "account", "Account"},
    {"qos", kText, "qos", "QOS"},
    {"reservation", kText, "reservation", "ReservationName"},
    {"wckey", kText, "wckey", "WCKey"},
    {"clusters", kText, "clusters"},
    {"mail_type", kList, "mail-type", "MailType", as_mail_events},
    {"mail_user", kText, "mail-user", "MailUser"},

    {"nodes", kList, "nodes", "NumNodes", as_range},
    {"tasks", kNumber, "ntasks", "NumTasks"},
    {"tasks_per_node", kNumber, "ntasks-per-node", "TasksPerNode"},
    {"tasks_per_core", kNumber, "ntasks-per-core"},
    {"tasks_per_socket", kNumber, "ntasks-per-socket"},
    {"ntasks_per_tres", kNumber, "ntasks-per-gpu"},
    {"cpus_per_task", kNumber, "cpus-per-task", "CPUsPerTask"},
    {"minimum_cpus_per_node", kNumber, "mincpus", "MinCPUsNode"},
    {"threads_per_core", kNumber, "threads-per-core", "ReqThreads"},
    {"cores_per_socket", kNumber, "cores-per-socket", "ReqCores"},
    {"sockets_per_node", kNumber, "sockets-per-node", "ReqSockets"},
    {"cpu_binding_hint", kText, "hint"},
    {"temporary_disk_per_node", kNumber, "tmp", "MinTmpDiskNode"},
    {"memory_per_node", kNumber, "mem", "MinMemoryNode"},
    {"memory_per_cpu", kNumber, "mem-per-cpu", "MinMemoryCPU"},
    {"memory_per_gpu", kNumber, "mem-per-gpu"},
    {"licenses", kText, "licenses", "Licenses"},
    {"tres_per_node", kText, "gres", "Gres", as_gres},
    {"gpus", kText, "gpus"},
    {"gpus_per_node", kText, "gpus-per-node"},
    {"gpus_per_task", kText, "gpus-per-task"},
    {"gpus_per_socket", kText, "gpus-per-socket"},
    {"cpus_per_gpu", kNumber, "cpus-per-gpu"},
    {"gpu_binding", kText, "gpu-bind"},
    {"tres_per_job", kText, "gpus", "", as_gpus},
    {"tres_per_socket", kText, "gpus-per-socket", "", as_gpus},
    {"tres_per_task", kText, "tres-per-task"},
    {"cpus_per_tres", kText, "cpus-per-gpu", "", as_gpus},
    {"memory_per_tres", kText, "mem-per-gpu", "", as_gpus},

    {"constraints", kText, "constraint", "Features"},
    {"prefer", kText, "prefer", "Prefer"},
    {"required_nodes", kList, "nodelist", "ReqNodeList", as_hosts},
    {"excluded_nodes exclude_nodes", kList, "exclude", "ExcNodeList", as_hosts},
    {"exclusive", kList, "exclusive"},
    {"oversubscribe", kFlag, "oversubscribe", "OverSubscribe"},
    {"overcommit", kFlag, "overcommit"},
    {"contiguous", kFlag, "contiguous", "Contiguous"},
    {"spread_job", kFlag, "spread-job"},
    {"distribution", kText, "distribution"},

    {"time_limit", kNumber, "time", "TimeLimit"},
    {"time_minimum", kNumber, "time-min", "TimeMin"},
    {"begin_time", kNumber, "begin", "StartTime", as_moment},
    {"deadline", kNumber, "deadline", "Deadline", as_moment},
    {"dependency", kText, "dependency", "Dependency"},
    {"kill_on_invalid_dependency", kFlag, "kill-on-invalid-dep", "", as_yes_or_no},
    {"array", kText, "array"},
    {"hold", kFlag, "hold"},
    {"nice", kNumber, "nice", "Nice"},
    {"priority", kNumber, "priority", "Priority"},
    {"requeue", kFlag, "requeue", "Requeue"},
    {"no_requeue", kFlag, "no-requeue"},
    {"signal", kText, "signal"},
    {"wait_all_nodes", kFlag, "wait-all-nodes", "", as_is},

    {"current_working_directory cwd", kText, "chdir", "WorkDir"},
    {"standard_input standard_in", kText, "input", "StdIn"},
    {"standard_output standard_out", kText, "output", "StdOut"},
    {"standard_error", kText, "error", "StdErr"},
    {"open_mode", kList, "open-mode"},
    {"get_user_environment", kFlag, "get-user-env"},
    {"host_ipc", kFlag, "host-ipc"},
    {"guard_signal", kText, "guard-signal"},
    {"retry_mem", kText, "retry-mem"},

    // sbatch's table says whether these are refused or have no effect.
    {"account_gather_frequency", kText, "acctg-freq"},
    {"batch_features", kText, "batch"},
    {"burst_buffer", kText, "bb"},
    {"cluster_constraint cluster_constraints", kText, "cluster-constraint"},
    {"container", kText, "container"},
    {"container_id", kText, "container-id"},
    {"core_specification", kNumber, "core-spec"},
    {"thread_specification", kNumber, "thread-spec"},
    {"cpu_frequency", kText, "cpu-freq"},
    {"gpu_frequency tres_freq", kText, "gpu-freq"},
    {"delay_boot", kNumber, "delay-boot"},
    {"extra", kText, "extra"},
    {"gres_flags", kText, "gres-flags"},
    {"mcs_label", kText, "mcs-label"},
    {"memory_binding", kText, "mem-bind"},
    {"network", kText, "network"},
    {"no_kill", kFlag, "no-kill"},
    {"oom_kill_step", kNumber, "oom-kill-step"},
    {"profile", kList, "profile"},
    {"reboot", kFlag, "reboot"},
    {"required_switches", kNumber, "switches"},
    {"segment_size", kNumber, "segment"},
    {"tres_bind", kText, "tres-bind"},
    {"use_minimum_nodes", kFlag, "use-min-nodes"},
};

}  // namespace

std::span<const JobField> job_field_table() { return kJobFields; }

}  // namespace bulkhead::front::inline web
