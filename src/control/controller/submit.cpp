#include "control/controller/submit.h"

#include <algorithm>

#include "base/result.h"
#include "base/text.h"
#include "control/controller/admission.h"
#include "control/controller/dependencies.h"
#include "control/controller/handlers.h"
#include "control/controller/job_table.h"
#include "control/controller/lifecycle.h"
#include "control/controller/rights.h"
#include "control/controller/site_binding.h"

namespace bulkhead::control::inline controller {
namespace {

constexpr size_t kLongestKey = 64;
constexpr size_t kMostPairedTasks = 20'000;

Decision<ArrayPart> read_array(const State& state, std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  const size_t percent = text.find('%');
  const auto tasks = IndexSet::parse(text.substr(0, percent));
  const auto throttle =
      percent == std::string_view::npos ? 0U : parse_number<uint32_t>(text.substr(percent + 1));
  if (!tasks || !throttle || tasks->back() >= state.config.max_array_size) {
    return refuse("Invalid job array specification",
                  format("--array takes indexes from 0 to {}, as in 1,3-7,10-20:2%4",
                         std::min(state.config.max_array_size - 1, kLargestIndex)));
  }
  return ArrayPart{.id = state.next_job_id,
                   .tasks = *tasks,
                   .throttle = *throttle,
                   .count = tasks->size(),
                   .min = tasks->front(),
                   .max = tasks->back(),
                   .stride = tasks->ranges.size() == 1 ? tasks->ranges.front().stride : 1};
}

Decision<> check_room(const State& state, const Facts& facts, size_t ahead) {
  if (!facts.storage_fault.empty()) return refuse(facts.storage_fault);
  if (state.jobs.size() + ahead < state.config.max_job_count) return {};
  return refuse("Resource temporarily unavailable",
                format("the queue is full: MaxJobCount is {}", state.config.max_job_count));
}

Decision<> take_blobs(const Facts& facts, JobSpec& spec) {
  spec.script_digest.clear();
  spec.environment_digest.clear();
  if (spec.kind != JobKind::kBatch) return {};
  const Blob& script = facts.blobs.at(0);
  const Blob& environment = facts.blobs.at(1);
  if (script.bytes.empty()) return refuse(kNoScript);
  if (script.bytes.size() > kLargestScript || environment.bytes.size() > kLargestEnvironment)
    return refuse(format("A script and an environment may have {} MB each", kLargestScript >> 20));
  spec.script_digest = script.digest;
  spec.environment_digest = environment.digest;
  return {};
}

// A run of submissions mostly repeats one environment, and often one script.
void add_blob(std::vector<Blob>& blobs, Blob blob) {
  constexpr size_t kLookBack = 8;
  const auto is_same = [&](const Blob& other) { return other.digest == blob.digest; };
  if (std::none_of(blobs.end() - std::min(blobs.size(), kLookBack), blobs.end(), is_same))
    blobs.push_back(std::move(blob));
}

// With aftercorr each task waits for a job of its own, so each needs a record.
void apply_dependencies(State& state, Job& job, const Dependencies& dependencies,
                        const EndedTargets& ended) {
  for (Job* part = nullptr; part != &job;) {
    part = pairs_tasks(dependencies) ? &split_first_task(state, job) : &job;
    set_dependencies(state, *part, dependencies, ended);
  }
}

Decision<> reply_with_estimate(State& state, Asked& asked, const JobSpec& spec,
                               const std::string& advice) {
  if (!advice.empty()) return refuse(kInvalidTimeLimit, advice);
  Forecast* forecast = state.forecast_for(asked);
  if (forecast == nullptr) return {};
  Submitted reply{.job = state.next_job_id,
                  .cluster = state.config.name,
                  .estimate = forecast->estimate(std::make_shared<const JobSpec>(spec)),
                  .messages = std::move(asked.facts.messages)};
  if (reply.estimate) reply.estimate->start_time = std::max(reply.estimate->start_time, state.now);
  return state.answer(asked, std::move(reply));
}

}  // namespace

Decision<Admitted> admit_submission(State& state, Asked& asked, Submit& request, JobId id,
                                    const EndedTargets& ended) {
  const Caller& caller = asked.caller;
  Facts& facts = asked.facts;
  JobSpec& spec = request.spec;
  if (request.key.empty() || request.key.size() > kLongestKey || !spec.work_dir.starts_with('/') ||
      (spec.kind != JobKind::kBatch && !request.array.empty())) {
    return refuse("The submission is malformed");
  }
  spec.uid = caller.uid;
  spec.gid = caller.gid;
  spec.user = facts.user_name;
  BH_TRY(check_room(state, facts, id - state.next_job_id));
  BH_TRY(take_blobs(facts, spec));
  Admitted admitted{
      {.id = id, .hold = request.hold ? Hold::kByUser : Hold::kNone, .submit_time = state.now}};
  auto& [job, dependencies, advice] = admitted;
  BH_LET(dependencies, read_dependencies(state, request.dependency, ended));
  // An id that has not been given out is no job's, even if this one is about to get it.
  for (Dependency& item : dependencies.items) {
    if (item.job >= state.next_job_id) item.fulfilment = Fulfilment::kMet;
  }
  if (!request.array.empty()) {
    BH_LET(job.array.emplace(), read_array(state, request.array));
    if (pairs_tasks(dependencies) && job.array->count > kMostPairedTasks) {
      return refuse(kDependencyProblem,
                    format("aftercorr takes arrays of up to {} tasks", kMostPairedTasks));
    }
  }
  if (auto warning = apply_binding_policy(state.config.binding, spec.resources))
    facts.messages.push_back(std::move(*warning));
  BH_LET(advice, admit(state, spec,
                       {.group_names = facts.group_names,
                        .is_operator = is_operator(state, asked),
                        .is_companion = id != state.next_job_id},
                       tasks_in(job)));
  if (spec.kind != JobKind::kBatch && !request.outlives_submitter) {
    job.submitter.emplace() = {caller.node, caller.pid, caller.host_uptime};
  }
  return admitted;
}

void enter_submission(State& state, Admitted admitted, JobSpec spec, const EndedTargets& ended) {
  Job job = std::move(admitted.job);
  const Dependencies& dependencies = admitted.dependencies;
  state.counts.jobs_submitted += tasks_in(job);
  if (!admitted.advice.empty()) spec.notes.push_back(std::move(admitted.advice));
  job.spec = std::make_shared<const JobSpec>(std::move(spec));
  ++state.next_job_id;
  Job& added = add_job(state, std::move(job));
  if (!dependencies.items.empty()) apply_dependencies(state, added, dependencies, ended);
  watch_submitter(state, added);
}

Decision<> acknowledge_submission(State& state, Asked& asked, std::string key, JobId id,
                                  std::string advice) {
  Changes& changes = state.batch.changes;
  changes.keys.push_back({asked.caller.uid, std::move(key), id});
  for (Blob& blob : asked.facts.blobs) add_blob(changes.blobs, std::move(blob));
  return state.answer(asked, Submitted{id, state.config.name, std::nullopt, std::move(advice),
                                       std::nullopt, std::move(asked.facts.messages)});
}

Decision<> handle(State& state, Asked& asked, Submit& request) {
  if (const auto earlier = asked.facts.earlier_submission)
    return state.answer(asked, Submitted{*earlier, state.config.name});
  request.spec.het = {};
  const JobId id = state.next_job_id;
  const EndedTargets ended(asked.facts.ended);
  BH_LET(Admitted admitted, admit_submission(state, asked, request, id, ended));
  std::string advice = admitted.advice;
  if (request.test_only) return reply_with_estimate(state, asked, request.spec, advice);
  enter_submission(state, std::move(admitted), std::move(request.spec), ended);
  return acknowledge_submission(state, asked, std::move(request.key), id, std::move(advice));
}

}  // namespace bulkhead::control::inline controller
