#include "api/views/job_row.h"

#include <algorithm>

#include "base/text.h"
#include "model/distribution.h"
#include "model/gpu_request.h"
#include "model/het_job.h"
#include "model/resizes.h"

namespace bulkhead::api::inline views {
namespace {

const Amendment* amendment_of(const Outcome* outcome) {
  return outcome != nullptr && outcome->amendment ? &*outcome->amendment : nullptr;
}

}  // namespace

int display_rank(JobState state) {
  using enum JobState;
  constexpr JobState kOrder[] = {kPending,   kRunning,   kCompleting,  kCompleted, kFailed,
                                 kCancelled, kTimeout,   kOutOfMemory, kNodeFail,  kRequeued,
                                 kSuspended, kPreempted, kDeadline};
  return static_cast<int>(std::ranges::find(kOrder, state) - kOrder);
}

Cell JobRow::id() const {
  const Job& record = job();
  std::string text = display_id(record);
  // The array's own record keeps its brackets until its last task starts.
  if (array_task(record) && record.id == record.array->id && record.state == JobState::kPending &&
      record.attempt == 0 && !context->splits_arrays) {
    const uint32_t throttle = record.array->throttle;
    text =
        format("{}_[{}{}]", record.id, array_tasks(), throttle != 0 ? format("%{}", throttle) : "");
  }
  if (step != nullptr) text.append(".").append(step_name(*step));
  // Sorts by array, then task, then step.
  constexpr int kTaskBits = 22;
  constexpr int kStepBits = 9;
  static_assert(kLargestIndex < 1U << kTaskBits);
  int64_t rank = int64_t{record.array ? record.array->id : record.id} << kTaskBits;
  if (record.array && !record.array->tasks.empty()) rank += record.array->tasks.front();
  rank <<= kStepBits;
  if (step != nullptr) rank += std::min(step->id, (1U << kStepBits) - 1);
  return {std::move(text), rank};
}

const std::vector<NodeShare>* JobRow::shares() const {
  if (step != nullptr) return &step->shares;
  return job().run ? &shares_of(job()) : nullptr;
}

const Outcome* JobRow::outcome() const {
  if (step != nullptr) return step->outcome && step->end_time != 0 ? &*step->outcome : nullptr;
  return job().outcome ? &*job().outcome : nullptr;
}

std::string JobRow::nodes() const { return shares() != nullptr ? folded_nodes(*shares()) : ""; }

UnixTime JobRow::start_time() const {
  if (step != nullptr) return step->start_time;
  return job().run ? job().run->start_time : 0;
}

UnixTime JobRow::end_time() const { return step != nullptr ? step->end_time : job().end_time; }

int64_t JobRow::elapsed() const {
  if (step == nullptr) return elapsed_seconds(job(), context->now);
  const int64_t span = (end_time() != 0 ? end_time() : context->now) - start_time();
  return std::max<int64_t>(0, span - suspended());
}

int64_t JobRow::suspended() const {
  if (!job().run) return 0;
  const Run& run = *job().run;
  const UnixTime until = end_time() != 0 ? end_time() : context->now;
  const int64_t going_on =
      run.suspend_time != 0 ? std::max<int64_t>(0, until - run.suspend_time) : 0;
  if (step == nullptr || (going_on == 0 && run.suspended_seconds == 0))
    return going_on + run.suspended_seconds;
  // Past suspensions are kept only as a sum. A step had at least the part that lies nowhere else.
  const int64_t span = until - start_time();
  return std::max(going_on, span - elapsed_seconds(job(), context->now));
}

JobState JobRow::recorded_state() const {
  if (step != nullptr && outcome() != nullptr) return outcome()->state;
  if (step != nullptr && job().state != JobState::kSuspended) return JobState::kRunning;
  return job().state == JobState::kCompleting ? JobState::kRunning : job().state;
}

Measured JobRow::total(UsageFigure figure) const {
  if (step != nullptr) return step->usage.*figure;
  Measured sum;
  for (const Step& part : view->steps) {
    if (const Measured amount = part.usage.*figure) sum = sum.value_or(0) + *amount;
  }
  // The job's own figure has logins too, but only the nodes that are done.
  return job().run ? std::max(sum, job().run->usage.*figure) : sum;
}

Measured JobRow::total_cpu_us() const {
  const Measured user_us = total(&Usage::user_cpu_us);
  const Measured system_us = total(&Usage::system_cpu_us);
  return user_us && system_us ? Measured(*user_us + *system_us) : std::nullopt;
}

uint32_t JobRow::time_limit() const {
  if (step != nullptr) return step->time_limit_minutes;
  return time_limit_of(job());
}

uint32_t JobRow::cpu_count() const {
  return shares() != nullptr ? total_cpus(*shares()) : least_cpus(request());
}

uint32_t JobRow::node_count() const {
  return shares() != nullptr ? shares()->size()
                             : std::max(least_nodes(request()), view->likely_nodes);
}

uint32_t JobRow::task_count() const {
  if (step != nullptr && step->id == kBatchStep) return 1;
  return shares() != nullptr ? total_tasks(*shares()) : least_tasks(request());
}

std::string JobRow::exit_code() const {
  return outcome() != nullptr ? format("{}:{}", outcome()->exit_code, outcome()->signal) : "0:0";
}

std::string JobRow::explanation() const {
  return outcome() != nullptr ? outcome()->explanation : "";
}

std::string JobRow::user() const {
  return spec().user.empty() ? cached_user_name(spec().uid) : spec().user;
}

UnixTime JobRow::eligible_time() const {
  const bool awaits_begin = job().state == JobState::kPending && job().hold == Hold::kNone &&
                            spec().begin_time > context->now;
  return awaits_begin ? spec().begin_time : job().eligible_time;
}

UnixTime JobRow::expected_start() const {
  if (job().run) return job().run->start_time;
  if (job().state != JobState::kPending) return job().end_time;
  if (view->estimate) return view->estimate->start_time;
  return spec().begin_time > context->now ? spec().begin_time : 0;
}

UnixTime JobRow::expected_end() const {
  if (job().end_time != 0) return job().end_time;
  if (time_limit() == kNoTimeLimit || expected_start() == 0) return 0;
  return expected_start() + (job().run ? job().run->suspended_seconds : 0) +
         UnixTime{time_limit()} * 60;
}

uint64_t JobRow::requested_memory_mb() const {
  const Resources& wanted = request();
  if (wanted.memory_per_cpu_mb) return *wanted.memory_per_cpu_mb * least_cpus(wanted);
  return std::max(wanted.memory_per_node_mb.value_or(0) * least_nodes(wanted),
                  least_gpus(wanted) * wanted.memory_per_gpu_mb);
}

std::string JobRow::reason() const {
  if (job().state == JobState::kPending) return text_or(view->wait_reason, "None");
  if (!job().outcome) return "None";
  if (job().outcome->cause == Cause::kLaunchFailure) return "JobLaunchFailure";
  switch (job().outcome->state) {
    case JobState::kFailed:
      return "NonZeroExitCode";
    case JobState::kTimeout:
      return "TimeLimit";
    case JobState::kOutOfMemory:
      return "OutOfMemory";
    case JobState::kNodeFail:
      return "NodeDown";
    case JobState::kDeadline:
      return "DeadLine";
    default:
      return "None";
  }
}

std::string JobRow::explained_reason() const {
  const bool is_unstarted = job().outcome && job().outcome->cause == Cause::kLaunchFailure;
  return is_unstarted ? text_or(job().outcome->explanation, reason()) : reason();
}

std::string JobRow::leftovers() const {
  if (!job().run) return "";
  std::vector<std::string> items;
  for (const Leftover& leftover : job().run->leftovers) {
    items.push_back(format("{}:{}", word_for(leftover.kind), leftover.count));
    if (leftover.bytes == 0) continue;
    items.back() += format("({})", size_cell((leftover.bytes + 1023) / 1024, 'K').text);
  }
  return join(items, ",");
}

Outcome JobRow::derived_outcome() const {
  constexpr uint32_t kSignalBits = 0x7F;
  const Amendment* amended = amendment_of(job().outcome ? &*job().outcome : nullptr);
  if (amended == nullptr || !amended->derived_status)
    return {.exit_code = job().run ? job().run->highest_step_exit : 0};
  const uint32_t signal = *amended->derived_status & kSignalBits;
  return {.exit_code = signal != 0 ? 0 : *amended->derived_status >> 8, .signal = signal};
}

std::string JobRow::system_comment() const {
  const Amendment* amended = amendment_of(outcome());
  return amended != nullptr && amended->system_comment ? *amended->system_comment : explanation();
}

std::string JobRow::extra() const {
  const Amendment* amended = amendment_of(outcome());
  return amended != nullptr && amended->extra ? *amended->extra : std::string(kept(Kept::kExtra));
}

UnixTime JobRow::resize_time() const {
  return was_resized(job()) ? job().run->resizes.back().time : 0;
}

std::string JobRow::derived_exit_code() const {
  const Outcome derived = derived_outcome();
  return format("{}:{}", derived.exit_code, derived.signal);
}

std::string JobRow::failed_node() const {
  const bool has_failed = job().outcome && job().outcome->state == JobState::kNodeFail;
  return has_failed && job().run ? job().run->failed_node : "";
}

uint32_t JobRow::priority() const {
  return view->priority == 0 && job().run ? job().run->priority : view->priority;
}

int64_t JobRow::waited() const {
  if (job().eligible_time == 0) return 0;
  const UnixTime until = job().state == JobState::kPending ? context->now : expected_start();
  return std::max<int64_t>(0, until - job().eligible_time);
}

std::string JobRow::planned_nodes() const {
  return view->estimate && !job().run ? view->estimate->node_list : "";
}

std::string JobRow::array_tasks() const {
  if (!job().array) return "";
  std::string text = job().array->tasks.to_string();
  if (job().array->throttle != 0 && !array_task(job()))
    text += format("%{}", job().array->throttle);
  return text;
}

std::string JobRow::command() const {
  std::string text = spec().command;
  if (text.empty()) return text;
  for (const std::string& argument : spec().arguments) text.append(" ").append(argument);
  return text;
}

std::string JobRow::dependencies() const {
  return job().dependencies ? job().dependencies->to_string() : "";
}

std::string JobRow::held_licenses() const {
  return job().run && !is_final(job().state) ? to_string(request().licenses) : "";
}

std::string JobRow::mail_user() const {
  if (!spec().mail.user.empty()) return spec().mail.user;
  const ClusterView* site = context->site();
  const std::string_view domain = site != nullptr ? setting(*site, "MailDomain") : "";
  return domain.empty() || domain == "(null)" ? user() : format("{}@{}", user(), domain);
}

uint32_t JobRow::least_cpus_per_node() const {
  return std::max(request().min_cpus_per_node,
                  std::max(1U, request().cpus_per_task) * std::max(1U, request().tasks_per_node));
}

bool JobRow::started_at_once() const {
  return spec().kind != JobKind::kBatch && start_time() == job().submit_time;
}

std::vector<std::string> JobRow::start_flags() const {
  if (!job().run) return {};
  if (job().run->backfilled) return {"SchedBackfill", "StartReceived"};
  return {started_at_once() ? "SchedSubmit" : "SchedMain", "StartReceived"};
}

uint32_t JobRow::switch_wait_seconds() const {
  return parse_number<uint32_t>(kept(Kept::kSwitchWait)).value_or(0);
}

std::string JobRow::distribution() const {
  if (step->id == kBatchStep) return "Unknown";
  const std::string name(word_for(dealing_over_nodes(*step)));
  return to_upper(name.substr(0, 1)) + name.substr(1);
}

Cell step_id(const JobRow& row) {
  Cell id = row.id();
  if (is_het(row.job())) id.text = format("{}.{}", row.job().id, step_name(*row.step));
  return id;
}

}  // namespace bulkhead::api::inline views
