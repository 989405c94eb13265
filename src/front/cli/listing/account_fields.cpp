#include "api/views/job_use.h"
#include "api/views/tres_text.h"
#include "front/cli/listing/fields.h"
#include "model/file_pattern.h"

namespace bulkhead {
namespace {

// For fields that are blank on the other kind of line.
#define BH_OF_JOB(...) BH_CELL(r.step != nullptr ? Cell() : Cell(__VA_ARGS__))
#define BH_OF_STEP(...) BH_CELL(r.step == nullptr ? Cell() : Cell(__VA_ARGS__))
#define BH_OF_RUN(...) BH_CELL(r.step != nullptr || !r.job().run ? Cell() : Cell(__VA_ARGS__))

// The record of a job that is still clearing up is not final.
bool is_open(const JobRow& row) { return !is_final(row.recorded_state()); }

Cell state(const JobRow& row) {
  const Job& job = row.job();
  if (row.step == nullptr && job.state == JobState::kCancelled && job.outcome &&
      job.outcome->cancelled_by) {
    return format("CANCELLED by {}", *job.outcome->cancelled_by);
  }
  return state_name(row.recorded_state());
}

Cell start(const JobRow& row) {
  if (row.start_time() == 0 && row.context->truncated) return time_cell(row.end_time(), "Unknown");
  return time_cell(row.start_time(), is_open(row) ? "Unknown" : "None");
}

Cell end(const JobRow& row) {
  return time_cell(is_open(row) && !row.context->truncated ? 0 : row.end_time(), "Unknown");
}

Cell tres(const JobRow& row, const Tres& amounts) {
  return tres_text(amounts, TresOrder::kAccounting, row.context->sizes);
}

int64_t cpu_wait(const JobRow& row) { return row.waited() * least_cpus(row.request()); }

Cell raw_id(const JobRow& row) {
  if (row.step == nullptr) return row.job().id;
  return format("{}.{}", row.job().id, step_name(row.step->id));
}

Cell raw_time_limit(const JobRow& row) {
  return row.time_limit() == kNoTimeLimit ? Cell("UNLIMITED") : Cell(row.time_limit());
}

Measured of_step(const JobRow& row, UsageFigure meter) {
  return row.step != nullptr ? row.step->usage.*meter : std::nullopt;
}

Measured per_task(const JobRow& row, Measured figure) {
  return figure ? Measured(*figure / std::max(1U, row.task_count())) : std::nullopt;
}

// The peaks of the step's nodes together. Older and imported records have only the fullest node's.
Measured over_nodes(const JobRow& row, UsageFigure sum, UsageFigure peak) {
  return std::max(of_step(row, sum), of_step(row, peak));
}

// A running step has a present figure. An ended one has only peaks.
Measured average_rss(const JobRow& row) {
  if (is_open(row) && of_step(row, &Usage::rss_bytes)) {
    return per_task(row, of_step(row, &Usage::rss_bytes));
  }
  return per_task(
      row, of_step(row, row.node_count() == 1 ? &Usage::max_rss_bytes : &Usage::summed_rss_bytes));
}

Cell number(Measured figure) { return figure ? Cell(*figure) : Cell(); }
Cell cpu_time(Measured microseconds) { return microseconds ? format_cpu_time(*microseconds) : ""; }

Cell whole_seconds(Measured microseconds) {
  if (!microseconds) return {};
  return long_duration_cell(static_cast<int64_t>(*microseconds / 1'000'000));
}

Cell memory(const JobRow& row, Measured bytes) {
  const SizeStyle style = row.context->sizes;
  if (!bytes || (!style.converts && style.unit == 0)) return number(bytes);
  return size_cell((*bytes + 1023) / 1024, 'K', style);
}

Cell disk(const JobRow& row, Measured bytes) {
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
template <UsageFigure meter>
Cell only_node(const JobRow& row) {
  return of_step(row, meter) && row.node_count() == 1 ? row.nodes() : "";
}

template <UsageFigure meter>
Cell only_task(const JobRow& row) {
  return of_step(row, meter) && row.task_count() == 1 ? "0" : "";
}

Cell usage_in(const JobRow& row) {
  std::vector<std::string> items;
  const auto add = [&](std::string_view name, const Cell& cell) {
    if (!cell.text.empty()) items.push_back(format("{}={}", name, cell.text));
  };
  add("cpu", whole_seconds(row.total_cpu_us()));
  add("fs/disk", number(of_step(row, &Usage::read_bytes)));
  if (row.step != nullptr) {
    add("gres/gpumem",
        memory(row, over_nodes(row, &Usage::summed_gpu_memory_bytes, &Usage::gpu_memory_bytes)));
    add("gres/gpuutil", number(gpu_busy_percent(row)));
  }
  add("mem", memory(row, over_nodes(row, &Usage::summed_rss_bytes, &Usage::max_rss_bytes)));
  add("pages", number(of_step(row, &Usage::major_faults)));
  return join(items, ",");
}

Cell usage_out(const JobRow& row) {
  const Measured bytes = of_step(row, &Usage::written_bytes);
  return bytes ? format("fs/disk={}", *bytes) : "";
}

template <Cell (*get)(const JobRow&)>
Cell if_one_task(const JobRow& row) {
  return row.step != nullptr && row.task_count() == 1 ? get(row) : Cell();
}

Cell stream_path(const JobRow& row, std::string BatchPaths::*stream) {
  return row.spec().kind == JobKind::kBatch ? batch_paths(row.job()).*stream : "";
}

constexpr UsageFigure kRss = &Usage::max_rss_bytes;
constexpr UsageFigure kRead = &Usage::read_bytes;
constexpr UsageFigure kWritten = &Usage::written_bytes;
constexpr UsageFigure kFaults = &Usage::major_faults;
constexpr UsageFigure kUserCpu = &Usage::user_cpu_us;

constexpr Field<JobRow> column(std::string_view name, int width, Cell (*get)(const JobRow&)) {
  return {.name = name, .get = get, .width = width};
}

constexpr Field<JobRow> blank(std::string_view name, int width, std::string_view why) {
  return {.name = name, .get = BH_CELL(Cell()), .width = width, .gap = why};
}

// An abbreviation means the first name that it fits, so our own fields come last.
constexpr Field<JobRow> kFields[] = {
    column("Account", 10, BH_CELL(r.spec().account)),
    column("AdminComment", 15, BH_OF_JOB(r.spec().admin_comment)),
    column("AllocCPUS", 10, BH_CELL(r.cpu_count())),
    column("AllocNodes", 10, BH_CELL(r.shares() != nullptr ? r.node_count() : 0)),
    column("AllocTRES", 10, BH_CELL(tres(r, allocated_tres(r)))),
    blank("AssocID", 7, kNotRecorded),
    column("AveCPU", 10, BH_OF_STEP(whole_seconds(per_task(r, r.total_cpu_us())))),
    blank("AveCPUFreq", 10, kNotMeasured),
    column("AveDiskRead", 14, BH_CELL(disk(r, per_task(r, of_step(r, kRead))))),
    column("AveDiskWrite", 14, BH_CELL(disk(r, per_task(r, of_step(r, kWritten))))),
    column("AvePages", 10, BH_CELL(number(per_task(r, of_step(r, kFaults))))),
    column("AveRSS", 10, BH_CELL(memory(r, average_rss(r)))),
    blank("AveVMSize", 10, kNotMeasured),
    blank("BlockID", 16, kNoSuchFeature),
    column("Cluster", 10, BH_CELL(r.context->cluster)),
    column("Comment", 14, BH_OF_JOB(r.spec().comment)),
    column("Constraints", 19, BH_OF_JOB(r.request().constraint)),
    blank("ConsumedEnergy", 14, kNotMeasured),
    blank("ConsumedEnergyRaw", 17, kNotMeasured),
    blank("Container", 19, kNoSuchFeature),
    column("CPUTime", 10, BH_CELL(long_duration_cell(r.elapsed() * r.cpu_count()))),
    column("CPUTimeRAW", 10, BH_CELL(r.elapsed() * r.cpu_count())),
    blank("DBIndex", -10, kNotRecorded),
    column("DerivedExitCode", 15, BH_OF_JOB(r.derived_exit_code())),
    column("Elapsed", 10, BH_CELL(long_duration_cell(r.elapsed()))),
    column("ElapsedRaw", 10, BH_CELL(r.elapsed())),
    column("Eligible", 19,
           BH_CELL(time_cell(r.step ? r.start_time() : r.eligible_time(), "Unknown"))),
    column("End", 19, end),
    column("ExitCode", 8, BH_CELL(is_open(r) ? "0:0" : r.exit_code())),
    blank("Extra", 15, kNoSuchFeature),
    blank("FailedNode", 10, kNotRecorded),
    column("Flags", 19, BH_OF_JOB(join(r.start_flags(), ","))),
    column("GID", 6, BH_OF_JOB(r.spec().gid)),
    column("Group", 9, BH_OF_JOB(cached_group_name(r.spec().gid))),
    column("JobID", -12, BH_CELL(r.id())),
    column("JobIDRaw", -12, raw_id),
    column("JobName", 10, BH_CELL(r.step ? r.step->name : r.spec().name)),
    column("Layout", 9, BH_OF_STEP(r.distribution())),
    column("Licenses", 15, BH_OF_JOB(licenses_text(r.request().licenses))),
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
    blank("MaxVMSize", 10, kNotMeasured),
    blank("MaxVMSizeNode", 14, kNotMeasured),
    blank("MaxVMSizeTask", 14, kNotMeasured),
    blank("McsLabel", 12, kNoSuchFeature),
    column("MinCPU", 10,
           BH_OF_STEP(r.task_count() == 1 ? whole_seconds(r.total_cpu_us()) : Cell())),
    column("MinCPUNode", 10, only_node<kUserCpu>),
    column("MinCPUTask", 10, only_task<kUserCpu>),
    column("NCPUS", 10, BH_CELL(r.cpu_count())),
    column("NNodes", 8, BH_CELL(r.node_count())),
    column("NodeList", 15, BH_CELL(text_or(r.nodes(), "None assigned"))),
    column("NTasks", 8, BH_OF_STEP(r.task_count())),
    column("Partition", 10, BH_OF_JOB(partition_of(r.job()))),
    column("Planned", 10, BH_OF_JOB(long_duration_cell(r.waited()))),
    column("PlannedCPU", 10, BH_OF_JOB(long_duration_cell(cpu_wait(r)))),
    column("PlannedCPURAW", 10, BH_OF_JOB(cpu_wait(r))),
    column("Priority", 10, BH_OF_JOB(r.priority())),
    column("QOS", 10, BH_OF_JOB(r.spec().qos)),
    blank("QOSRAW", 6, kNotRecorded),
    blank("QOSREQ", 10, kNotRecorded),
    column("Reason", 22, BH_OF_JOB(r.explained_reason())),
    blank("ReqCPUFreq", 10, kNoSuchFeature),
    blank("ReqCPUFreqGov", 13, kNoSuchFeature),
    blank("ReqCPUFreqMax", 13, kNoSuchFeature),
    blank("ReqCPUFreqMin", 13, kNoSuchFeature),
    column("ReqCPUS", 8, BH_CELL(r.step ? r.cpu_count() : least_cpus(r.request()))),
    column("ReqMem", 10, BH_OF_JOB(size_cell(r.requested_memory_mb(), 'M', r.context->sizes))),
    column("ReqNodes", 8, BH_CELL(r.step ? r.node_count() : least_nodes(r.request()))),
    column("ReqTRES", 10, BH_OF_JOB(tres(r, requested_tres(r)))),
    column("Reservation", 20, BH_OF_JOB(r.spec().reservation)),
    blank("ReservationId", 8, kNotRecorded),
    column("Reserved", 10, BH_OF_JOB(long_duration_cell(r.waited()))),
    column("Restarts", 8, BH_OF_JOB(r.job().attempt)),
    column("ResvCPU", 10, BH_OF_JOB(long_duration_cell(cpu_wait(r)))),
    column("ResvCPURAW", 10, BH_OF_JOB(cpu_wait(r))),
    blank("SegmentSize", 11, kNoSuchFeature),
    blank("SLUID", 14, kNoSuchFeature),
    column("Start", 19, start),
    column("State", 10, state),
    column("StdErr", 20, BH_OF_JOB(stream_path(r, &BatchPaths::error))),
    column("StdIn", 20, BH_OF_JOB(stream_path(r, &BatchPaths::input))),
    column("StdOut", 20, BH_OF_JOB(stream_path(r, &BatchPaths::output))),
    column("Submit", 19,
           BH_CELL(time_cell(r.step ? r.start_time() : r.job().submit_time, "Unknown"))),
    column("SubmitLine", 20, BH_CELL(r.step ? r.step->submit_line : r.spec().submit_line)),
    column("Suspended", 10, BH_CELL(long_duration_cell(r.suspended()))),
    column("SystemComment", 15, BH_CELL(r.explanation())),
    column("SystemCPU", 10, BH_CELL(cpu_time(r.total(&Usage::system_cpu_us)))),
    column("Timelimit", 10, BH_OF_JOB(long_limit_cell(r.time_limit()))),
    column("TimelimitRaw", 10, BH_OF_JOB(raw_time_limit(r))),
    column("TotalCPU", 10, BH_CELL(cpu_time(r.total_cpu_us()))),
    column("TRESUsageInAve", 14, if_one_task<usage_in>),
    column("TRESUsageInMax", 14, if_one_task<usage_in>),
    blank("TRESUsageInMaxNode", 18, kNotMeasured),
    blank("TRESUsageInMaxTask", 18, kNotMeasured),
    column("TRESUsageInMin", 14, if_one_task<usage_in>),
    blank("TRESUsageInMinNode", 18, kNotMeasured),
    blank("TRESUsageInMinTask", 18, kNotMeasured),
    column("TRESUsageInTot", 14, BH_OF_STEP(usage_in(r))),
    column("TRESUsageOutAve", 15, if_one_task<usage_out>),
    column("TRESUsageOutMax", 15, if_one_task<usage_out>),
    blank("TRESUsageOutMaxNode", 19, kNotMeasured),
    blank("TRESUsageOutMaxTask", 19, kNotMeasured),
    column("TRESUsageOutMin", 15, if_one_task<usage_out>),
    blank("TRESUsageOutMinNode", 19, kNotMeasured),
    blank("TRESUsageOutMinTask", 19, kNotMeasured),
    column("TRESUsageOutTot", 15, usage_out),
    column("UID", 6, BH_OF_JOB(r.spec().uid)),
    column("User", 9, BH_OF_JOB(r.user())),
    column("UserCPU", 10, BH_CELL(cpu_time(r.total(kUserCpu)))),
    column("WCKey", 10, BH_OF_JOB(r.spec().wckey)),
    blank("WCKeyID", 10, kNotRecorded),
    column("WorkDir", 20, BH_OF_JOB(r.spec().work_dir)),

    column("Cause", 15,
           BH_CELL(std::string(r.outcome() != nullptr ? word_for(r.outcome()->cause) : ""))),
    column("Guarantees", 30, BH_OF_RUN(join(r.job().run->guarantees, ","))),
    column("Leftovers", 20, BH_OF_JOB(r.leftovers())),
    column("MaxCache", 10, cache),
    column("MemoryLimit", 11, BH_OF_RUN(memory(r, r.job().run->memory_limit_bytes))),
    column("Warnings", 30, BH_OF_RUN(join(r.job().run->warnings, "; "))),
};

}  // namespace

Fields<JobRow> account_fields() { return kFields; }

}  // namespace bulkhead
