#include <algorithm>

#include "api/views/tres_text.h"
#include "base/hostlist.h"
#include "base/units.h"
#include "front/cli/listing/fields.h"
#include "model/file_pattern.h"
#include "model/gpu_request.h"
#include "model/het_job.h"

namespace bulkhead::front::inline cli {
namespace {

std::string asked_licenses(const Resources& request) {
  if (request.license_choices.empty()) return api::licenses_text(request.licenses);
  std::string text = api::licenses_text(request.license_choices);
  std::ranges::replace(text, ',', '|');
  return text;
}

// All that it would take, until it has started in one.
const std::string& listed_qos(const Job& job) {
  return job.run || job.spec->qos_choices.empty() ? job.spec->qos : job.spec->qos_choices;
}

api::Cell of_het_job(const api::JobRow& row, const api::Cell& cell) {
  return is_het(row.job()) ? cell : api::Cell("N/A");
}

// Unlike sacct, these commands show the signal that ended a cancelled job's script.
std::string script_exit_code(const api::JobRow& row) {
  const std::vector<Step>& steps = row.view->steps;
  const bool has_script = !steps.empty() && steps.front().id == kBatchStep && steps.front().outcome;
  if (row.job().state != JobState::kCancelled || !has_script) return row.exit_code();
  return api::JobRow{row.context, row.view, &steps.front()}.exit_code();
}

api::Cell array_tasks(const api::JobRow& row) {
  const Job& job = row.job();
  if (!job.array || job.array->tasks.empty()) return "N/A";
  return {row.array_tasks(), job.array->tasks.front()};
}

api::Cell nodes_or_reason(const api::JobRow& row) {
  const JobState state = row.job().state;
  const bool explains = state == JobState::kPending || state == JobState::kFailed ||
                        state == JobState::kTimeout || state == JobState::kOutOfMemory ||
                        state == JobState::kDeadline;
  return explains ? format("({})", row.reason()) : row.nodes();
}

api::Cell batch_host(const api::JobRow& row) {
  if (row.shares() == nullptr || row.shares()->empty()) return "n/a";
  return batch_share_of(row.job()).node;
}

api::Cell time_left(const api::JobRow& row) {
  if (row.time_limit() == kNoTimeLimit) return api::short_limit_cell(kNoTimeLimit);
  return api::short_duration_cell(
      std::max<int64_t>(0, int64_t{row.time_limit()} * 60 - row.elapsed()));
}

api::Cell pending_seconds(const api::JobRow& row) {
  const Job& job = row.job();
  const UnixTime until = job.state == JobState::kPending ? row.context->now : row.expected_start();
  return std::max<int64_t>(0, until - job.submit_time);
}

api::Cell least_memory(const api::JobRow& row) {
  const Resources& request = row.request();
  const uint64_t other = request.memory_per_gpu_mb != 0 ? request.memory_per_gpu_mb
                                                        : request.memory_per_node_mb.value_or(0);
  return api::size_cell(request.memory_per_cpu_mb.value_or(other), 'M', row.context->sizes);
}

api::Cell layout(const api::JobRow& row) {
  const Resources& request = row.request();
  return format("{}:{}:{}", api::count_or(request.sockets_per_node, "*").text,
                api::count_or(request.cores_per_socket, "*").text,
                api::count_or(request.threads_per_core, "*").text);
}

api::Cell sharing(const api::JobRow& row) {
  const Resources& request = row.request();
  if (request.exclusive) return "NO";
  if (request.exclusive_to_user) return "USER";
  return request.oversubscribe ? "YES" : "OK";
}

api::Cell tres(const api::JobRow& row) {
  return api::tres_text(row.job().run ? allocated_tres(row) : requested_tres(row),
                        api::TresOrder::kQueue, row.context->sizes);
}

api::Cell spared_by_job(const api::JobRow& row) {
  const Resources& request = row.request();
  if (request.spared_cores) return *request.spared_cores;
  return request.spared_threads != 0 ? format("{} Threads", request.spared_threads) : "N/A";
}

template <std::vector<Counted> (*part)(const Resources&)>
api::Cell asked_gres(const api::JobRow& row) {
  return api::text_or(api::gres_text(part(row.request())), "N/A");
}

api::Cell stream_path(const api::JobRow& row, std::string BatchPaths::*stream) {
  if (row.spec().kind != JobKind::kBatch) return "N/A";
  return batch_paths(row.job()).*stream;
}

// Those with a letter come in the order of "%all".
constexpr Field<api::JobRow> kJobFields[] = {
    {'a', "Account", "ACCOUNT", BH_CELL(api::text_or(r.spec().account))},
    {'b', "tres-per-node", "TRES_PER_NODE", asked_gres<gres_per_node>},
    {'c', "MinCpus", "MIN_CPUS", BH_CELL(r.least_cpus_per_node())},
    {'d', "MinTmpDisk", "MIN_TMP_DISK",
     BH_CELL(api::size_cell(r.request().tmp_disk_mb, 'M', r.context->sizes))},
    {'e', "EndTime", "END_TIME",
     BH_CELL(api::time_cell(r.expected_end(), r.job().run ? "NONE" : "N/A"))},
    {'f', "Feature", "FEATURES", BH_CELL(api::text_or(r.request().constraint))},
    {'g', "GroupName", "GROUP", BH_CELL(api::cached_group_name(r.spec().gid))},
    {'h', "OverSubscribe", "OVER_SUBSCRIBE", sharing},
    {'i', "JobArrayID", "JOBID", BH_CELL(r.id())},
    {'j', "Name", "NAME", BH_CELL(r.spec().name)},
    {'k', "Comment", "COMMENT", BH_CELL(api::text_or(r.spec().comment))},
    {'l', "TimeLimit", "TIME_LIMIT", BH_CELL(api::short_limit_cell(r.time_limit()))},
    {'m', "MinMemory", "MIN_MEMORY", least_memory},
    {'n', "ReqNodes", "REQ_NODES", BH_CELL(fold_hostlist(r.request().required_nodes))},
    {'o', "Command", "COMMAND", BH_CELL(api::text_or(r.command()))},
    {'p', "Priority", "PRIORITY", BH_CELL(api::priority_fraction(r.priority()))},
    {'q', "QOS", "QOS", BH_CELL(api::text_or(listed_qos(r.job())))},
    {'r', "Reason", "REASON", BH_CELL(r.reason())},
    {'t', "StateCompact", "ST", BH_CELL(state_code(listed_state_of(r.job())))},
    {'u', "UserName", "USER", BH_CELL(r.user())},
    {'v', "Reservation", "RESERVATION", BH_CELL(api::text_or(listed_reservation_of(r.job())))},
    {'w', "WCKey", "WCKEY", BH_CELL(api::text_or(r.spec().wckey))},
    {'x', "ExcNodes", "EXC_NODES", BH_CELL(fold_hostlist(r.request().excluded_nodes))},
    {'y', "Nice", "NICE", BH_CELL(r.spec().nice)},
    {'z', "SCT", "S:C:T", layout},
    {'A', "JobID", "JOBID", BH_CELL(r.job().id)},
    {'B', "BatchHost", "EXEC_HOST", batch_host},
    {'C', "NumCPUs", "CPUS", BH_CELL(r.cpu_count())},
    {'D', "NumNodes", "NODES", BH_CELL(r.node_count())},
    {'E', "Dependency", "DEPENDENCY", BH_CELL(api::text_or(r.dependencies()))},
    {'F', "ArrayJobID", "ARRAY_JOB_ID", BH_CELL(r.job().array ? r.job().array->id : r.job().id)},
    {'G', "GroupID", "GROUP", BH_CELL(r.spec().gid)},
    {'H', "Sockets", "SOCKETS_PER_NODE", BH_CELL(api::count_or(r.request().sockets_per_node, "*"))},
    {'I', "Cores", "CORES_PER_SOCKET", BH_CELL(api::count_or(r.request().cores_per_socket, "*"))},
    {'J', "Threads", "THREADS_PER_CORE", BH_CELL(api::count_or(r.request().threads_per_core, "*"))},
    {'K', "ArrayTaskID", "ARRAY_TASK_ID", array_tasks},
    {'L', "TimeLeft", "TIME_LEFT", time_left},
    {'M', "TimeUsed", "TIME", BH_CELL(api::short_duration_cell(r.elapsed()))},
    {'N', "NodeList", "NODELIST", BH_CELL(r.nodes())},
    {'O', "Contiguous", "CONTIGUOUS", BH_CELL(r.request().contiguous ? 1 : 0)},
    {'P', "Partition", "PARTITION", BH_CELL(partition_of(r.job()))},
    {'Q', "PriorityLong", "PRIORITY", BH_CELL(r.priority())},
    {'R', "ReasonList", "NODELIST(REASON)", nodes_or_reason},
    {'S', "StartTime", "START_TIME", BH_CELL(api::time_cell(r.expected_start(), "N/A"))},
    {'T', "State", "STATE", BH_CELL(state_name(listed_state_of(r.job())))},
    {'U', "UserID", "UID", BH_CELL(r.spec().uid)},
    {'V', "SubmitTime", "SUBMIT_TIME", BH_CELL(api::time_cell(r.job().submit_time, "N/A"))},
    {'W', "Licenses", "LICENSES", BH_CELL(api::text_or(asked_licenses(r.request())))},
    {'X', "CoreSpec", "CORE_SPEC", spared_by_job},
    {'Y', "SchedNodes", "SCHEDNODES", BH_CELL(api::text_or(r.planned_nodes()))},
    {'Z', "WorkDir", "WORK_DIR", BH_CELL(r.spec().work_dir)},
    {0, "AccrueTime", "ACCRUE_TIME", BH_CELL(api::time_cell(r.eligible_time(), "N/A"))},
    {0, "admin_comment", "ADMIN_COMMENT", BH_CELL(api::text_or(r.spec().admin_comment))},
    {0, "AllocNodes", "ALLOC_NODES", BH_CELL(r.spec().submit_host)},
    {0, "BatchFlag", "BATCH_FLAG", BH_CELL(r.spec().kind == JobKind::kBatch ? 1 : 0)},
    {0, "Cluster", "CLUSTER", BH_CELL(r.context->cluster)},
    {0, "cpus-per-task", "CPUS_PER_TASK", BH_CELL(std::max(1U, r.request().cpus_per_task))},
    {0, "CPUsPerTask", "CPUS_PER_TASK", BH_CELL(std::max(1U, r.request().cpus_per_task))},
    {0, "Deadline", "DEADLINE", BH_CELL(api::time_cell(r.spec().deadline, "N/A"))},
    {0, "DerivedEC", "DERIVED_EC", BH_CELL(r.derived_exit_code())},
    {0, "EligibleTime", "ELIGIBLE_TIME", BH_CELL(api::time_cell(r.eligible_time(), "N/A"))},
    {0, "exit_code", "EXIT_CODE", BH_CELL(script_exit_code(r))},
    {0, "Gres", "TRES_PER_NODE", asked_gres<gres_per_node>},
    {0, "LastSchedEval", "LAST_SCHED_EVAL",
     BH_CELL(api::time_cell(r.job().run ? r.start_time() : r.job().submit_time, "N/A"))},
    {0, "MaxCPUs", "MAX_CPUS", BH_CELL(r.cpu_count())},
    {0, "MaxNodes", "MAX_NODES", BH_CELL(std::max(r.node_count(), r.request().max_nodes))},
    {0, "MinTime", "TIME_MIN",
     BH_CELL(r.spec().least_minutes != 0 ? api::short_limit_cell(r.spec().least_minutes) : "N/A")},
    {0, "NTPerCore", "NTASKS_PER_CORE", BH_CELL(api::count_or(r.request().tasks_per_core, "N/A"))},
    {0, "NTPerNode", "NTASKS_PER_NODE", BH_CELL(r.request().tasks_per_node)},
    {0, "NTPerSocket", "NTASKS_PER_SOCKET",
     BH_CELL(api::count_or(r.request().tasks_per_socket, "N/A"))},
    {0, "NumTasks", "TASKS", BH_CELL(r.task_count())},
    {0, "PendingTime", "PENDING_TIME", pending_seconds},
    {0, "PreemptTime", "PREEMPT_TIME",
     BH_CELL(api::time_cell(r.job().run ? r.job().run->preempt_time : 0, "N/A"))},
    {0, "Prefer", "PREFER", BH_CELL(api::text_or(r.request().preference))},
    {0, "Requeue", "REQUEUE", BH_CELL(r.spec().requeue.value_or(false) ? 1 : 0)},
    {0, "RestartCnt", "RESTART_COUNT", BH_CELL(r.job().attempt)},
    {0, "StdErr", "STDERR", BH_CELL(stream_path(r, &BatchPaths::error))},
    {0, "StdIn", "STDIN", BH_CELL(stream_path(r, &BatchPaths::input))},
    {0, "StdOut", "STDOUT", BH_CELL(stream_path(r, &BatchPaths::output))},
    {0, "system_comment", "SYSTEM_COMMENT", BH_CELL(api::text_or(r.explanation()))},
    {0, "tres", "TRES_ALLOC", tres},
    {0, "tres-alloc", "TRES_ALLOC", tres},

    {0, "AllocSID", "ALLOC_SID", BH_ALWAYS("N/A", kNotRecorded)},
    {0, "BoardsPerNode", "BOARDS_PER_NODE", BH_ALWAYS(0, kNoSuchFeature)},
    {0, "BurstBuffer", "BURST_BUFFER", BH_ALWAYS("(null)", kNoSuchFeature)},
    {0, "BurstBufferState", "BURST_BUFFER_STATE", BH_ALWAYS("(null)", kNoSuchFeature)},
    {0, "ClusterFeature", "CLUSTER_FEATURES", BH_ALWAYS("(null)", kNoSuchFeature)},
    {0, "Container", "CONTAINER", BH_ALWAYS("(null)", kNoSuchFeature)},
    {0, "ContainerID", "CONTAINER_ID", BH_ALWAYS("(null)", kNoSuchFeature)},
    {0, "cpus-per-tres", "CPUS_PER_TRES",
     BH_CELL(api::text_or(api::cpus_per_tres_text(r.request()), "N/A"))},
    {0, "CronJob", "CRON_JOB", BH_ALWAYS("No", kNoSuchFeature)},
    {0, "DelayBoot", "DELAY_BOOT", BH_ALWAYS("0:00", kNoSuchFeature)},
    {0, "HetJobID", "HET_JOB_ID", BH_CELL(of_het_job(r, int64_t{leader_of(r.job())}))},
    {0, "HetJobIDSet", "HET_JOB_ID_SET", BH_CELL(of_het_job(r, het_id_set(r.job())))},
    {0, "HetJobOffset", "HET_JOB_OFFSET", BH_CELL(of_het_job(r, int64_t{het_offset(r.job())}))},
    {0, "MCSLabel", "MCSLABEL", BH_ALWAYS("(null)", kNoSuchFeature)},
    {0, "mem-per-tres", "MEM_PER_TRES",
     BH_CELL(api::text_or(api::memory_per_tres_text(r.request()), "N/A"))},
    {0, "Network", "NETWORK", BH_CELL(api::text_or(r.kept(Kept::kNetwork)))},
    {0, "NTPerBoard", "NTASKS_PER_BOARD", BH_ALWAYS(0, kNoSuchFeature)},
    {0, "Origin", "ORIGIN", BH_ALWAYS("NA", kNoSuchFeature)},
    {0, "OriginRaw", "ORIGIN_RAW", BH_ALWAYS("NA", kNoSuchFeature)},
    {0, "Profile", "PROFILE", BH_CELL(api::text_or(r.kept(Kept::kProfile), "NotSet"))},
    {0, "Reboot", "REBOOT", BH_ALWAYS(0, kNoSuchFeature)},
    {0, "ReqSwitch", "REQ_SWITCH", BH_CELL(api::text_or(r.kept(Kept::kSwitches), "0"))},
    {0, "ResizeTime", "RESIZE_TIME", BH_CELL(api::time_cell(r.resize_time(), "N/A"))},
    {0, "SiblingsActive", "ACTIVE_SIBLINGS", BH_ALWAYS("NA", kNoSuchFeature)},
    {0, "SiblingsActiveRaw", "ACTIVE_SIBLINGS_RAW", BH_ALWAYS("NA", kNoSuchFeature)},
    {0, "SiblingsViable", "VIABLE_SIBLINGS", BH_ALWAYS("NA", kNoSuchFeature)},
    {0, "SiblingsViableRaw", "VIABLE_SIBLINGS_RAW", BH_ALWAYS("NA", kNoSuchFeature)},
    {0, "SPerBoard", "SOCKETS_PER_BOARD", BH_ALWAYS(0, kNoSuchFeature)},
    {0, "tres-bind", "TRES_BIND", BH_CELL(api::text_or(r.spec().launch.tres_binding, "N/A"))},
    {0, "tres-freq", "TRES_FREQ", BH_CELL(api::text_or(r.kept(Kept::kGpuFrequency), "N/A"))},
    {0, "tres-per-job", "TRES_PER_JOB", asked_gres<gres_per_job>},
    {0, "tres-per-socket", "TRES_PER_SOCKET", asked_gres<gres_per_socket>},
    {0, "tres-per-task", "TRES_PER_TASK",
     BH_CELL(api::text_or(api::asked_per_task_text(r.request()), "N/A"))},
    {0, "Wait4Switch", "WAIT4SWITCH", BH_CELL(format_short_duration(r.switch_wait_seconds()))},
};

constexpr Field<api::JobRow> kStepFields[] = {
    {'b', "tres-per-node", "TRES_PER_NODE",
     BH_CELL(api::text_or(r.step->shares.empty() ? "" : api::gres_text(r.step->shares[0].gres)))},
    {'i', "StepID", "STEPID", BH_CELL(api::step_id(r))},
    {'j', "StepName", "NAME", BH_CELL(r.step->name)},
    {'l', "TimeLimit", "TIME_LIMIT", BH_CELL(api::short_limit_cell(r.time_limit()))},
    {'u', "UserName", "USER", BH_CELL(r.user())},
    {'A', "NumTasks", "TASKS", BH_CELL(r.task_count())},
    {'M', "TimeUsed", "TIME", BH_CELL(api::short_duration_cell(r.elapsed()))},
    {'N', "Nodes", "NODELIST", BH_CELL(r.nodes())},
    {'P', "Partition", "PARTITION", BH_CELL(partition_of(r.job()))},
    {'S', "StartTime", "START_TIME", BH_CELL(api::time_cell(r.start_time(), "N/A"))},
    {'U', "UserID", "UID", BH_CELL(r.spec().uid)},
    {0, "JobID", "JOBID", BH_CELL(r.job().id)},
    {0, "NumCPUs", "NUM_CPUS", BH_CELL(r.cpu_count())},
    {0, "ArrayJobID", "ARRAY_JOB_ID", BH_CELL(r.job().array ? r.job().array->id : 0)},
    {0, "ArrayTaskID", "ARRAY_TASK_ID", array_tasks},
    {0, "Cluster", "CLUSTER", BH_CELL(r.context->cluster)},
    {0, "Dist", "DISTRIBUTION", BH_CELL(r.distribution())},
    {0, "StepState", "STATE", BH_CELL(state_name(r.recorded_state()))},
    {0, "Container", "CONTAINER", BH_ALWAYS("(null)", kNoSuchFeature)},
    {0, "CPUFreq", "CPU_FREQ", BH_CELL(api::text_or(r.kept(Kept::kMostCpuFrequency), "N/A"))},
    {0, "Network", "NETWORK", BH_CELL(api::text_or(r.kept(Kept::kNetwork)))},
    {0, "ResvPorts", "RESERVED_PORTS", BH_ALWAYS("(null)", kNoSuchFeature)},
    {0, "tres-per-step", "TRES_PER_STEP", BH_CELL(api::text_or(r.kept(Kept::kTresPerStep)))},
};

}  // namespace

Fields<api::JobRow> queue_fields() { return kJobFields; }
Fields<api::JobRow> queue_step_fields() { return kStepFields; }

}  // namespace bulkhead::front::inline cli
