#include "api/views/tres_text.h"
#include "front/cli/listing/fields.h"
#include "front/cli/listing/usage_cells.h"
#include "model/file_pattern.h"
#include "model/het_job.h"

namespace bulkhead::front::inline cli {
namespace {

// For fields that are blank on the other kind of line.
#define BH_OF_JOB(...) BH_CELL(r.step != nullptr ? api::Cell() : api::Cell(__VA_ARGS__))
#define BH_OF_STEP(...) BH_CELL(r.step == nullptr ? api::Cell() : api::Cell(__VA_ARGS__))
#define BH_OF_RUN(...) \
  BH_CELL(r.step != nullptr || !r.job().run ? api::Cell() : api::Cell(__VA_ARGS__))
#define BH_USE(metric, statistic) BH_CELL(usage_cell(r, api::Metric::metric, Statistic::statistic))

// The record of a job that is still clearing up is not final.
bool is_open(const api::JobRow& row) {
  return !is_final(row.recorded_state()) && row.recorded_state() != JobState::kResizing;
}

api::Cell state(const api::JobRow& row) {
  const Job& job = row.job();
  if (row.step == nullptr && job.state == JobState::kCancelled && job.outcome &&
      job.outcome->cancelled_by) {
    return format("CANCELLED by {}", *job.outcome->cancelled_by);
  }
  return state_name(row.recorded_state());
}

api::Cell start(const api::JobRow& row) {
  if (row.start_time() == 0 && row.context->truncated)
    return api::time_cell(row.end_time(), "Unknown");
  return api::time_cell(row.start_time(), is_open(row) ? "Unknown" : "None");
}

api::Cell end(const api::JobRow& row) {
  return api::time_cell(is_open(row) && !row.context->truncated ? 0 : row.end_time(), "Unknown");
}

api::Cell tres(const api::JobRow& row, const Tres& amounts) {
  return api::tres_text(amounts, api::TresOrder::kAccounting, row.context->sizes);
}

int64_t cpu_wait(const api::JobRow& row) { return row.waited() * least_cpus(row.request()); }

api::Cell raw_id(const api::JobRow& row) {
  if (row.step == nullptr) return row.job().id;
  return format("{}.{}", row.job().id, step_name(*row.step));
}

api::Cell cpu_time(api::Measured microseconds) {
  return microseconds ? api::format_cpu_time(*microseconds) : "";
}

api::Cell cache(const api::JobRow& row) {
  if (row.step != nullptr) return bytes_cell(row, row.step->usage.cache_bytes);
  return row.job().run ? bytes_cell(row, row.job().run->usage.cache_bytes) : api::Cell();
}

api::Cell stream_path(const api::JobRow& row, std::string BatchPaths::*stream) {
  return row.spec().kind == JobKind::kBatch ? batch_paths(row.job()).*stream : "";
}

constexpr Field<api::JobRow> column(std::string_view name, int width,
                                    api::Cell (*get)(const api::JobRow&)) {
  return {.name = name, .get = get, .width = width};
}

constexpr Field<api::JobRow> blank(std::string_view name, int width, std::string_view why) {
  return {.name = name, .get = BH_CELL(api::Cell()), .width = width, .gap = why};
}

// An abbreviation means the first name that it fits, so our own fields come last.
constexpr Field<api::JobRow> kFields[] = {
    column("Account", 10, BH_CELL(r.spec().account)),
    column("AdminComment", 15, BH_OF_JOB(r.spec().admin_comment)),
    column("AllocCPUS", 10, BH_CELL(r.cpu_count())),
    column("AllocNodes", 10, BH_CELL(r.shares() != nullptr ? r.node_count() : 0)),
    column("AllocTRES", 10, BH_CELL(tres(r, allocated_tres(r)))),
    blank("AssocID", 7, kNotRecorded),
    column("AveCPU", 10, BH_USE(kCpu, kAve)),
    blank("AveCPUFreq", 10, kNotMeasured),
    column("AveDiskRead", 14, BH_USE(kRead, kAve)),
    column("AveDiskWrite", 14, BH_USE(kWritten, kAve)),
    column("AvePages", 10, BH_USE(kFaults, kAve)),
    column("AveRSS", 10, BH_USE(kMemory, kAve)),
    blank("AveVMSize", 10, kNotMeasured),
    blank("BlockID", 16, kNoSuchFeature),
    column("Cluster", 10, BH_CELL(r.context->cluster)),
    column("Comment", 14, BH_OF_JOB(r.spec().comment)),
    column("Constraints", 19, BH_OF_JOB(r.request().constraint)),
    blank("ConsumedEnergy", 14, kNotMeasured),
    blank("ConsumedEnergyRaw", 17, kNotMeasured),
    blank("Container", 19, kNoSuchFeature),
    column("CPUTime", 10, BH_CELL(api::long_duration_cell(r.elapsed() * r.cpu_count()))),
    column("CPUTimeRAW", 10, BH_CELL(r.elapsed() * r.cpu_count())),
    blank("DBIndex", -10, kNotRecorded),
    column("DerivedExitCode", 15, BH_OF_JOB(r.derived_exit_code())),
    column("Elapsed", 10, BH_CELL(api::long_duration_cell(r.elapsed()))),
    column("ElapsedRaw", 10, BH_CELL(r.elapsed())),
    column("Eligible", 19,
           BH_CELL(api::time_cell(r.step ? r.start_time() : r.eligible_time(), "Unknown"))),
    column("End", 19, end),
    column("ExitCode", 8, BH_CELL(is_open(r) ? "0:0" : r.exit_code())),
    column("Extra", 15, BH_OF_JOB(r.extra())),
    column("FailedNode", 10, BH_OF_JOB(r.failed_node())),
    column("Flags", 19, BH_OF_JOB(join(r.start_flags(), ","))),
    column("GID", 6, BH_OF_JOB(r.spec().gid)),
    column("Group", 9, BH_OF_JOB(api::cached_group_name(r.spec().gid))),
    column("JobID", -12, BH_CELL(r.id())),
    column("JobIDRaw", -12, raw_id),
    column("JobName", 10, BH_CELL(r.step ? r.step->name : r.spec().name)),
    column("Layout", 9, BH_OF_STEP(r.distribution())),
    column("Licenses", 15, BH_OF_JOB(api::licenses_text(r.request().licenses))),
    column("MaxDiskRead", 12, BH_USE(kRead, kMax)),
    column("MaxDiskReadNode", 15, BH_USE(kRead, kMaxNode)),
    column("MaxDiskReadTask", 15, BH_USE(kRead, kMaxTask)),
    column("MaxDiskWrite", 12, BH_USE(kWritten, kMax)),
    column("MaxDiskWriteNode", 16, BH_USE(kWritten, kMaxNode)),
    column("MaxDiskWriteTask", 16, BH_USE(kWritten, kMaxTask)),
    column("MaxPages", 8, BH_USE(kFaults, kMax)),
    column("MaxPagesNode", 12, BH_USE(kFaults, kMaxNode)),
    column("MaxPagesTask", 14, BH_USE(kFaults, kMaxTask)),
    column("MaxRSS", 10, BH_USE(kMemory, kMax)),
    column("MaxRSSNode", 10, BH_USE(kMemory, kMaxNode)),
    column("MaxRSSTask", 10, BH_USE(kMemory, kMaxTask)),
    blank("MaxVMSize", 10, kNotMeasured),
    blank("MaxVMSizeNode", 14, kNotMeasured),
    blank("MaxVMSizeTask", 14, kNotMeasured),
    blank("McsLabel", 12, kNoSuchFeature),
    column("MinCPU", 10, BH_USE(kCpu, kMin)),
    column("MinCPUNode", 10, BH_USE(kCpu, kMinNode)),
    column("MinCPUTask", 10, BH_USE(kCpu, kMinTask)),
    column("NCPUS", 10, BH_CELL(r.cpu_count())),
    column("NNodes", 8, BH_CELL(r.node_count())),
    column("NodeList", 15, BH_CELL(api::text_or(r.nodes(), "None assigned"))),
    column("NTasks", 8, BH_OF_STEP(r.task_count())),
    column("Partition", 10, BH_OF_JOB(partition_of(r.job()))),
    column("Planned", 10, BH_OF_JOB(api::long_duration_cell(r.waited()))),
    column("PlannedCPU", 10, BH_OF_JOB(api::long_duration_cell(cpu_wait(r)))),
    column("PlannedCPURAW", 10, BH_OF_JOB(cpu_wait(r))),
    column("Priority", 10, BH_OF_JOB(r.priority())),
    column("QOS", 10, BH_OF_JOB(r.spec().qos)),
    blank("QOSRAW", 6, kNotRecorded),
    blank("QOSREQ", 10, kNotRecorded),
    column("Reason", 22, BH_OF_JOB(r.explained_reason())),
    column("ReqCPUFreq", 10, BH_OF_STEP(r.kept(Kept::kMostCpuFrequency))),
    column("ReqCPUFreqGov", 13, BH_OF_STEP(r.kept(Kept::kCpuGovernor))),
    column("ReqCPUFreqMax", 13, BH_OF_STEP(r.kept(Kept::kMostCpuFrequency))),
    column("ReqCPUFreqMin", 13, BH_OF_STEP(r.kept(Kept::kLeastCpuFrequency))),
    column("ReqCPUS", 8, BH_CELL(r.step ? r.cpu_count() : least_cpus(r.request()))),
    column("ReqMem", 10, BH_OF_JOB(api::size_cell(r.requested_memory_mb(), 'M', r.context->sizes))),
    column("ReqNodes", 8, BH_CELL(r.step ? r.node_count() : least_nodes(r.request()))),
    column("ReqTRES", 10, BH_OF_JOB(tres(r, requested_tres(r)))),
    column("Reservation", 20, BH_OF_JOB(reservation_of(r.job()))),
    blank("ReservationId", 8, kNotRecorded),
    column("ReqReservation", 20, BH_OF_JOB(r.spec().reservation)),
    column("Reserved", 10, BH_OF_JOB(api::long_duration_cell(r.waited()))),
    column("Restarts", 8, BH_OF_JOB(r.job().attempt)),
    column("ResvCPU", 10, BH_OF_JOB(api::long_duration_cell(cpu_wait(r)))),
    column("ResvCPURAW", 10, BH_OF_JOB(cpu_wait(r))),
    blank("SegmentSize", 11, kNoSuchFeature),
    blank("SLUID", 14, kNoSuchFeature),
    column("Start", 19, start),
    column("State", 10, state),
    column("StdErr", 20, BH_OF_JOB(stream_path(r, &BatchPaths::error))),
    column("StdIn", 20, BH_OF_JOB(stream_path(r, &BatchPaths::input))),
    column("StdOut", 20, BH_OF_JOB(stream_path(r, &BatchPaths::output))),
    column("Submit", 19,
           BH_CELL(api::time_cell(r.step ? r.start_time() : r.job().submit_time, "Unknown"))),
    column("SubmitLine", 20, BH_CELL(r.step ? r.step->submit_line : r.spec().submit_line)),
    column("Suspended", 10, BH_CELL(api::long_duration_cell(r.suspended()))),
    column("SystemComment", 15, BH_CELL(r.system_comment())),
    column("SystemCPU", 10, BH_CELL(cpu_time(r.total(&Usage::system_cpu_us)))),
    column("Timelimit", 10, BH_OF_JOB(api::long_limit_cell(r.time_limit()))),
    column("TimelimitRaw", 10,
           BH_OF_JOB(r.time_limit() == kNoTimeLimit ? "UNLIMITED" : api::Cell(r.time_limit()))),
    column("TotalCPU", 10, BH_CELL(cpu_time(r.total_cpu_us()))),
    column("TRESUsageInAve", 14, BH_CELL(usage_in_cell(r, Statistic::kAve))),
    column("TRESUsageInMax", 14, BH_CELL(usage_in_cell(r, Statistic::kMax))),
    column("TRESUsageInMaxNode", 18, BH_CELL(usage_in_cell(r, Statistic::kMaxNode))),
    column("TRESUsageInMaxTask", 18, BH_CELL(usage_in_cell(r, Statistic::kMaxTask))),
    column("TRESUsageInMin", 14, BH_CELL(usage_in_cell(r, Statistic::kMin))),
    column("TRESUsageInMinNode", 18, BH_CELL(usage_in_cell(r, Statistic::kMinNode))),
    column("TRESUsageInMinTask", 18, BH_CELL(usage_in_cell(r, Statistic::kMinTask))),
    column("TRESUsageInTot", 14, BH_CELL(usage_in_cell(r, Statistic::kTot))),
    column("TRESUsageOutAve", 15, BH_CELL(usage_out_cell(r, Statistic::kAve))),
    column("TRESUsageOutMax", 15, BH_CELL(usage_out_cell(r, Statistic::kMax))),
    column("TRESUsageOutMaxNode", 19, BH_CELL(usage_out_cell(r, Statistic::kMaxNode))),
    column("TRESUsageOutMaxTask", 19, BH_CELL(usage_out_cell(r, Statistic::kMaxTask))),
    column("TRESUsageOutMin", 15, BH_CELL(usage_out_cell(r, Statistic::kMin))),
    column("TRESUsageOutMinNode", 19, BH_CELL(usage_out_cell(r, Statistic::kMinNode))),
    column("TRESUsageOutMinTask", 19, BH_CELL(usage_out_cell(r, Statistic::kMinTask))),
    column("TRESUsageOutTot", 15, BH_CELL(usage_out_cell(r, Statistic::kTot))),
    column("UID", 6, BH_OF_JOB(r.spec().uid)),
    column("User", 9, BH_OF_JOB(r.user())),
    column("UserCPU", 10, BH_CELL(cpu_time(r.total(&Usage::user_cpu_us)))),
    column("WCKey", 10, BH_OF_JOB(r.spec().wckey)),
    blank("WCKeyID", 10, kNotRecorded),
    column("WorkDir", 20, BH_OF_JOB(r.spec().work_dir)),

    column("Cause", 15,
           BH_CELL(std::string(r.outcome() != nullptr ? word_for(r.outcome()->cause) : ""))),
    column("Guarantees", 30, BH_OF_RUN(join(r.job().run->guarantees, ","))),
    column("Leftovers", 20, BH_OF_JOB(r.leftovers())),
    column("MaxCache", 10, cache),
    column("MemoryLimit", 11, BH_OF_RUN(bytes_cell(r, r.job().run->memory_limit_bytes))),
    column("Warnings", 30, BH_OF_RUN(join(r.job().run->warnings, "; "))),
};

}  // namespace

Fields<api::JobRow> account_fields() { return kFields; }

}  // namespace bulkhead::front::inline cli
