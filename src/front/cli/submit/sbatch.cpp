#include <sys/resource.h>

#include <algorithm>
#include <optional>

#include "api/session/session.h"
#include "api/submit/context.h"
#include "base/environment.h"
#include "base/progress.h"
#include "base/units.h"
#include "front/cli/commands.h"
#include "front/cli/submit/granted_job.h"
#include "front/cli/submit/read_options.h"
#include "front/console/console.h"

namespace bulkhead::front::inline cli {
namespace {

constexpr std::chrono::seconds kShortestLookPause(1);
constexpr std::chrono::seconds kLongestLookPause(30);
// The failures of a large array take a while to count.
constexpr int kPauseToLook = 20;

std::string standing_of(const JobView& view, UnixTime now) {
  const Job& job = view.job;
  const std::string text = format("Job {} {}", job.id, state_name(job.state));
  if (!job.run) return view.wait_reason.empty() ? text : format("{} ({})", text, view.wait_reason);
  return format("{} for {} on {}", text, format_short_duration(elapsed_seconds(job, now)),
                job.run->allocation.node_list);
}

// What --wait shows on a terminal. It connects only when it is first asked, and asks the controller
// once a second at most.
class WaitProgress {
 public:
  WaitProgress(const std::string& state_directory, JobId job)
      : session_(state_directory), job_(job) {
    session_.set_patience(std::chrono::seconds(0));
  }

  Progress describe() {
    const Instant began = SteadyClock::now();
    if (began < next_look_) return latest_;
    latest_ = look().value_or(Progress{format("Job {}: the controller does not answer", job_)});
    const Instant now = SteadyClock::now();
    next_look_ = now + std::clamp<Instant::duration>((now - began) * kPauseToLook,
                                                     kShortestLookPause, kLongestLookPause);
    return latest_;
  }

 private:
  api::Answer<Progress> look() {
    std::string standing = format("Job {} has ended", job_);
    uint64_t running = 0;
    uint64_t waiting = 0;
    BH_TRY(session_.for_each_page(ListJobs{.filter = {.jobs = {{.id = job_}}}}, [&](JobPage& page) {
      for (const JobView& view : page.jobs) {
        (view.job.run ? running : waiting) += tasks_in(view.job);
        if (view.job.array) {
          tasks_ = view.job.array->count;
        } else {
          standing = standing_of(view, page.now);
        }
      }
    }));
    if (tasks_ == 0) return Progress{standing};
    const uint64_t ended = tasks_ - std::min(tasks_, running + waiting);
    if (ended != ended_) BH_TRY(count_failures(ended));
    return Progress{
        format("Array {}: {} done, {} failed, {} running, {} waiting", job_,
               ended - std::min(ended, failed_), std::min(ended, failed_), running, waiting),
        static_cast<double>(ended) / static_cast<double>(tasks_)};
  }

  api::Answer<void> count_failures(uint64_t ended) {
    ListHistory listing{.filter = {.jobs = {{.id = job_}}}};
    for (const JobState state : all_job_states()) {
      if (is_final(state) && state != JobState::kCompleted && state != JobState::kRequeued)
        listing.filter.states.push_back(state);
    }
    uint64_t failed = 0;
    BH_TRY(session_.for_each_page(listing, [&](JobPage& page) {
      for (const JobView& view : page.jobs) failed += tasks_in(view.job);
    }));
    ended_ = ended;
    failed_ = failed;
    return {};
  }

  api::Session session_;
  JobId job_;
  Progress latest_;
  Instant next_look_;
  uint64_t tasks_ = 0;  // 0: it is no array
  uint64_t ended_ = 0;
  uint64_t failed_ = 0;  // of those
};

Result<> add_environment(api::JobOptions& options) {
  set_variable(options.variables, "SLURM_PRIO_PROCESS",
               std::to_string(getpriority(PRIO_PROCESS, 0)));
  options.submit.environment = api::exported_environment(options, true);
  size_t size = 0;
  for (const std::string& entry : options.submit.environment) size += entry.size() + 1;
  if (size <= kLargestEnvironment) return {};
  return fail("the environment is larger than {} MB; --export can pass on a part of it",
              kLargestEnvironment >> 20);
}

void announce(const api::JobOptions& options, const Submitted& submitted) {
  const bool with_cluster = !options.clusters.empty();
  if (!submitted.advice.empty() && errors_go_to_terminal())
    print_message("warning: " + submitted.advice);
  if (options.parsable) {
    print(format("{}{}\n", submitted.job, with_cluster ? ";" + submitted.cluster : ""));
  } else {
    print(format("Submitted batch job {}{}\n", submitted.job,
                 with_cluster ? " on cluster " + submitted.cluster : ""));
  }
}

int wait_for_end(api::Session& session, JobId job, bool is_quiet) {
  flush_output();
  WaitProgress progress(session.state_directory(), job);
  std::optional<ProgressLine> line;
  if (!is_quiet) line.emplace([&] { return progress.describe(); });
  const auto ended = session.ask<Awaited>(AwaitJob{.job = job, .until_end = true});
  if (!ended) {
    print_refusal(format("Unable to wait for job {}", job), ended.error());
    return 1;
  }
  const Boxed<Outcome>& outcome = ended->job.outcome;
  if (outcome && outcome->exit_code != 0) return static_cast<int>(outcome->exit_code);
  return ended->job.state == JobState::kCompleted ? 0 : 1;
}

int sbatch_main(int argc, char** argv) {
  auto options = read_job_options(api::JobCommand::kSbatch, argc, argv);
  if (!options) return options.error();
  if (const Result<> added = add_environment(*options); !added) {
    print_error("{}", added.error().message);
    return 1;
  }
  api::Session session;
  if (!names_this_cluster(session, *options)) return 1;
  if (options->submit.test_only) return predict_start(session, *options);
  api::JobOptions job{.submit = std::move(options->submit),
                      .companions = std::move(options->companions)};
  const auto submitted = submit_job(session, api::submission_of(std::move(job)));
  if (!submitted) {
    print_refusal("Batch job submission failed", submitted.error());
    return 1;
  }
  if (!options->quiet) announce(*options, *submitted);
  return options->wait ? wait_for_end(session, submitted->job, options->quiet) : 0;
}

}  // namespace

constexpr Command kSbatchCommand{.name = "sbatch", .main = sbatch_main};

}  // namespace bulkhead::front::inline cli
