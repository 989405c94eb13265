#include "api/views/tres_text.h"
#include "base/hostlist.h"
#include "front/cli/control/records.h"
#include "front/cli/listing/fields.h"
#include "model/gpu_request.h"
#include "model/het_job.h"
#include "model/index_set.h"
#include "model/mail_events.h"

namespace bulkhead::front::inline cli {
namespace {

// Stands for the lines of placement_lines().
constexpr std::string_view kPlacement = "+";

// "{Name}" is a field of kRecordFields, or else of squeue or sacct. A line's first character may
// limit it: "?" to a field that is not empty, "+" to --details, and "#" to batch jobs.
constexpr std::string_view kLines[] = {
    "JobId={JobID} {ArrayWords}{HetWords}JobName={Name}",
    "?HetJobIdSet={HetSet}",
    "UserId={UserName}({UserID}) GroupId={GroupName}({GroupID}) MCS_label=N/A",
    "Priority={PriorityLong} Nice={Nice} Account={Account} QOS={QOS}{WCKeyWord}",
    "JobState={State} Reason={ReasonWord} Dependency={Dependency}",
    "Requeue={Requeue} Restarts={RestartCnt} BatchFlag={BatchFlag} Reboot=0 ExitCode={exit_code}",
    "+DerivedExitCode={DerivedExitCode}",
    "RunTime={RunTime} TimeLimit={LongLimit} TimeMin={LongLeast}",
    "SubmitTime={SubmitTime} EligibleTime={Eligible}",
    "AccrueTime={Eligible}",
    "?ResizeTime={Resized}",
    "StartTime={Start} EndTime={End} Deadline={Deadline}",
    "?PreemptTime={Preempted}",
    ("SuspendTime={SuspendTime} SecsPreSuspend={BeforeSuspension} LastSchedEval={LastSchedEval} "
     "Scheduler={Scheduler}"),
    "Partition={Partition} AllocNode:Sid={AllocNodes}:0",
    "ReqNodeList={Required} ExcNodeList={Excluded}",
    "NodeList={NodeList}{PlannedWord}",
    "?BatchHost={StartedOn}",
    ("NumNodes={NodeRange} NumCPUs={NumCPUs} NumTasks={NumTasks} CPUs/Task={cpus-per-task} "
     "ReqB:S:C:T=0:{ReqSockets}:{Cores}:{Threads}"),
    "ReqTRES={ReqTRES}",
    "AllocTRES={AllocTRES}",
    "Socks/Node={Sockets} NtasksPerN:B:S:C={NTPerNode}:0:{PerSocket}:{PerCore} {SparedWord}",
    kPlacement,
    "MinCPUsNode={MinCpus} MinMemory{MemoryBasis}={MinMemory} MinTmpDiskNode={MinTmpDisk}",
    "Features={Feature} DelayBoot=00:00:00",
    "?Prefer={Preference}",
    "?Reservation={ReservationName}",
    ("OverSubscribe={OverSubscribe} Contiguous={Contiguous} Licenses={Licenses} "
     "LicensesAlloc={HeldLicenses} Network={Network}"),
    "Command={Command}",
    "WorkDir={WorkDir}",
    "?AdminComment={AdminComment}",
    "?FailedNode={FailedNode}",
    "?SystemComment={Explanation}",
    "?Comment={UserComment}",
    "?Extra={ExtraText}",
    "#StdErr={StdErr}",
    "#StdIn={StdIn}",
    "#StdOut={StdOut}",
    "?Switches={Switches}",
    "?{CpuFrequency}",
    "?{GresFlags}",
    "?CpusPerTres={CpusForGpu}",
    "?MemPerTres={MemoryForGpu}",
    "?TresBind={TresBinding}",
    "?TresFreq={GpuFrequency}",
    "?TresPerJob={GresPerJob}",
    "?TresPerNode={GresPerNode}",
    "?TresPerSocket={GresPerSocket}",
    "?TresPerTask={GresPerTask}",
    "?NtasksPerTRES={TasksForGpu}",
    "?{MailWords}",
    "?Cause={Cause}",
    "?MemoryLimit={MemoryLimit}",
    "?Guarantees={Guarantees}",
    "?Leftovers={Leftovers}",
};

api::Cell as_in_squeue(std::string_view name, const api::JobRow& row) {
  return find_field(queue_fields(), name)->get(row);
}

api::Cell array_words(const api::JobRow& row) {
  const Job& job = row.job();
  if (!job.array) return {};
  const std::string tasks = as_in_squeue("ArrayTaskID", row).text;
  std::string text = format("ArrayJobId={} ArrayTaskId={} ", job.array->id, tasks);
  if (job.array->throttle != 0) text += format("ArrayTaskThrottle={} ", job.array->throttle);
  return text;
}

api::Cell het_words(const api::JobRow& row) {
  const Job& job = row.job();
  return is_het(job) ? format("HetJobId={} HetJobOffset={} ", leader_of(job), het_offset(job)) : "";
}

api::Cell reason_word(const api::JobRow& row) {
  std::string text = row.explained_reason();
  std::ranges::replace(text, ' ', '_');
  return text;
}

std::vector<std::string> placement_lines(const api::JobRow& row) {
  if (row.shares() == nullptr) return {};
  std::vector<Counted> gres;
  for (const NodeShare& share : *row.shares()) {
    for (const Counted& held : share.gres) {
      const auto kind = std::ranges::find_if(gres, [&](const Counted& each) {
        return each.name == held.name && each.type == held.type;
      });
      if (kind != gres.end()) {
        kind->count += held.count;
      } else {
        gres.push_back(held);
      }
    }
  }
  std::vector<std::string> lines = {"JOB_GRES=" + api::text_or(to_string(gres))};
  const std::vector<std::string> details = api::gres_details(*row.shares(), row.view->gpu_numbers);
  auto detail = details.begin();
  for (const NodeShare& share : *row.shares()) {
    lines.push_back(format("  Nodes={} CPU_IDs={} Mem={} GRES={}", share.node,
                           IndexSet::of(share.cpus).to_string(), share.memory_mb, *detail++));
  }
  return lines;
}

api::Cell mail_words(const api::JobRow& row) {
  const Mail& mail = row.spec().mail;
  if (mail.events == 0) return {};
  return format("MailUser={} MailType={}", row.mail_user(),
                join(mail_event_names(mail.events), ","));
}

std::string cpu_frequency_words(const api::JobRow& row) {
  std::vector<std::string> words;
  for (const auto& [key, what] : {std::pair("CPU_min_freq", Kept::kLeastCpuFrequency),
                                  std::pair("CPU_max_freq", Kept::kMostCpuFrequency),
                                  std::pair("Governor", Kept::kCpuGovernor)}) {
    if (const std::string value = row.kept(what); !value.empty())
      words.push_back(format("{}={}", key, value));
  }
  return join(words, " ");
}

api::Cell switches(const api::JobRow& row) {
  const std::string count = row.kept(Kept::kSwitches);
  if (count.empty()) return {};
  return format("{}@{}", count, api::long_duration_cell(row.switch_wait_seconds()).text);
}

api::Cell spared_word(const api::JobRow& row) {
  const Resources& request = row.request();
  if (request.spared_threads != 0) return format("ThreadSpec={}", request.spared_threads);
  return "CoreSpec=" + (request.spared_cores ? std::to_string(*request.spared_cores) : "*");
}

api::Cell gres_flags(const api::JobRow& row) {
  std::vector<std::string> words;
  for (const auto& [key, choice] :
       {std::pair("GresEnforceBind", row.request().stays_near_gpus),
        std::pair("GresOneTaskPerSharing", row.request().one_task_per_sharing)}) {
    if (choice) words.push_back(format("{}={}", key, *choice ? "Yes" : "No"));
  }
  return join(words, ",");
}

// A waiting job has a range, unless the number of its tasks is still open.
api::Cell node_range(const api::JobRow& row) {
  const Resources& request = row.request();
  const bool is_open = request.min_nodes == 0 && request.tasks == 0 &&
                       (request.cpus_per_task != 0 || request.tasks_per_node != 0);
  if (row.job().state != JobState::kPending || is_open) return row.node_count();
  return format("{}-{}", row.node_count(), std::max(row.node_count(), request.max_nodes));
}

const Run& run_of(const api::JobRow& row) {
  static const Run none;
  return row.job().run ? *row.job().run : none;
}

// Those that scontrol writes differently from squeue.
constexpr Field<api::JobRow> kRecordFields[] = {
    {0, "AllocTRES", "", BH_CELL(api::text_or(api::tres_text(allocated_tres(r))))},
    {0, "ArrayWords", "", array_words},
    {0, "BeforeSuspension", "", BH_CELL(run_of(r).suspend_time != 0 ? r.elapsed() : 0)},
    {0, "CpuFrequency", "", BH_CELL(cpu_frequency_words(r))},
    {0, "Eligible", "", BH_CELL(api::time_cell(r.eligible_time(), "Unknown"))},
    {0, "End", "", BH_CELL(api::time_cell(r.expected_end(), "Unknown"))},
    {0, "Excluded", "", BH_CELL(api::text_or(fold_hostlist(r.request().excluded_nodes)))},
    {0, "Explanation", "", BH_CELL(r.system_comment())},
    {0, "ExtraText", "", BH_CELL(r.extra())},
    {0, "FailedNode", "", BH_CELL(r.failed_node())},
    {0, "GpuFrequency", "", BH_CELL(r.kept(Kept::kGpuFrequency))},
    {0, "GresFlags", "", gres_flags},
    {0, "GresPerJob", "", BH_CELL(api::gres_text(gres_per_job(r.request())))},
    {0, "GresPerNode", "", BH_CELL(api::gres_text(bulkhead::gres_per_node(r.request())))},
    {0, "GresPerSocket", "", BH_CELL(api::gres_text(gres_per_socket(r.request())))},
    {0, "GresPerTask", "", BH_CELL(api::asked_per_task_text(r.request()))},
    {0, "CpusForGpu", "", BH_CELL(api::cpus_per_tres_text(r.request()))},
    {0, "MemoryForGpu", "", BH_CELL(api::memory_per_tres_text(r.request()))},
    {0, "TasksForGpu", "", BH_CELL(api::count_or(r.request().tasks_per_gpu, ""))},
    {0, "HeldLicenses", "", BH_CELL(api::text_or(r.held_licenses()))},
    {0, "HetSet", "", BH_CELL(het_id_set(r.job()))},
    {0, "HetWords", "", het_words},
    {0, "LongLeast", "",
     BH_CELL(r.spec().least_minutes != 0 ? api::long_limit_cell(r.spec().least_minutes) : "N/A")},
    {0, "LongLimit", "", BH_CELL(api::long_limit_cell(r.time_limit()))},
    {0, "MailWords", "", mail_words},
    {0, "MemoryBasis", "",
     BH_CELL(r.request().memory_per_cpu_mb        ? "CPU"
             : r.request().memory_per_gpu_mb != 0 ? "TRES"
                                                  : "Node")},
    {0, "NodeRange", "", node_range},
    {0, "PerCore", "", BH_CELL(api::count_or(r.request().tasks_per_core, "*"))},
    {0, "PerSocket", "", BH_CELL(api::count_or(r.request().tasks_per_socket, "*"))},
    {0, "PlannedWord", "",
     BH_CELL(r.planned_nodes().empty() ? "" : " SchedNodeList=" + r.planned_nodes())},
    {0, "Preempted", "", BH_CELL(api::time_cell(run_of(r).preempt_time, ""))},
    {0, "Preference", "", BH_CELL(r.request().preference)},
    {0, "ReasonWord", "", reason_word},
    {0, "ReqSockets", "", BH_CELL(r.request().sockets_per_node)},
    {0, "ReqTRES", "", BH_CELL(api::tres_text(requested_tres(r)))},
    {0, "Required", "", BH_CELL(api::text_or(fold_hostlist(r.request().required_nodes)))},
    {0, "ReservationName", "", BH_CELL(listed_reservation_of(r.job()))},
    {0, "Resized", "", BH_CELL(api::time_cell(r.resize_time(), ""))},
    {0, "RunTime", "", BH_CELL(api::long_duration_cell(r.elapsed()))},
    {0, "Scheduler", "", BH_CELL(run_of(r).backfilled ? "Backfill" : "Main")},
    {0, "SparedWord", "", spared_word},
    {0, "Start", "", BH_CELL(api::time_cell(r.expected_start(), "Unknown"))},
    {0, "StartedOn", "", BH_CELL(r.job().run ? as_in_squeue("BatchHost", r) : api::Cell())},
    {0, "SuspendTime", "", BH_CELL(api::time_cell(run_of(r).suspend_time, "None"))},
    {0, "Switches", "", switches},
    {0, "TresBinding", "", BH_CELL(r.spec().launch.tres_binding)},
    {0, "UserComment", "", BH_CELL(r.spec().comment)},
    {0, "WCKeyWord", "", BH_CELL(r.spec().wckey.empty() ? "" : " WCKey=" + r.spec().wckey)},
};

// A line of kLines, with its fields looked up.
class LinePattern {
 public:
  explicit LinePattern(std::string_view text) : mark_(text.front()), end_(text) {
    if (text == kPlacement) return;
    end_.remove_prefix(end_.find_first_not_of("?+#"));
    for (size_t open = 0; (open = end_.find('{')) != std::string_view::npos;) {
      const size_t close = end_.find('}');
      parts_.emplace_back(end_.substr(0, open),
                          field_named(end_.substr(open + 1, close - open - 1)));
      end_.remove_prefix(close + 1);
    }
  }

  void add_to(RecordText& record, const api::JobRow& row, RecordStyle style) const {
    if ((mark_ == '+' && !style.details) || (mark_ == '#' && row.spec().kind != JobKind::kBatch))
      return;
    if (end_ == kPlacement) {
      for (const std::string& line : placement_lines(row)) record.add(line);
      return;
    }
    line_.clear();
    for (const auto& [before, field] : parts_) {
      const api::Cell value = field->get(row);
      if (mark_ == '?' && value.text.empty()) return;
      line_.append(before).append(value.text);
    }
    record.add(line_.append(end_));
  }

 private:
  static const Field<api::JobRow>* field_named(std::string_view name) {
    const Field<api::JobRow>* field = find_field<api::JobRow>(kRecordFields, name);
    if (field == nullptr) field = find_field(queue_fields(), name);
    return field != nullptr ? field : find_field(account_fields(), name);
  }

  char mark_;
  std::vector<std::pair<std::string_view, const Field<api::JobRow>*>> parts_;
  std::string_view end_;
  mutable std::string line_;
};

constexpr std::pair<std::string_view, Kept> kStepTresLines[] = {
    {"CpusPerTres", Kept::kCpusPerTres},     {"MemPerTres", Kept::kMemoryPerTres},
    {"TresBind", Kept::kTresBinding},        {"TresFreq", Kept::kGpuFrequency},
    {"TresPerStep", Kept::kTresPerStep},     {"TresPerNode", Kept::kTresPerNode},
    {"TresPerSocket", Kept::kTresPerSocket}, {"TresPerTask", Kept::kTresPerTask},
};

// A step of srun's that names no generic resources asks as its job did.
std::string step_gres_per_node(const api::JobRow& row) {
  const bool inherits = row.step->id != kBatchStep && row.kept(Kept::kTresPerStep).empty();
  return inherits ? api::gres_text(bulkhead::gres_per_node(row.request()))
                  : row.kept(Kept::kTresPerNode);
}

}  // namespace

std::string step_record(const api::JobRow& row, RecordStyle style) {
  const Step& step = *row.step;
  const std::string clock = api::text_or(cpu_frequency_words(row), "CPUFreqReq=Default");
  std::vector<std::string> lines = {
      format("StepId={} UserId={} StartTime={} TimeLimit={}", api::step_id(row).text,
             row.spec().uid, api::time_cell(row.start_time(), "Unknown").text,
             api::long_limit_cell(row.time_limit()).text),
      format("State={} Partition={} NodeList={}", state_name(row.recorded_state()),
             partition_of(row.job()), row.nodes()),
      format("Nodes={} CPUs={} Tasks={} Name={} Network={}", row.node_count(), row.cpu_count(),
             row.task_count(), step.name, api::text_or(row.kept(Kept::kNetwork))),
      "TRES=" + api::tres_text(allocated_tres(row)),
      "ResvPorts=(null)",
      step.id == kBatchStep ? clock : clock + " Dist=" + row.distribution()};
  for (const auto& [key, what] : kStepTresLines) {
    const std::string value = what == Kept::kTresPerNode ? step_gres_per_node(row) : row.kept(what);
    if (!value.empty()) lines.push_back(format("{}={}", key, value));
  }
  return join_record(lines, style);
}

std::string job_record(const api::JobRow& row, RecordStyle style) {
  static const std::vector<LinePattern> patterns(std::begin(kLines), std::end(kLines));
  RecordText record(style);
  for (const LinePattern& pattern : patterns) pattern.add_to(record, row, style);
  for (const std::string& warning : run_of(row).warnings) record.add("Warning=" + warning);
  for (const std::string& note : row.spec().notes) record.add("Note=" + note);
  return record.finish();
}

}  // namespace bulkhead::front::inline cli
