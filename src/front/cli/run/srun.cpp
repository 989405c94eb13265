#include <algorithm>

#include "api/submit/components.h"
#include "base/poll_set.h"
#include "front/cli/commands.h"
#include "front/cli/run/running_job.h"
#include "front/cli/run/step_launch.h"
#include "front/cli/run/step_request.h"
#include "front/cli/submit/granted_job.h"
#include "front/cli/submit/read_options.h"
#include "front/console/console.h"
#include "model/het_job.h"

namespace bulkhead::front::inline cli {
namespace {

// The step before this one has often ended a moment ago, and its record is still on its way.
constexpr std::chrono::milliseconds kQuietWait(500);
constexpr std::chrono::milliseconds kQuietPause(1);

// `own` has the components of a job that srun has made, and is empty inside a job.
CreateHetStep make_requests(const api::JobOptions& options, JobId job,
                            const std::vector<Job>& own) {
  CreateHetStep all;
  for (size_t i = 0; i <= options.companions.size(); ++i) {
    const api::JobOptions& part = i == 0 ? options : options.companions[i - 1];
    const api::BorrowedEnvironment borrowed(part.step.group_environment);
    all.parts.push_back(i < own.size() ? make_step_request(part, own[i])
                                       : make_step_request(part, job));
    all.parts.back().job = job;
    all.groups.push_back(part.step.het_group.value_or(0));
  }
  return all;
}

// If some are missing, the job has ended, and the request for the step will say why.
std::vector<Job> with_companions(api::Session& session, Job leader) {
  const ListJobs listing{.filter = {.jobs = {{leader.id}}}};
  const bool has_companions = is_het(leader);
  std::vector<Job> all;
  all.push_back(std::move(leader));
  if (!has_companions) return all;
  (void)session.for_each_page(listing, [&](JobPage& page) {
    for (JobView& view : page.jobs) {
      if (view.job.run && het_offset(view.job) == all.size()) all.push_back(std::move(view.job));
    }
  });
  return all;
}

// Asks once, for all parts.
api::Answer<StepParts> ask_for_parts(api::Session& session, const api::JobOptions& options,
                                     const CreateHetStep& request) {
  const CreateStep& first = request.parts.front();
  StepParts parts;
  if (!options.step.het_group) {
    BH_LET(StepGranted granted, ask_for_job<StepGranted>(session, options, first.job, first));
    parts.push_back({&options, std::move(granted)});
    return parts;
  }
  BH_LET(HetStepGranted all, ask_for_job<HetStepGranted>(session, options, first.job, request));
  for (StepGranted& granted : all.parts) {
    parts.push_back(
        {parts.empty() ? &options : &options.companions.at(parts.size() - 1), std::move(granted)});
  }
  return parts;
}

bool is_busy(const api::Answer<StepParts>& answer) {
  return !answer && answer.error().kind == RefusalKind::kBusy;
}

api::Answer<StepParts> create_step(api::Session& session, const api::JobOptions& options,
                                   CreateHetStep all) {
  CreateStep& request = all.parts.front();
  const auto patience = std::max<std::chrono::milliseconds>(
      kQuietWait, std::chrono::seconds(options.immediate_seconds.value_or(0)));
  const Instant give_up = SteadyClock::now() + patience;
  const auto ask = [&] { return ask_for_parts(session, options, all); };
  auto answer = ask();
  for (auto pause = kQuietPause; is_busy(answer) && SteadyClock::now() < give_up;) {
    PollSet().wait(SteadyClock::now() + pause);
    pause = std::min(2 * pause, kQuietWait / 2);
    answer = ask();
  }
  if (!is_busy(answer) || options.immediate_seconds) return answer;
  if (!options.quiet) {
    print_message(format("Job {} step creation temporarily disabled, retrying ({})", request.job,
                         answer.error().message.text));
  }
  const RefusalCode waited_for = answer.error().message.code;
  request.wait = true;
  // Only a suspended job is too busy even to keep the request waiting.
  while (is_busy(answer = ask())) PollSet().wait(SteadyClock::now() + kQuietWait);
  if (!answer || options.quiet) return answer;
  if (options.verbosity > 0 && waited_for == kNodesBusy)
    print_message(format("Step completed in JobId={}, retrying", request.job));
  print_message(
      format("Step created for StepId={}.{}", request.job, answer->front().granted.step.id));
  return answer;
}

// Frees what the step holds now, not when its nodes tire of waiting for srun.
void withdraw(api::Session& session, const api::JobOptions& options, const Step& step,
              const Error& error) {
  if (!options.step.job) {
    (void)session.ask<Changed>(ReleaseJob{step.attempt.job, 1, 0, error.message});
  } else {
    (void)session.ask<Changed>(SignalJobs{{.jobs = {{.id = step.attempt.job, .step = step.id}}}});
  }
}

// MaxMemPerCPU or job_submit.lua may have given each task more CPUs. With the typed number, the
// step would fill them with more tasks.
void follow_own_job(api::JobOptions& options, const std::vector<Job>& components) {
  for (size_t i = 0; i < components.size() && i <= options.companions.size(); ++i) {
    api::JobOptions& part = i == 0 ? options : options.companions[i - 1];
    uint32_t& cpus = part.submit.spec.resources.cpus_per_task;
    if (cpus != 0) cpus = components[i].spec->resources.cpus_per_task;
  }
}

// Whether the job has shrunk below the number of nodes in its variables. The step then takes all.
bool follow_shrunk_job(api::Session& session, api::JobOptions& options, JobId job) {
  if (!options.step.inherits_node_count || options.step.het_group) return false;
  const auto found = find_running_job(session, std::to_string(job));
  Resources& asked = options.submit.spec.resources;
  if (!found || shares_of(found->job).size() >= asked.min_nodes) return false;
  const size_t nodes = shares_of(found->job).size();
  print_error(
      "SLURM_JOB_NUM_NODES environment variable conflicts with allocated node count ({} != {}).",
      asked.min_nodes, nodes);
  asked.min_nodes = asked.max_nodes = nodes;
  return true;
}

int srun_main(int argc, char** argv) {
  auto options = read_job_options(api::JobCommand::kSrun, argc, argv);
  if (!options) return options.error();
  api::Session session;
  std::optional<JobId> job = options->step.job;
  const bool tests = options->submit.test_only;
  if ((job || tests) && !names_this_cluster(session, *options)) return 1;
  if (tests) return predict_start(session, *options);
  if (const std::string& part = options->step.job_part; !part.empty()) {
    const auto found = find_running_job(session, part);
    if (!found) {
      print_refusal(format("Unable to confirm allocation for job {}", part), found.error());
      return 1;
    }
    job = found->job.id;
  }
  std::vector<Job> components;
  if (!job) {
    auto own = obtain_job(session, *options);
    if (!own) return own.error();
    job = own->job.id;
    components = with_companions(session, std::move(own->job));
    follow_own_job(*options, components);
  }
  const auto create = [&] {
    return create_step(session, *options, make_requests(*options, *job, components));
  };
  auto granted = create();
  const auto lacks_nodes = [&] {
    return !granted && granted.error().message.code == kInvalidNodeCount;
  };
  if (lacks_nodes() && follow_shrunk_job(session, *options, *job)) granted = create();
  if (lacks_nodes()) {
    print_error("{}", granted.error().detail_or_message());
    return 1;
  }
  if (!granted) {
    const bool is_over = !options->step.job && granted.error().kind == RefusalKind::kAlreadyEnded;
    const auto cause = is_over ? session.explain_end({*job}) : std::nullopt;
    print_refusal(format("Unable to create step for job {}", *job),
                  cause.value_or(granted.error()));
    return 1;
  }
  const Result<int> status = run_step(session, *granted);
  if (status) return *status;
  print_error("{}", status.error().message);
  for (const StepPart& part : *granted)
    withdraw(session, *options, part.granted.step, status.error());
  return 1;
}

}  // namespace

constexpr Command kSrunCommand{.name = "srun", .main = srun_main};

}  // namespace bulkhead::front::inline cli
