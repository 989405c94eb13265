#include <optional>

#include "api/session/session.h"
#include "api/submit/context.h"
#include "front/cli/commands.h"
#include "front/cli/submit/granted_job.h"
#include "front/cli/submit/read_options.h"
#include "front/cli/submit/wait_progress.h"
#include "front/console/console.h"

namespace bulkhead::front::inline cli {
namespace {

Result<> add_environment(api::JobOptions& options) {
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
  const auto submitted = submit_job(session, std::move(options->submit));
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
