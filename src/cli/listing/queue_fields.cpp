#include "base/hostlist.h"
#include "cli/listing/job_row.h"
#include "model/file_pattern.h"

namespace bulkhead {
namespace {

Cell array_tasks(const JobRow& row) {
  const Job& job = row.job();
  if (!job.array || job.array->tasks.empty()) return "N/A";
  std::string text = job.array->tasks.to_string();
  if (job.array->throttle != 0 && !array_task(job)) text += format("%{}", job.array->throttle);
  return {std::move(text), job.array->tasks.front()};
}

Cell nodes_or_reason(const JobRow& row) {
  const JobState state = row.job().state;
  const bool explains = state == JobState::kPending || state == JobState::kFailed ||
                        state == JobState::kTimeout || state == JobState::kOutOfMemory;
  return explains ? format("({})", row.reason()) : row.nodes();
}

Cell batch_host(const JobRow& row) {
  if (row.shares() == nullptr || row.shares()->empty()) return "n/a";
  return row.shares()->front().node;
}

Cell time_left(const JobRow& row) {
  if (row.time_limit() == kNoTimeLimit) return short_limit_cell(kNoTimeLimit);
  return short_duration_cell(std::max<int64_t>(0, int64_t{row.time_limit()} * 60 - row.elapsed()));
}

Cell expected_end(const JobRow& row) {
  return time_cell(row.expected_end(), row.job().run ? "NONE" : "N/A");
}

Cell pending_seconds(const JobRow& row) {
  const Job& job = row.job();
  const UnixTime until = job.state == JobState::kPending ? row.context->now : row.expected_start();
  return std::max<int64_t>(0, until - job.submit_time);
}

Cell least_memory(const JobRow& row) {
  const Resources& request = row.request();
  return size_cell(request.memory_per_cpu_mb.value_or(request.memory_per_node_mb.value_or(0)), 'M',
                   row.context->sizes);
}

Cell least_cpus_per_node(const JobRow& row) {
  const Resources& request = row.request();
  return std::max(request.min_cpus_per_node,
                  std::max(1U, request.cpus_per_task) * std::max(1U, request.tasks_per_node));
}

Cell priority_fraction(const JobRow& row) {
  return {format("{:.14f}", row.view->priority / double{UINT32_MAX}), row.view->priority};
}

Cell command(const JobRow& row) {
  if (row.spec().command.empty()) return "(null)";
  std::string text = row.spec().command;
  for (const std::string& argument : row.spec().arguments) text.append(" ").append(argument);
  return text;
}

Cell dependencies(const JobRow& row) {
  return text_or(row.job().dependencies ? row.job().dependencies->to_string() : "");
}

// "gres/gpu:2,gres/widget:1"
Cell gres_per_node(const JobRow& row) {
  std::vector<std::string> items;
  for (const Counted& item : row.request().gres) {
    items.push_back("gres/" + to_string(std::vector{item}));
  }
  return text_or(join(items, ","), "N/A");
}

Cell licenses(const JobRow& row) {
  std::vector<std::string> items;
  for (const Counted& item : row.request().licenses) {
    items.push_back(item.count == 1 ? item.name : format("{}:{}", item.name, item.count));
  }
  return text_or(join(items, ","));
}

Cell tres(const JobRow& row) {
  return row.job().run ? allocated_tres(row, TresOrder::kQueue)
                       : requested_tres(row, TresOrder::kQueue);
}

Cell stream_path(const JobRow& row, std::string BatchPaths::*stream) {
  if (row.spec().kind != JobKind::kBatch) return "N/A";
  return batch_paths(row.job()).*stream;
}

// Those with a letter come in the order of "%all".
constexpr Field<JobRow> kJobFields[] = {
    {'a', "Account", "ACCOUNT", BH_CELL(text_or(r.spec().account))},
    {'b', "tres-per-node", "TRES_PER_NODE", gres_per_node},
    {'c', "MinCpus", "MIN_CPUS", least_cpus_per_node},
    {'d', "MinTmpDisk", "MIN_TMP_DISK", BH_CELL(0)},
    {'e', "EndTime", "END_TIME", expected_end},
    {'f', "Feature", "FEATURES", BH_CELL(text_or(r.request().constraint))},
    {'g', "GroupName", "GROUP", BH_CELL(cached_group_name(r.spec().gid))},
    {'h', "OverSubscribe", "OVER_SUBSCRIBE", BH_CELL(r.request().exclusive ? "NO" : "OK")},
    {'i', "JobArrayID", "JOBID", BH_CELL(r.id())},
    {'j', "Name", "NAME", BH_CELL(r.spec().name)},
    {'k', "Comment", "COMMENT", BH_CELL(text_or(r.spec().comment))},
    {'l', "TimeLimit", "TIME_LIMIT", BH_CELL(short_limit_cell(r.time_limit()))},
    {'m', "MinMemory", "MIN_MEMORY", least_memory},
    {'n', "ReqNodes", "REQ_NODES", BH_CELL(fold_hostlist(r.request().required_nodes))},
    {'o', "Command", "COMMAND", command},
    {'p', "Priority", "PRIORITY", priority_fraction},
    {'q', "QOS", "QOS", BH_CELL(text_or(r.spec().qos))},
    {'r', "Reason", "REASON", BH_CELL(r.reason())},
    {'t', "StateCompact", "ST", BH_CELL(state_code(r.job().state))},
    {'u', "UserName", "USER", BH_CELL(r.user())},
    {'v', "Reservation", "RESERVATION", BH_CELL("(null)")},
    {'w', "WCKey", "WCKEY", BH_CELL(text_or(r.spec().wckey))},
    {'x', "ExcNodes", "EXC_NODES", BH_CELL(fold_hostlist(r.request().excluded_nodes))},
    {'y', "Nice", "NICE", BH_CELL(r.spec().nice)},
    {'z', "SCT", "S:C:T", BH_CELL("*:*:*")},
    {'A', "JobID", "JOBID", BH_CELL(r.job().id)},
    {'B', "BatchHost", "EXEC_HOST", batch_host},
    {'C', "NumCPUs", "CPUS", BH_CELL(r.cpu_count())},
    {'D', "NumNodes", "NODES", BH_CELL(r.node_count())},
    {'E', "Dependency", "DEPENDENCY", dependencies},
    {'F', "ArrayJobID", "ARRAY_JOB_ID", BH_CELL(r.job().array ? r.job().array->id : r.job().id)},
    {'G', "GroupID", "GROUP", BH_CELL(r.spec().gid)},
    {'H', "Sockets", "SOCKETS_PER_NODE", BH_CELL("*")},
    {'I', "Cores", "CORES_PER_SOCKET", BH_CELL("*")},
    {'J', "Threads", "THREADS_PER_CORE", BH_CELL("*")},
    {'K', "ArrayTaskID", "ARRAY_TASK_ID", array_tasks},
    {'L', "TimeLeft", "TIME_LEFT", time_left},
    {'M', "TimeUsed", "TIME", BH_CELL(short_duration_cell(r.elapsed()))},
    {'N', "NodeList", "NODELIST", BH_CELL(r.nodes())},
    {'O', "Contiguous", "CONTIGUOUS", BH_CELL(0)},
    {'P', "Partition", "PARTITION", BH_CELL(partition_of(r.job()))},
    {'Q', "PriorityLong", "PRIORITY", BH_CELL(r.view->priority)},
    {'R', "ReasonList", "NODELIST(REASON)", nodes_or_reason},
    {'S', "StartTime", "START_TIME", BH_CELL(time_cell(r.expected_start(), "N/A"))},
    {'T', "State", "STATE", BH_CELL(state_name(r.job().state))},
    {'U', "UserID", "UID", BH_CELL(r.spec().uid)},
    {'V', "SubmitTime", "SUBMIT_TIME", BH_CELL(time_cell(r.job().submit_time, "N/A"))},
    {'W', "Licenses", "LICENSES", licenses},
    {'X', "CoreSpec", "CORE_SPEC", BH_CELL("N/A")},
    {'Y', "SchedNodes", "SCHEDNODES", BH_CELL("(null)")},
    {'Z', "WorkDir", "WORK_DIR", BH_CELL(r.spec().work_dir)},
    {0, "AllocNodes", "ALLOC_NODES", BH_CELL(r.spec().submit_host)},
    {0, "BatchFlag", "BATCH_FLAG", BH_CELL(r.spec().kind == JobKind::kBatch ? 1 : 0)},
    {0, "Cluster", "CLUSTER", BH_CELL(r.context->cluster)},
    {0, "cpus-per-task", "CPUS_PER_TASK", BH_CELL(std::max(1U, r.request().cpus_per_task))},
    {0, "Deadline", "DEADLINE", BH_CELL("N/A")},
    {0, "EligibleTime", "ELIGIBLE_TIME", BH_CELL(time_cell(r.job().eligible_time, "N/A"))},
    {0, "exit_code", "EXIT_CODE", BH_CELL(r.exit_code())},
    {0, "Gres", "TRES_PER_NODE", gres_per_node},
    {0, "MaxNodes", "MAX_NODES", BH_CELL(std::max(r.node_count(), r.request().max_nodes))},
    {0, "NTPerNode", "NTASKS_PER_NODE", BH_CELL(r.request().tasks_per_node)},
    {0, "NumTasks", "TASKS", BH_CELL(r.task_count())},
    {0, "PendingTime", "PENDING_TIME", pending_seconds},
    {0, "Requeue", "REQUEUE", BH_CELL(r.spec().requeue.value_or(false) ? 1 : 0)},
    {0, "RestartCnt", "RESTART_COUNT", BH_CELL(r.job().attempt)},
    {0, "StdErr", "STDERR", BH_CELL(stream_path(r, &BatchPaths::error))},
    {0, "StdIn", "STDIN", BH_CELL(stream_path(r, &BatchPaths::input))},
    {0, "StdOut", "STDOUT", BH_CELL(stream_path(r, &BatchPaths::output))},
    {0, "system_comment", "SYSTEM_COMMENT", BH_CELL(text_or(r.explanation()))},
    {0, "tres", "TRES_ALLOC", tres},
    {0, "tres-alloc", "TRES_ALLOC", tres},
};

constexpr Field<JobRow> kStepFields[] = {
    {'i', "StepID", "STEPID", BH_CELL(r.id())},
    {'j', "StepName", "NAME", BH_CELL(r.step->name)},
    {'l', "TimeLimit", "TIME_LIMIT", BH_CELL(short_limit_cell(r.time_limit()))},
    {'u', "UserName", "USER", BH_CELL(r.user())},
    {'A', "NumTasks", "TASKS", BH_CELL(r.task_count())},
    {'M', "TimeUsed", "TIME", BH_CELL(short_duration_cell(r.elapsed()))},
    {'N', "Nodes", "NODELIST", BH_CELL(r.nodes())},
    {'P', "Partition", "PARTITION", BH_CELL(partition_of(r.job()))},
    {'S', "StartTime", "START_TIME", BH_CELL(time_cell(r.start_time(), "N/A"))},
    {'U', "UserID", "UID", BH_CELL(r.spec().uid)},
    {0, "JobID", "JOBID", BH_CELL(r.job().id)},
    {0, "NumCPUs", "CPUS", BH_CELL(r.cpu_count())},
};

}  // namespace

Fields<JobRow> queue_fields() { return kJobFields; }
Fields<JobRow> queue_step_fields() { return kStepFields; }

}  // namespace bulkhead
