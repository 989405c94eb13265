// The keys of backfill and preemption.
#include "base/scanning.h"
#include "base/text.h"
#include "config/keys.h"

namespace bulkhead::inline config {
namespace {

constexpr uint32_t kDeepestBackfill = 1'000'000;  // Slurm's

Result<Verdict> read_type(Draft& draft, std::string_view value) {
  draft.backfills = !is_one_of(value, "sched/builtin builtin");
  if (!draft.backfills || is_one_of(value, "sched/backfill backfill")) return Verdict{};
  return Verdict{KeySupport::kUnsupported, "jobs are scheduled as by sched/backfill"};
}

Result<Verdict> read_backfill_policy(Draft& draft, std::string_view value) {
  if (!is_one_of(value, "limits predictive")) return fail("expected limits or predictive");
  draft.backfill_kind =
      is_one_of(value, "limits") ? BackfillKind::kByLimit : BackfillKind::kPredictive;
  return Verdict{};
}

constexpr KeyReader kReadDepth = count_into<&BackfillPolicy::depth, kDeepestBackfill>;
constexpr KeyRow kKillInvalid{"kill_invalid_depend",
                              set_to<true, &ClusterConfig::kill_invalid_dependents>};
constexpr KeyRow kDependencyFlags[] = {kKillInvalid};

constexpr KeyRow kSchedulerFlags[] = {
    {"bf_max_job_test max_job_bf", kReadDepth},
    {"bf_max_job_user", into<&BackfillPolicy::depth_per_user>},
    {"spec_cores_first", set_to<true, &BindingPolicy::spares_first_cores>},
    {"bf_max_job_part", into<&BackfillPolicy::depth_per_partition>},
    {"nohold_on_prolog_fail", set_to<false, &ClusterConfig::holds_after_prolog_failure>},
    {"requeue_delay", into<&ClusterConfig::requeue_seconds>},
    kKillInvalid,
    not_needed("bf_interval interval sched_interval sched_min_interval batch_sched_delay defer "
               "defer_batch default_queue_depth partition_job_depth",
               "the scheduler runs when something changes, over the whole queue"),
    not_needed(
        "bf_continue bf_max_time bf_yield_interval bf_yield_sleep bf_yield_rpc_cnt "
        "bf_max_job_start max_rpc_cnt max_sched_time sched_max_job_start build_queue_timeout",
        "the scheduler works in short slices, with requests in between"),
    not_needed("bf_window bf_window_linear bf_resolution bf_node_space_size bf_running_job_reserve",
               "the plan is exact and has no horizon"),
    not_needed("bf_licenses", "licenses are always planned"),
    not_needed("bf_max_job_array_resv", "an array is one record until its tasks start"),
    not_needed("max_switch_wait", "no job waits for a switch"),
    not_needed("enable_hetjob_steps", "a step may always span the components of its job"),
    not_needed("bf_hetjob_immediate", "a heterogeneous job starts as soon as all of it fits"),
    unsupported("disable_hetjob_steps", "a step may always span the components of its job"),
    unsupported("bf_hetjob_prio", "a heterogeneous job has the priority of its first component"),
    unsupported("whole_hetjob", "only the first component's id stands for the whole job"),
    unsupported("bf_max_job_assoc bf_max_job_user_part",
                "the depth is limited in all, by user and by partition"),
    unsupported("bf_min_age_reserve bf_min_prio_reserve bf_job_part_count_reserve",
                "every job within the depth has its start protected"),
    unsupported("max_script_size max_submit_line_size", "the limit is fixed"),
};

Result<Verdict> read_preempt_type(Draft& draft, std::string_view value) {
  take_prefix(value, "preempt/");
  PreemptBy& by = draft.cluster.preemption.by;
  by = is_one_of(value, "qos") ? PreemptBy::kQos : PreemptBy::kNothing;
  if (is_one_of(value, "partition_prio")) by = PreemptBy::kPartition;
  if (by != PreemptBy::kNothing || is_one_of(value, "none")) return Verdict{};
  return Verdict{KeySupport::kUnsupported, "jobs are preempted only by partition or by QOS"};
}

Result<Verdict> read_cluster_preempt_mode(Draft& draft, std::string_view value) {
  return read_preempt_mode(value, draft.cluster.preemption.mode);
}

Result<Verdict> read_exempt_time(Draft& draft, std::string_view value) {
  return seconds_into<&PreemptPolicy::exempt_seconds>(draft, is_unlimited(value) ? "0" : value);
}

constexpr KeyRow kPreemptFlags[] = {
    {"send_user_signal", set_to<true, &ClusterConfig::preempts_with_user_signal>},
    unsupported("min_exempt_priority reclaim_licenses reorder_count strict_order youngest_first",
                "the choice of jobs to preempt cannot be tuned"),
    unsupported("suspend_grace_time", "a job is stopped a quarter of a second after SIGTSTP"),
};

constexpr KeyRow kSchedulerKeys[] = {
    {"SchedulerType", read_type},
    {"SchedulerParameters", flags_of<kSchedulerFlags>},
    {"DependencyParameters", flags_of<kDependencyFlags>},
    {"BackfillPolicy", read_backfill_policy},
    {"BackfillDepth", kReadDepth},
    {"PreemptType", read_preempt_type},
    {"PreemptMode", read_cluster_preempt_mode},
    {"PreemptExemptTime", read_exempt_time},
    {"PreemptParameters", flags_of<kPreemptFlags>},
    {"OverTimeLimit", over_minutes_into<&ClusterConfig::over_minutes>},
    {"MaxBatchRequeue", into<&ClusterConfig::most_requeues>},
    unsupported("SchedulerTimeSlice", "jobs do not take turns on a CPU"),
};

}  // namespace

Result<Verdict> read_preempt_mode(std::string_view value, PreemptMode& mode) {
  mode = PreemptMode::kOff;
  bool gang = false;
  Verdict verdict;
  for (const std::string_view flag : split(value, ',')) {
    if (is_one_of(flag, "cancel requeue suspend on") && mode != PreemptMode::kOff) {
      return fail("expected only one of CANCEL, REQUEUE and SUSPEND");
    }
    if (is_one_of(flag, "cancel")) {
      mode = PreemptMode::kCancel;
    } else if (is_one_of(flag, "requeue")) {
      mode = PreemptMode::kRequeue;
    } else if (is_one_of(flag, "suspend on")) {
      mode = PreemptMode::kSuspend;
    } else if (is_one_of(flag, "gang")) {
      gang = true;
    } else if (is_one_of(flag, "within priority checkpoint")) {
      verdict = {KeySupport::kUnsupported, format("{}: without effect", flag)};
    } else if (!is_one_of(flag, "off cluster")) {
      return fail("expected OFF, CANCEL, REQUEUE or SUSPEND,GANG");
    }
  }
  // Slurm needs GANG to resume the jobs that it has suspended.
  if (!gang || mode == PreemptMode::kSuspend) return verdict;
  return Verdict{KeySupport::kUnsupported, "GANG: jobs do not take turns on a CPU"};
}

std::span<const KeyRow> scheduler_keys() { return kSchedulerKeys; }

}  // namespace bulkhead::inline config
