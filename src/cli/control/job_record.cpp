#include "cli/control/records.h"
#include "model/index_set.h"

namespace bulkhead {
namespace {

// "{Name}" is a field of kRecordFields, or else of squeue or sacct. A line's first character may
// limit it: "?" to a field that is not empty, "+" to --details, and "#" to batch jobs.
constexpr std::string_view kLines[] = {
    "JobId={JobID} {ArrayWords}JobName={Name}",
    "UserId={UserName}({UserID}) GroupId={GroupName}({GroupID}) MCS_label=N/A",
    "Priority={PriorityLong} Nice={Nice} Account={Account} QOS={QOS}{WCKeyWord}",
    "JobState={State} Reason={ReasonWord} Dependency={Dependency}",
    "Requeue={Requeue} Restarts={RestartCnt} BatchFlag={BatchFlag} Reboot=0 ExitCode={exit_code}",
    "+DerivedExitCode={DerivedExitCode}",
    "RunTime={RunTime} TimeLimit={LongLimit} TimeMin=N/A",
    "SubmitTime={SubmitTime} EligibleTime={Eligible}",
    "AccrueTime={Eligible}",
    "StartTime={Start} EndTime={End} Deadline=N/A",
    "SuspendTime=None SecsPreSuspend=0 LastSchedEval={Evaluated} Scheduler=Main",
    "Partition={Partition} AllocNode:Sid={AllocNodes}:0",
    "ReqNodeList={Required} ExcNodeList={Excluded}",
    "NodeList={NodeList}",
    "?BatchHost={StartedOn}",
    ("NumNodes={NumNodes} NumCPUs={NumCPUs} NumTasks={NumTasks} CPUs/Task={cpus-per-task} "
     "ReqB:S:C:T=0:0:*:*"),
    "ReqTRES={ReqTRES}",
    "AllocTRES={AllocTRES}",
    "Socks/Node=* NtasksPerN:B:S:C={NTPerNode}:0:*:* CoreSpec=*",
    "+{Placement}",
    "MinCPUsNode={MinCpus} MinMemory{MemoryBasis}={MinMemory} MinTmpDiskNode=0",
    "Features={Feature} DelayBoot=00:00:00",
    "OverSubscribe={OverSubscribe} Contiguous=0 Licenses={Licenses} Network=(null)",
    "Command={Command}",
    "WorkDir={WorkDir}",
    "?SystemComment={Explanation}",
    "?Comment={UserComment}",
    "#StdErr={StdErr}",
    "#StdIn={StdIn}",
    "#StdOut={StdOut}",
    "?TresPerNode={GresPerNode}",
    "?Cause={Cause}",
    "?MemoryLimit={MemoryLimit}",
    "?Guarantees={Guarantees}",
    "?Leftovers={Leftovers}",
};

Cell as_in_squeue(std::string_view name, const JobRow& row) {
  return find_field(queue_fields(), name)->get(row);
}

Cell array_words(const JobRow& row) {
  const Job& job = row.job();
  if (!job.array) return {};
  const std::string tasks = as_in_squeue("ArrayTaskID", row).text;
  std::string text = format("ArrayJobId={} ArrayTaskId={} ", job.array->id, tasks);
  if (job.array->throttle != 0) text += format("ArrayTaskThrottle={} ", job.array->throttle);
  return text;
}

Cell reason_word(const JobRow& row) {
  std::string text = row.explained_reason();
  std::replace(text.begin(), text.end(), ' ', '_');
  return text;
}

Cell placement(const JobRow& row) {
  if (row.shares() == nullptr) return {};
  std::vector<std::string> nodes;
  for (const NodeShare& share : *row.shares()) {
    nodes.push_back(format("Nodes={} CPU_IDs={} Mem={} GRES={}", share.node,
                           IndexSet::of(share.cpus).to_string(), share.memory_mb,
                           to_string(share.gres)));
  }
  return join(nodes, " ");
}

Cell evaluated(const JobRow& row) {
  return time_cell(row.job().run ? row.start_time() : row.job().submit_time, "Unknown");
}

// Those that scontrol writes differently from squeue.
constexpr Field<JobRow> kRecordFields[] = {
    {0, "AllocTRES", "", BH_CELL(text_or(allocated_tres(r, TresOrder::kQueue)))},
    {0, "ArrayWords", "", array_words},
    {0, "Eligible", "", BH_CELL(time_cell(r.job().eligible_time, "Unknown"))},
    {0, "End", "", BH_CELL(time_cell(r.expected_end(), "Unknown"))},
    {0, "Evaluated", "", evaluated},
    {0, "Excluded", "", BH_CELL(text_or(as_in_squeue("ExcNodes", r).text))},
    {0, "Explanation", "", BH_CELL(r.explanation())},
    {0, "GresPerNode", "", BH_CELL(r.request().gres.empty() ? Cell() : as_in_squeue("Gres", r))},
    {0, "LongLimit", "", BH_CELL(long_limit_cell(r.time_limit()))},
    {0, "MemoryBasis", "", BH_CELL(r.request().memory_per_cpu_mb ? "CPU" : "Node")},
    {0, "Placement", "", placement},
    {0, "ReasonWord", "", reason_word},
    {0, "ReqTRES", "", BH_CELL(requested_tres(r, TresOrder::kQueue))},
    {0, "Required", "", BH_CELL(text_or(as_in_squeue("ReqNodes", r).text))},
    {0, "RunTime", "", BH_CELL(long_duration_cell(r.elapsed()))},
    {0, "Start", "", BH_CELL(time_cell(r.expected_start(), "Unknown"))},
    {0, "StartedOn", "", BH_CELL(r.job().run ? as_in_squeue("BatchHost", r) : Cell())},
    {0, "UserComment", "", BH_CELL(r.spec().comment)},
    {0, "WCKeyWord", "", BH_CELL(r.spec().wckey.empty() ? "" : " WCKey=" + r.spec().wckey)},
};

std::string field_text(std::string_view name, const JobRow& row) {
  for (const Fields<JobRow> fields :
       {Fields<JobRow>(kRecordFields), queue_fields(), account_fields()}) {
    if (const Field<JobRow>* field = find_field(fields, name)) return field->get(row).text;
  }
  return format("{{{}}}", name);
}

std::string fill_line(std::string_view pattern, const JobRow& row, RecordStyle style) {
  const char mark = pattern.front();
  if ((mark == '+' && !style.details) || (mark == '#' && row.spec().kind != JobKind::kBatch)) {
    return "";
  }
  pattern.remove_prefix(pattern.find_first_not_of("?+#"));
  std::string line;
  for (size_t open = 0; (open = pattern.find('{')) != std::string_view::npos;) {
    const size_t close = pattern.find('}');
    const std::string value = field_text(pattern.substr(open + 1, close - open - 1), row);
    if (mark == '?' && value.empty()) return "";
    line.append(pattern.substr(0, open)).append(value);
    pattern.remove_prefix(close + 1);
  }
  return line.append(pattern);
}

}  // namespace

std::string job_record(const JobRow& row, RecordStyle style) {
  std::vector<std::string> lines;
  for (const std::string_view pattern : kLines) lines.push_back(fill_line(pattern, row, style));
  if (row.job().run) {
    for (const std::string& warning : row.job().run->warnings) {
      lines.push_back("Warning=" + warning);
    }
  }
  for (const std::string& note : row.spec().notes) lines.push_back("Note=" + note);
  return join_record(lines, style);
}

}  // namespace bulkhead
