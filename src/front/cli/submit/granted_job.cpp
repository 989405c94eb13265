#include "front/cli/submit/granted_job.h"

#include <unistd.h>

#include <csignal>

#include "base/clock.h"
#include "base/signals.h"
#include "base/text.h"
#include "front/console/console.h"

namespace bulkhead::front::inline cli {
namespace {

constexpr std::chrono::seconds kBellAfter(10);

bool is_salloc(const api::JobOptions& options) {
  return options.submit.spec.kind == JobKind::kAllocation;
}

tl::unexpected<int> refuse(const api::JobOptions& options, const Refusal& refusal) {
  print_refusal(is_salloc(options) ? "Job submit/allocate failed" : "Unable to allocate resources",
                refusal);
  return tl::unexpected(1);
}

// --immediate
tl::unexpected<int> give_up(RefusalMessage why, const Submitted& submitted) {
  print_refusal("Unable to allocate resources",
                {RefusalKind::kBusy, std::move(why), submitted.advice});
  return tl::unexpected(1);
}

void cancel(api::Session& session, JobId job) {
  // If this fails, the job still ends when its submitter is seen to have gone.
  session.set_patience(std::chrono::seconds(2));
  (void)session.ask<Changed>(SignalJobs{.filter = {.jobs = {{.id = job}}}});
}

struct Wait {
  api::Answer<Awaited> answer;
  std::optional<int> signal;  // that cut it short; SIGALRM for the time allowed
};

Wait await_start(api::Session& session, JobId job, uint32_t seconds_allowed) {
  std::vector<int> signals = without_ignored({SIGINT, SIGTERM, SIGHUP, SIGQUIT});
  signals.push_back(SIGALRM);
  sigset_t before;
  sigprocmask(SIG_SETMASK, nullptr, &before);
  const Result<Fd> queue = open_signal_queue(signals);
  session.interrupt_on(queue ? queue->get() : -1);
  alarm(seconds_allowed);
  Wait wait{session.ask<Awaited>(AwaitJob{.job = job})};
  alarm(0);
  session.interrupt_on(-1);
  while (const auto signal = queue ? take_signal(queue->get()) : std::nullopt) {
    if (*signal != SIGALRM || !wait.answer) wait.signal = signal;
  }
  sigprocmask(SIG_SETMASK, &before, nullptr);
  return wait;
}

}  // namespace

bool names_this_cluster(api::Session& session, const api::JobOptions& options) {
  if (options.clusters.empty() || equals_ignoring_case(options.clusters, "all")) return true;
  const auto cluster = session.ask<ClusterView>(ShowCluster{});
  if (!cluster) {
    print_refusal("", cluster.error());
    return false;
  }
  for (const std::string_view name : split(options.clusters, ',')) {
    if (equals_ignoring_case(name, cluster->name)) return true;
  }
  print_error("No cluster '{}' known by database; this one is '{}'.", options.clusters,
              cluster->name);
  return false;
}

Decision<Submitted> submit_job(api::Session& session, const Request& request) {
  auto submitted = session.ask<Submitted>(request);
  if (!submitted) return submitted;
  for (const std::string& message : submitted->messages) {
    for (const std::string_view line : split(trim(message), '\n')) print_message(line);
  }
  return submitted;
}

int predict_start(api::Session& session, const api::JobOptions& options) {
  const auto submitted = submit_job(session, api::submission_of(options));
  if (submitted && submitted->estimate) {
    const Estimate& start = *submitted->estimate;
    // The stray "a" is Slurm 25.05's, and scripts count the words.
    print_message(format("Job {} to start at {} a using {} processors on nodes {} in partition {}",
                         submitted->job, format_timestamp(start.start_time), start.cpus,
                         start.node_list, start.partition));
    return 0;
  }
  const Refusal refusal =
      submitted ? Refusal{.message = kNoSuchNodes, .detail = submitted->advice} : submitted.error();
  for (const std::string_view line : split(trim(refusal.detail), '\n')) print_error("{}", line);
  print_bare_error("allocation failure: " + refusal.message.text);
  return 1;
}

tl::expected<GrantedJob, int> obtain_job(api::Session& session, const api::JobOptions& options) {
  if (!names_this_cluster(session, options)) return tl::unexpected(1);
  auto submitted = submit_job(session, api::submission_of(options));
  if (!submitted) return refuse(options, submitted.error());
  const auto granted = [&](Job& job) {
    return GrantedJob{std::move(job), submitted->cluster, submitted->interactive_step_options};
  };
  // In Slurm a heterogeneous job always queues first, and scripts read its id from those messages.
  if (submitted->started && (options.companions.empty() || options.immediate_seconds))
    return granted(*submitted->started);

  const JobId id = submitted->job;
  const RefusalMessage& obstacle = submitted->obstacle;
  if (options.immediate_seconds == 0U) {
    cancel(session, id);
    if (obstacle.code == kJobIsHeld) return refuse(options, {.message = kDependencyProblem});
    return give_up(obstacle.text.empty() ? kNodesBusy : obstacle, *submitted);
  }
  if (!options.quiet) {
    if (!obstacle.text.empty()) print_message(obstacle.text);
    if (is_salloc(options)) print_message(format("Pending job allocation {}", id));
    print_message(format("job {} queued and waiting for resources", id));
    if (!submitted->advice.empty() && errors_go_to_terminal()) print_message(submitted->advice);
  }
  const Instant began = SteadyClock::now();
  Wait wait = await_start(session, id, options.immediate_seconds.value_or(0));
  if (wait.signal || !wait.answer) cancel(session, id);
  if (wait.signal == SIGALRM)
    return give_up(is_salloc(options) ? RefusalMessage("Connection timed out") : kNodesBusy,
                   *submitted);
  if (!wait.signal && !wait.answer) return refuse(options, wait.answer.error());
  if (!wait.signal && wait.answer->job.outcome &&
      wait.answer->job.outcome->cause == Cause::kControllerProlog)
    print_message(wait.answer->job.outcome->explanation);
  if (wait.signal || wait.answer->job.state != JobState::kRunning) {
    print_message(
        format("Job allocation {} has been revoked{}", id, is_salloc(options) ? "." : ""));
    return tl::unexpected(1);
  }
  if (!options.quiet) print_message(format("job {} has been allocated resources", id));
  if (is_salloc(options) && options.rings_bell && SteadyClock::now() - began > kBellAfter &&
      isatty(STDOUT_FILENO) != 0) {
    print("\a");
    flush_output();
  }
  return granted(wait.answer->job);
}

}  // namespace bulkhead::front::inline cli
