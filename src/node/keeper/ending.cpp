#include "node/keeper/ending.h"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "base/clock.h"
#include "base/memory_advice.h"
#include "base/units.h"

namespace bulkhead::node::inline keeper {
namespace {

constexpr uint32_t kOutOfMemorySignal = 125;  // what Slurm's ExitCode shows for OUT_OF_MEMORY

std::string peak_of(const StepEvidence& evidence) {
  return evidence.peak_bytes ? describe_peak(*evidence.peak_bytes, evidence.has_other_nodes) : "";
}

// A keeper does not ask the directory, which may stall.
std::string name_canceller(UserId uid, const JobSpec* job) {
  if (job != nullptr && uid == job->uid && !job->user.empty()) return job->user;
  return uid == 0 ? "root" : format("an operator (uid {})", uid);
}

std::string explain_stop(const StepEvidence& evidence, std::string_view subject) {
  const Outcome& stop = *evidence.stopped;
  const std::string after = format_long_duration(evidence.seconds);
  const std::string peak = peak_of(evidence);
  if (stop.state == JobState::kTimeout) {
    return format(
        "The {} was stopped at its time limit after {}{}; ask for more next time, such as "
        "--time={}.",
        subject, after, peak,
        format_long_duration(2 * std::max<int64_t>(1, (evidence.seconds + 30) / 60) * 60));
  }
  if (!stop.explanation.empty()) return stop.explanation;
  if (is_preemption(stop))
    return format("The job gave way to one of higher priority after {}{}.", after, peak);
  if (stop.state == JobState::kRequeued)
    return format("The job was requeued after {}{}, and will start again.", after, peak);
  if (!stop.cancelled_by) return "";
  return format("The {} was cancelled by {} after {}{}; it had hit no limit.", subject,
                name_canceller(*stop.cancelled_by, evidence.job), after, peak);
}

std::string explain_exit(const Outcome& outcome, const StepEvidence& evidence,
                         std::string_view subject) {
  const char* advice = evidence.hit_process_limit
                           ? "it had reached its process limit"
                           : "no limit caused this, so asking for more will not help";
  if (outcome.signal == SIGKILL || (outcome.signal != 0 && evidence.is_batch)) {
    return format("The {} was ended by signal {} ({}){}; {}.", subject, outcome.signal,
                  strsignal(static_cast<int>(outcome.signal)), peak_of(evidence), advice);
  }
  if (outcome.exit_code != 128 + SIGKILL) return "";
  return format("The {} itself exited with status 137{}; {}.", subject, peak_of(evidence), advice);
}

}  // namespace

Outcome judge_step(const StepEvidence& evidence) {
  const std::string_view subject = evidence.is_batch ? "job" : "step";
  if (const auto& memory = evidence.memory) {
    return {.state = memory->blames_job ? JobState::kOutOfMemory : JobState::kNodeFail,
            .signal = memory->blames_job ? kOutOfMemorySignal : SIGKILL,
            .cause = memory->cause,
            .explanation = memory->explanation,
            .killer = memory->killer};
  }
  const int status = evidence.wait_status;
  Outcome outcome{status == 0 ? JobState::kCompleted : JobState::kFailed,
                  static_cast<uint32_t>(WIFEXITED(status) ? WEXITSTATUS(status) : 0),
                  static_cast<uint32_t>(WIFSIGNALED(status) ? WTERMSIG(status) : 0),
                  WIFSIGNALED(status) ? Cause::kSignal : Cause::kExit};
  if (!evidence.launch_error.empty()) {
    outcome.state = JobState::kFailed;
    outcome.cause = Cause::kLaunchFailure;
    outcome.explanation = evidence.launch_error;
  } else if (evidence.stopped) {
    outcome.state = evidence.reached_limit ? JobState::kTimeout : JobState::kCancelled;
    outcome.cause = is_plain_exit(*evidence.stopped) ? Cause::kCancelled : evidence.stopped->cause;
    outcome.cancelled_by = evidence.stopped->cancelled_by;
    outcome.explanation = explain_stop(evidence, subject);
  } else {
    outcome.explanation = explain_exit(outcome, evidence, subject);
  }
  return outcome;
}

Outcome judge_share(const Outcome& script, const std::optional<Outcome>& ending,
                    const std::optional<Outcome>& step_memory_kill) {
  const bool was_cut_short = !is_plain_exit(script);
  Outcome outcome = ending.value_or(script);
  if (was_cut_short) outcome.explanation = script.explanation;
  // A job often hangs after a kill for memory, so that matters more than how the hang was ended.
  if (step_memory_kill && (ending ? script.state != JobState::kOutOfMemory : !was_cut_short))
    outcome.explanation = step_memory_kill->explanation;
  return outcome;
}

std::string cancellation_notice(std::string_view subject, std::string_view node, const Outcome& why,
                                int64_t now) {
  return format("slurmstepd: error: *** {} ON {} CANCELLED AT {}{} ***\n", subject, node,
                format_timestamp(now), reason_for_stop(why));
}

Usage to_usage(const CellUsage& measured) {
  return {.max_rss_bytes = measured.memory.most_need(),
          .max_rss_is_exact = measured.memory.is_exact(),
          .cache_bytes = measured.memory.most_cache(),
          .user_cpu_us = measured.user_cpu_us,
          .system_cpu_us = measured.system_cpu_us,
          .read_bytes = measured.read_bytes,
          .written_bytes = measured.written_bytes,
          .major_faults = measured.major_faults,
          .gpu_memory_bytes = measured.gpus.memory_bytes(),
          .gpu_busy_us = measured.gpus.busy_us()};
}

void add_leftover(std::vector<Leftover>& leftovers, Leftover found) {
  const auto same = std::ranges::find(leftovers, found.kind, &Leftover::kind);
  if (same == leftovers.end()) return leftovers.push_back(std::move(found));
  same->count += found.count;
  same->bytes += found.bytes;
}

}  // namespace bulkhead::node::inline keeper
