#include <algorithm>

#include "api/changes/cancel_request.h"
#include "api/views/selection.h"
#include "front/cli/commands.h"
#include "front/cli/control/prompt.h"
#include "front/cli/listing/queries.h"
#include "front/cli/own_job.h"
#include "front/console/console.h"

namespace bulkhead::front::inline cli {
namespace {

constexpr Flag kFlags[] = {
    {'A', "account", "LIST", "only jobs of these accounts", "SCANCEL_ACCOUNT"},
    {'b', "batch", "", "signal the script, not the steps", "SCANCEL_BATCH"},
    kClustersFlag,
    {0, "ctld", "", "leave the work to the controller, as always"},
    {'f', "full", "", "signal the script, its children and the steps", "SCANCEL_FULL"},
    {'H', "hurry", "", "stage out no burst buffer, as always"},
    {'i', "interactive", "", "ask about each job", "SCANCEL_INTERACTIVE"},
    {0, "me", "", "only my jobs"},
    {'n', "name jobname", "NAME", "only jobs with this name", "SCANCEL_NAME"},
    {'w', "nodelist", "HOSTS", "only jobs on these nodes"},
    {'p', "partition", "LIST", "only jobs in these partitions", "SCANCEL_PARTITION"},
    {'q', "qos", "LIST", "only jobs with these qualities of service", "SCANCEL_QOS"},
    {'Q', "quiet", "", "never report jobs that have ended"},
    {'R', "reservation", "LIST", "only jobs in these reservations"},
    {'s', "signal", "SIGNAL", "send this signal instead of cancelling"},
    {'t', "state", "LIST", "only jobs in these states", "SCANCEL_STATE"},
    {'u', "user", "LIST", "only jobs of these users", "SCANCEL_USER"},
    {'v', "verbose", "", "say what is done, and report jobs that have ended", "SCANCEL_VERBOSE"},
    {0, "wckey", "LIST", "only jobs with these wckeys", "SCANCEL_WCKEY"},
};

constexpr CommandSyntax kSyntax = {
    .operands = "[JOB[_TASKS][.STEP]...]",
    .summary = "Cancels jobs, array tasks or steps, or sends them a signal.",
    .example = "scancel 1234 '1240_[3-9]'",
    .flags = kFlags,
    .unsupported = "cron sibling",
};

api::CancelWords cancel_words(const CommandLine& line) {
  api::CancelWords words{.criteria = job_criteria(line), .signal = line.value("signal")};
  if (!line.operands.empty()) words.jobs = join(line.operands, ",");
  words.criteria.name = line.value("name");
  if (line.has("batch")) words.scope = SignalScope::kBatchScript;
  if (line.has("full")) words.scope = SignalScope::kEverything;
  return words;
}

// The parts of a job that the filter means: all of it, or some of its steps.
std::vector<JobSelector> parts_meant(const JobFilter& filter, const Job& job) {
  if (api::selects_part(filter.jobs, job, std::nullopt)) return {api::selector_of(job)};
  std::vector<JobSelector> parts;
  for (const JobSelector& selector : filter.jobs) {
    if (selects(selector, job)) parts.emplace_back(api::selector_of(job)).step = selector.step;
  }
  return parts;
}

// The end of the input is a no.
Result<bool> confirm(const SignalJobs& request, const JobSelector& target, const Job& job) {
  const std::string question = printable(
      format("{} {}_id={} name={} partition={} [y/n]? ", request.signal ? "Signal" : "Cancel",
             target.step ? "step" : "job", to_string(target), job.spec->name, partition_of(job)));
  while (true) {
    BH_LET(const std::optional<std::string> line, prompt_for_line(question));
    const std::string answer = to_lower(trim(line.value_or("n")));
    if (answer.starts_with('y') || answer.starts_with('n')) return answer.starts_with('y');
  }
}

// Those whose end is not decided yet.
Result<JobPage> fetch_active_jobs(api::Session& session, const JobFilter& filter) {
  BH_LET(JobPage queue, fetch_queue(session, {.filter = filter}));
  std::erase_if(queue.jobs,
                [](const JobView& view) { return view.job.state == JobState::kCompleting; });
  return queue;
}

// There is nothing to ask about them, which with --interactive is an error.
Result<> report_absent_jobs(const CommandLine& line, const JobFilter& filter,
                            const JobPage& queue) {
  Result<> outcome;
  for (const JobSelector& named : filter.jobs) {
    if (std::ranges::any_of(queue.jobs, [&](const JobView& it) { return selects(named, it.job); }))
      continue;
    if (!line.has("quiet"))
      print_refusal("Kill job error on job id " + to_string(named), {.message = kInvalidJobId});
    outcome = already_reported();
  }
  return outcome;
}

// Names the jobs one by one, so that each can be asked about or announced.
Result<std::vector<JobSelector>> choose_targets(const JobPage& queue, const CommandLine& line,
                                                const SignalJobs& request) {
  std::vector<JobSelector> chosen;
  bool has_target = false;
  for (const JobView& view : queue.jobs) {
    for (const JobSelector& target : parts_meant(request.filter, view.job)) {
      has_target = true;
      BH_LET(const bool is_chosen,
             line.has("interactive") ? confirm(request, target, view.job) : true);
      if (is_chosen) chosen.push_back(target);
    }
  }
  if (!has_target && line.has("verbose")) print_error("No active jobs match ALL job filters");
  return chosen;
}

void announce(const SignalJobs& request, const std::vector<JobSelector>& jobs) {
  const char* whole = request.scope == SignalScope::kBatchScript  ? "batch job"
                      : request.scope == SignalScope::kEverything ? "full job"
                                                                  : "job";
  for (const JobSelector& job : jobs) {
    const std::string subject = format("{} {}", job.step ? "step" : whole, to_string(job));
    print_message(request.signal ? format("Signal {} to {}", *request.signal, subject)
                                 : "Terminating " + subject);
  }
}

Result<> run_scancel(const CommandLine& line) {
  BH_LET(std::optional<SignalJobs> request, api::read_cancel_request(cancel_words(line)));
  if (!request) return {};
  api::Session session;
  BH_TRY(check_clusters_flag(session, line));
  std::vector<JobSelector> targets = request->filter.jobs;
  Result<> outcome;
  if (line.has("interactive") || (line.has("verbose") && targets.empty())) {
    BH_LET(const JobPage queue, fetch_active_jobs(session, request->filter));
    outcome = report_absent_jobs(line, request->filter, queue);
    BH_LET(targets, choose_targets(queue, line, *request));
    if (targets.empty()) return outcome;
    if (line.has("interactive")) request->filter.jobs = targets;
  }
  if (line.has("verbose")) announce(*request, targets);
  request->from_job = own_job();
  BH_LET(const Changed changed, reported(session.ask<Changed>(*request)));

  for (const auto& [subject, refusal] : changed.exceptions) {
    const bool is_gone =
        refusal.kind == RefusalKind::kUnknownJob || refusal.kind == RefusalKind::kAlreadyEnded;
    // A job that is gone needs no cancelling, but a signal to it was not delivered.
    const bool is_harmless = is_gone && (!request->signal || line.has("quiet"));
    if (!is_harmless) outcome = already_reported();
    if (is_harmless && !line.has("verbose")) continue;
    print_refusal("Kill job error on job id " + subject, refusal);
  }
  return outcome;
}

}  // namespace

constexpr Command kScancelCommand{"scancel", &kSyntax, run_scancel};

}  // namespace bulkhead::front::inline cli
