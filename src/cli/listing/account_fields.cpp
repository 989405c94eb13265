#include "cli/listing/job_row.h"
#include "model/file_pattern.h"

namespace bulkhead {
namespace {

using Figure = std::optional<uint64_t>;
using Meter = Figure Usage::*;

// For fields that are blank on the other kind of line.
#define BH_OF_JOB(...) BH_CELL(r.step != nullptr ? Cell() : Cell(__VA_ARGS__))
#define BH_OF_STEP(...) BH_CELL(r.step == nullptr ? Cell() : Cell(__VA_ARGS__))
#define BH_OF_RUN(...) BH_CELL(r.step != nullptr || !r.job().run ? Cell() : Cell(__VA_ARGS__))

Cell not_measured(const JobRow& /*row*/) { return {}; }

// The record of a job that is still clearing up is not final.
bool is_open(const JobRow& row) {
  return row.step != nullptr ? row.outcome() == nullptr : !is_final(row.job().state);
}

Cell state(const JobRow& row) {
  if (row.step != nullptr) return is_open(row) ? "RUNNING" : state_name(row.outcome()->state);
  const Job& job = row.job();
  if (job.state == JobState::kCompleting) return "RUNNING";
  if (job.state == JobState::kCancelled && job.outcome && job.outcome->cancelled_by) {
    return format("CANCELLED by {}", *job.outcome->cancelled_by);
  }
  return state_name(job.state);
}

Cell raw_id(const JobRow& row) {
  if (row.step == nullptr) return row.job().id;
  return format("{}.{}", row.job().id, step_name(row.step->id));
}

Cell raw_time_limit(const JobRow& row) {
  return row.time_limit() == kNoTimeLimit ? Cell("UNLIMITED") : Cell(row.time_limit());
}

int64_t waited(const JobRow& row) {
  const Job& job = row.job();
  if (job.eligible_time == 0) return 0;
  const UnixTime until = job.state == JobState::kPending ? row.context->now : row.expected_start();
  return std::max<int64_t>(0, until - job.eligible_time);
}

Figure of_step(const JobRow& row, Meter meter) {
  return row.step != nullptr ? row.step->usage.*meter : std::nullopt;
}

// A job's is the sum of its steps, or without them what its nodes reported.
Figure total(const JobRow& row, Meter meter) {
  if (row.step != nullptr) return row.step->usage.*meter;
  Figure sum;
  for (const Step& step : row.view->steps) {
    if (const Figure part = step.usage.*meter) sum = sum.value_or(0) + *part;
  }
  return sum || !row.job().run ? sum : row.job().run->usage.*meter;
}

Figure total_cpu(const JobRow& row) {
  const Figure user = total(row, &Usage::user_cpu_us);
  const Figure system = total(row, &Usage::system_cpu_us);
  return user && system ? Figure(*user + *system) : std::nullopt;
}

Figure per_task(const JobRow& row, Figure figure) {
  return figure ? Figure(*figure / std::max(1U, row.task_count())) : std::nullopt;
}

// A running step has a present figure. An ended one has only the peak of its fullest node.
Figure average_rss(const JobRow& row) {
  if (is_open(row) && of_step(row, &Usage::rss_bytes)) {
    return per_task(row, of_step(row, &Usage::rss_bytes));
  }
  return row.node_count() == 1 ? per_task(row, of_step(row, &Usage::max_rss_bytes)) : std::nullopt;
}

Cell number(Figure figure) { return figure ? Cell(*figure) : Cell(); }
Cell cpu_time(Figure microseconds) { return microseconds ? format_cpu_time(*microseconds) : ""; }

Cell whole_seconds(Figure microseconds) {
  if (!microseconds) return {};
  return long_duration_cell(static_cast<int64_t>(*microseconds / 1'000'000));
}

Cell memory(const JobRow& row, Figure bytes) {
  const SizeStyle style = row.context->sizes;
  if (!bytes || (!style.converts && style.unit == 0)) return number(bytes);
  return size_cell((*bytes + 1023) / 1024, 'K', style);
}

Cell disk(const JobRow& row, Figure bytes) {
  SizeStyle style = row.context->sizes;
  if (!bytes || (!style.converts && style.unit == 0)) return number(bytes);
  if (style.unit == 0) style.unit = 'M';
  return size_cell((*bytes + 1023) / 1024, 'K', style);
}

Cell cache(const JobRow& row) {
  if (row.step != nullptr) return memory(row, row.step->usage.cache_bytes);
  return row.job().run ? memory(row, row.job().run->usage.cache_bytes) : Cell();
}

// Steps are metered whole, so the node or task of an extreme is known only if there is just one.
template <Meter meter>
Cell only_node(const JobRow& row) {
  return of_step(row, meter) && row.node_count() == 1 ? row.nodes() : "";
}

template <Meter meter>
Cell only_task(const JobRow& row) {
  return of_step(row, meter) && row.task_count() == 1 ? "0" : "";
}

Cell usage_in(const JobRow& row) {
  std::vector<std::string> items;
  const auto add = [&](std::string_view name, const Cell& cell) {
    if (!cell.text.empty()) items.push_back(format("{}={}", name, cell.text));
  };
  add("cpu", whole_seconds(total_cpu(row)));
  add("fs/disk", number(of_step(row, &Usage::read_bytes)));
  add("mem", memory(row, of_step(row, &Usage::max_rss_bytes)));
  add("pages", number(of_step(row, &Usage::major_faults)));
  return join(items, ",");
}

Cell usage_out(const JobRow& row) {
  const Figure bytes = of_step(row, &Usage::written_bytes);
  return bytes ? format("fs/disk={}", *bytes) : "";
}

template <Cell (*get)(const JobRow&)>
Cell if_one_task(const JobRow& row) {
  return row.step != nullptr && row.task_count() == 1 ? get(row) : Cell();
}

Cell stream_path(const JobRow& row, std::string BatchPaths::*stream) {
  return row.spec().kind == JobKind::kBatch ? batch_paths(row.job()).*stream : "";
}

constexpr Meter kRss = &Usage::max_rss_bytes;
constexpr Meter kRead = &Usage::read_bytes;
constexpr Meter kWritten = &Usage::written_bytes;
constexpr Meter kFaults = &Usage::major_faults;
constexpr Meter kUserCpu = &Usage::user_cpu_us;

constexpr Field<JobRow> column(std::string_view name, int width, Cell (*get)(const JobRow&)) {
  return {.name = name, .get = get, .width = width};
}

// An abbreviation means the first name that it fits, so our own fields come last.
constexpr Field<JobRow> kFields[] = {
    column("Account", 10, BH_CELL(r.spec().account)),
    column("AdminComment", 15, not_measured),
    column("AllocCPUS", 10, BH_CELL(r.cpu_count())),
    column("AllocNodes", 10, BH_CELL(r.shares() != nullptr ? r.node_count() : 0)),
    column("AllocTRES", 10, BH_CELL(allocated_tres(r, TresOrder::kAccounting))),
    column("AveCPU", 10, BH_OF_STEP(whole_seconds(per_task(r, total_cpu(r))))),
    column("AveCPUFreq", 10, not_measured),
    column("AveDiskRead", 14, BH_CELL(disk(r, per_task(r, of_step(r, kRead))))),
    column("AveDiskWrite", 14, BH_CELL(disk(r, per_task(r, of_step(r, kWritten))))),
    column("AvePages", 10, BH_CELL(number(per_task(r, of_step(r, kFaults))))),
    column("AveRSS", 10, BH_CELL(memory(r, average_rss(r)))),
    column("AveVMSize", 10, not_measured),
    column("Cluster", 10, BH_CELL(r.context->cluster)),
    column("Comment", 14, BH_OF_JOB(r.spec().comment)),
    column("Constraints", 19, BH_OF_JOB(r.request().constraint)),
    column("ConsumedEnergy", 14, not_measured),
    column("ConsumedEnergyRaw", 17, not_measured),
    column("CPUTime", 10, BH_CELL(long_duration_cell(r.elapsed() * r.cpu_count()))),
    column("CPUTimeRAW", 10, BH_CELL(r.elapsed() * r.cpu_count())),
    column("DerivedExitCode", 15,
           BH_OF_JOB(format("{}:0", r.job().run ? r.job().run->highest_step_exit : 0))),
    column("Elapsed", 10, BH_CELL(long_duration_cell(r.elapsed()))),
    column("ElapsedRaw", 10, BH_CELL(r.elapsed())),
    column("Eligible", 19,
           BH_CELL(time_cell(r.step ? r.start_time() : r.job().eligible_time, "Unknown"))),
    column("End", 19, BH_CELL(time_cell(is_open(r) ? 0 : r.end_time(), "Unknown"))),
    column("ExitCode", 8, BH_CELL(is_open(r) ? "0:0" : r.exit_code())),
    column("GID", 6, BH_OF_JOB(r.spec().gid)),
    column("Group", 9, BH_OF_JOB(cached_group_name(r.spec().gid))),
    column("JobID", -12, BH_CELL(r.id())),
    column("JobIDRaw", -12, raw_id),
    column("JobName", 10, BH_CELL(r.step ? r.step->name : r.spec().name)),
    column("MaxDiskRead", 12, BH_CELL(disk(r, of_step(r, kRead)))),
    column("MaxDiskReadNode", 15, only_node<kRead>),
    column("MaxDiskReadTask", 15, only_task<kRead>),
    column("MaxDiskWrite", 12, BH_CELL(disk(r, of_step(r, kWritten)))),
    column("MaxDiskWriteNode", 16, only_node<kWritten>),
    column("MaxDiskWriteTask", 16, only_task<kWritten>),
    column("MaxPages", 8, BH_CELL(number(of_step(r, kFaults)))),
    column("MaxPagesNode", 12, only_node<kFaults>),
    column("MaxPagesTask", 14, only_task<kFaults>),
    column("MaxRSS", 10, BH_CELL(memory(r, of_step(r, kRss)))),
    column("MaxRSSNode", 10, only_node<kRss>),
    column("MaxRSSTask", 10, only_task<kRss>),
    column("MaxVMSize", 10, not_measured),
    column("MaxVMSizeNode", 14, not_measured),
    column("MaxVMSizeTask", 14, not_measured),
    column("MinCPU", 10, BH_OF_STEP(r.task_count() == 1 ? whole_seconds(total_cpu(r)) : Cell())),
    column("MinCPUNode", 10, only_node<kUserCpu>),
    column("MinCPUTask", 10, only_task<kUserCpu>),
    column("NCPUS", 10, BH_CELL(r.cpu_count())),
    column("NNodes", 8, BH_CELL(r.node_count())),
    column("NodeList", 15, BH_CELL(text_or(r.nodes(), "None assigned"))),
    column("NTasks", 8, BH_OF_STEP(r.task_count())),
    column("Partition", 10, BH_OF_JOB(partition_of(r.job()))),
    column("Planned", 10, BH_OF_JOB(long_duration_cell(waited(r)))),
    column("Priority", 10, BH_OF_JOB(r.view->priority)),
    column("QOS", 10, BH_OF_JOB(r.spec().qos)),
    column("Reason", 22, BH_OF_JOB(r.explained_reason())),
    column("ReqCPUFreq", 10, not_measured),
    column("ReqCPUFreqGov", 13, not_measured),
    column("ReqCPUFreqMax", 13, not_measured),
    column("ReqCPUFreqMin", 13, not_measured),
    column("ReqCPUS", 8, BH_CELL(r.step ? r.cpu_count() : least_cpus(r.request()))),
    column("ReqMem", 10, BH_OF_JOB(size_cell(r.requested_memory_mb(), 'M', r.context->sizes))),
    column("ReqNodes", 8, BH_CELL(r.step ? r.node_count() : least_nodes(r.request()))),
    column("ReqTRES", 10, BH_OF_JOB(requested_tres(r, TresOrder::kAccounting))),
    column("Reservation", 20, not_measured),
    column("Reserved", 10, BH_OF_JOB(long_duration_cell(waited(r)))),
    column("Restarts", 8, BH_OF_JOB(r.job().attempt)),
    column("Start", 19, BH_CELL(time_cell(r.start_time(), is_open(r) ? "Unknown" : "None"))),
    column("State", 10, state),
    column("StdErr", 20, BH_OF_JOB(stream_path(r, &BatchPaths::error))),
    column("StdIn", 20, BH_OF_JOB(stream_path(r, &BatchPaths::input))),
    column("StdOut", 20, BH_OF_JOB(stream_path(r, &BatchPaths::output))),
    column("Submit", 19,
           BH_CELL(time_cell(r.step ? r.start_time() : r.job().submit_time, "Unknown"))),
    column("SubmitLine", 20, BH_CELL(r.step ? r.step->submit_line : r.spec().submit_line)),
    column("Suspended", 10, BH_CELL(long_duration_cell(0))),
    column("SystemComment", 15, BH_CELL(r.explanation())),
    column("SystemCPU", 10, BH_CELL(cpu_time(total(r, &Usage::system_cpu_us)))),
    column("Timelimit", 10, BH_OF_JOB(long_limit_cell(r.time_limit()))),
    column("TimelimitRaw", 10, BH_OF_JOB(raw_time_limit(r))),
    column("TotalCPU", 10, BH_CELL(cpu_time(total_cpu(r)))),
    column("TRESUsageInAve", 14, if_one_task<usage_in>),
    column("TRESUsageInMax", 14, if_one_task<usage_in>),
    column("TRESUsageInMaxNode", 18, not_measured),
    column("TRESUsageInMaxTask", 18, not_measured),
    column("TRESUsageInMin", 14, if_one_task<usage_in>),
    column("TRESUsageInMinNode", 18, not_measured),
    column("TRESUsageInMinTask", 18, not_measured),
    column("TRESUsageInTot", 14, BH_OF_STEP(usage_in(r))),
    column("TRESUsageOutAve", 15, if_one_task<usage_out>),
    column("TRESUsageOutMax", 15, if_one_task<usage_out>),
    column("TRESUsageOutMaxNode", 19, not_measured),
    column("TRESUsageOutMaxTask", 19, not_measured),
    column("TRESUsageOutMin", 15, if_one_task<usage_out>),
    column("TRESUsageOutMinNode", 19, not_measured),
    column("TRESUsageOutMinTask", 19, not_measured),
    column("TRESUsageOutTot", 15, usage_out),
    column("UID", 6, BH_OF_JOB(r.spec().uid)),
    column("User", 9, BH_OF_JOB(r.user())),
    column("UserCPU", 10, BH_CELL(cpu_time(total(r, kUserCpu)))),
    column("WCKey", 10, BH_OF_JOB(r.spec().wckey)),
    column("WorkDir", 20, BH_OF_JOB(r.spec().work_dir)),

    column("Cause", 15, BH_CELL(r.outcome() != nullptr ? r.outcome()->cause : "")),
    column("Guarantees", 30, BH_OF_RUN(join(r.job().run->guarantees, ","))),
    column("Leftovers", 20, BH_OF_JOB(r.leftovers())),
    column("MaxCache", 10, cache),
    column("MemoryLimit", 11, BH_OF_RUN(memory(r, r.job().run->memory_limit_bytes))),
    column("Warnings", 30, BH_OF_RUN(join(r.job().run->warnings, "; "))),
};

}  // namespace

Fields<JobRow> account_fields() { return kFields; }

}  // namespace bulkhead
