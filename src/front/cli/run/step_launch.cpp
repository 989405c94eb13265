#include "front/cli/run/step_launch.h"

#include <unistd.h>

#include <csignal>

#include "api/submit/components.h"
#include "api/submit/context.h"
#include "api/submit/mpi_choice.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/hostlist.h"
#include "base/run_program.h"
#include "base/signals.h"
#include "base/text.h"
#include "front/cli/run/launch_lines.h"
#include "front/cli/run/multi_prog.h"
#include "front/cli/run/older_keepers.h"
#include "front/cli/run/running_job.h"
#include "front/cli/run/step_monitor.h"
#include "front/cli/run/step_request.h"
#include "front/cli/run/terminal.h"
#include "model/distribution.h"
#include "model/gpu_binding.h"
#include "model/het_job.h"
#include "model/job_environment.h"
#include "model/lists.h"

namespace bulkhead::front::inline cli {
namespace {

using Programs = std::vector<std::vector<std::string>>;

constexpr size_t kLargestProgramList = size_t{4} << 20;

// As it is, if it has a "/" or is not found.
std::string find_program(const std::string& name) {
  if (name.find('/') != name.npos) return name;
  const std::string path = get_variable("PATH").value_or("");
  for (const std::string_view directory : split(path, ':')) {
    std::string candidate = format("{}/{}", directory, name);
    if (directory.starts_with('/') && access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  return name;
}

void ask_for_terminal(int descriptor, AttachStep& request) {
  if (isatty(descriptor) != 0 && dup2(descriptor, STDIN_FILENO) >= 0)
    request.terminal = describe_terminal();
  if (!request.terminal)
    return print_error("Not using a pseudo-terminal, disregarding --pty option");
  overlay_variables(request.environment,
                    {format("SLURM_PTY_WIN_ROW={}", request.terminal->size.rows),
                     format("SLURM_PTY_WIN_COL={}", request.terminal->size.columns)});
}

AttachStep make_attach_request(const api::JobOptions& options, const Step& step) {
  const JobSpec& spec = options.submit.spec;
  const api::StepOptions& asked = options.step;
  AttachStep request{.attempt = step.attempt,
                     .step = step.id,
                     .command = options.command,
                     .environment = api::exported_environment(options, !asked.job),
                     .work_dir = spec.work_dir,
                     .label = asked.label,
                     .unbuffered = asked.unbuffered,
                     .process = spec.process,
                     .cpu_binding = asked.cpu_binding,
                     .threads_per_core = spec.resources.threads_per_core,
                     .gpus_per_task = asked.gpus_per_task,
                     .tasks_per_gpu = asked.tasks_per_gpu,
                     .task_prolog = asked.task_prolog,
                     .task_epilog = asked.task_epilog,
                     .keeps_counts = asked.keeps_counts && asked.job};
  request.log = asked.log;
  request.awaits_debugger = asked.awaits_debugger;
  // A job of srun's own has the signal in its spec.
  if (asked.job) request.warning = spec.warning;
  request.memory_binding = asked.memory_binding;
  request.tres_binding = step.id == kInteractiveStep ? "gres/gpu:none" : spec.launch.tres_binding;
  if (const std::string_view how = gpu_part_of(request.tres_binding);
      !how.empty() && step.id != kInteractiveStep)
    set_variable(request.environment, kGpuBindingVariable, how);
  request.own_variables = variables_of_options(options, step);
  if (asked.terminal) ask_for_terminal(*asked.terminal, request);
  // With --export=NONE the tasks have no PATH to be found by.
  if (!find_variable(request.environment, "PATH"))
    request.command.front() = find_program(request.command.front());
  return request;
}

Result<Programs> read_programs(const api::JobOptions& options, const Step& step) {
  if (!options.step.multi_prog) return Programs();
  if (options.step.broadcast) return fail("--bcast and --multi-prog cannot be used together");
  const std::string& file = options.command.front();
  BH_LET(const std::string text, read_file(file, kLargestProgramList));
  BH_LET(Programs programs, parse_task_programs(text, file, total_tasks(step.shares)));
  for (std::vector<std::string>& words : programs)
    words.insert(words.end(), options.command.begin() + 1, options.command.end());
  return programs;
}

// Returns the copy on each node, or nothing without --bcast.
Result<std::vector<FileDelivery>> broadcast_program(api::Session& session,
                                                    const api::JobOptions& options,
                                                    const Step& step) {
  std::vector<FileDelivery> copies;
  if (!options.step.broadcast) return copies;
  const std::string& place = *options.step.broadcast;
  const std::string& work_dir = options.submit.spec.work_dir;
  for (const NodeShare& share : step.shares) {
    std::string name = place;
    if (name.empty() || name.ends_with('/'))
      name += format("slurm_bcast_{}.{}_{}", step.attempt.job, step.id, share.node);
    copies.push_back({share.node, {resolve_path(work_dir, name), true, true}});
  }
  BH_LET(const Fd file,
         open_regular_file(resolve_path(work_dir, find_program(options.command[0]))));
  const auto errors = deliver_file(session, step.attempt, file.get(), copies);
  if (!errors.empty()) return fail("Failed to broadcast '{}': {}", options.command[0], errors[0]);
  return copies;
}

// SrunProlog or SrunEpilog, which get the step's command as their arguments.
Result<> run_srun_script(std::string_view kind, const std::string& path,
                         const api::JobOptions& options, const StepGranted& granted) {
  if (path.empty() || equals_ignoring_case(path, "none")) return {};
  ProgramCall call{path, options.command, current_environment(), ProgramOutput::kShown};
  call.arguments.insert(call.arguments.begin(), path);
  const std::string cluster = get_variable("SLURM_CLUSTER_NAME").value_or("");
  overlay_variables(call.environment, job_variables(granted.job, cluster));
  overlay_variables(call.environment,
                    step_variables(granted.step, fold_hostlist(node_names(granted.step.shares))));
  set_variable(call.environment, "SLURM_SCRIPT_CONTEXT", format("{}_srun", kind));
  unblock_signals();
  BH_LET(const ProgramEnd end, run_program(call));
  if (end.wait_status == 0) return {};
  return fail("srun {} failed rc = {}", kind, shell_status_of(end.wait_status));
}

// The job's script may go on as if the step had run, so its exit status will not tell. An srun that
// only looks into a job from outside has no say.
void report_lost_node(api::Session& session, const StepPart& part, const std::string& node) {
  const api::JobOptions& options = *part.options;
  const Step& step = part.granted.step;
  const JobId job = leader_of(part.granted.job);
  if (own_job() == job || !options.step.job)
    (void)ask_for_job<Changed>(session, options, job, LoseNode{step.attempt, node});
}

// A signal is left for the monitor to pass on, unless a node keeps the launch waiting.
Result<> start_on_nodes(api::Session& session, const StepPart& part, StepStreams& streams) {
  const Step& step = part.granted.step;
  BH_LET(const Fd endings, open_signal_queue(without_ignored({SIGINT, SIGTERM, SIGHUP, SIGQUIT})));
  RawTerminal::let_keys_signal(true);
  const auto refused = streams.start_nodes(session, endings.get());
  RawTerminal::let_keys_signal(false);
  if (!refused) return {};
  RawTerminal::restore();
  // The step has yet to be withdrawn, and a further signal may cut that short.
  while (take_signal(endings.get())) {
  }
  unblock_signals();
  const RefusalKind kind = refused->refusal.kind;
  if (kind != RefusalKind::kInvalid && kind != RefusalKind::kDenied)
    report_lost_node(session, part, refused->subject);
  if (!refused->refusal.detail.empty()) print_error("{}", refused->refusal.detail);
  return fail("Task launch for StepId={}.{} failed on node {}: {}", step.attempt.job,
              step_name(step.id), refused->subject, refused->refusal.message.text);
}

// srun's options, with the site's defaults.
api::StepOptions conduct_of(const api::JobOptions& options, const StepGranted& granted) {
  api::StepOptions conduct = options.step;
  if (!conduct.kill_on_bad_exit) conduct.kill_on_bad_exit = granted.kill_on_bad_exit;
  if (!conduct.wait_seconds) conduct.wait_seconds = granted.wait_seconds;
  conduct.kill_wait_seconds = granted.kill_wait_seconds;
  conduct.is_quiet = options.quiet;
  conduct.is_verbose = options.verbosity > 0;
  return conduct;
}

// What one part sends to its nodes.
struct PartLaunch {
  Programs programs;
  std::vector<FileDelivery> copies;
  AttachStep request;
};

Result<PartLaunch> prepare_part(api::Session& session, const StepPart& part) {
  const api::JobOptions& options = *part.options;
  const api::BorrowedEnvironment borrowed(options.step.group_environment);
  const Step& step = part.granted.step;
  PartLaunch launch;
  BH_LET(launch.programs, read_programs(options, step));
  BH_LET(launch.copies, broadcast_program(session, options, step));
  launch.request = make_attach_request(options, step);
  return launch;
}

// Adds each node's ranks to `ranks`.
Result<> add_nodes(const Step& step, PartLaunch& launch, StepStreams& streams, StepMonitor& monitor,
                   std::vector<std::vector<uint32_t>>& ranks) {
  auto& [programs, copies, request] = launch;
  const auto tasks = ranks_by_node(step);
  for (size_t i = 0; i < step.shares.size(); ++i) {
    const std::string& node = step.shares[i].node;
    if (!copies.empty()) request.command.front() = copies[i].request.path;
    if (!request.world.empty())
      set_variable(request.het_variables, "SLURM_NODEID", std::to_string(ranks.size()));
    request.programs.clear();
    for (const uint32_t task : tasks[i]) {
      if (!programs.empty())
        request.programs.push_back({std::move(programs[task - step.first_task])});
    }
    BH_LET(Fd control, streams.add_node(node, tasks[i], request));
    monitor.add_node(node, tasks[i], std::move(control));
    ranks.push_back(tasks[i]);
  }
  return {};
}

Result<StepMonitor> make_monitor(const StepPart& first, bool has_terminal) {
  api::StepOptions conduct = conduct_of(*first.options, first.granted);
  if (!has_terminal) conduct.terminal.reset();
  Step step = first.granted.step;
  step.attempt.job = leader_of(first.granted.job);
  return StepMonitor::make(step, std::move(conduct));
}

// If this fails half-way, closing the control sockets ends what has started.
Result<int> run_tasks(api::Session& session, const StepParts& parts) {
  const api::JobOptions& options = *parts.front().options;
  const StepGranted& granted = parts.front().granted;
  const Step& last = parts.back().granted.step;
  const uint32_t tasks = last.first_task + total_tasks(last.shares);
  MpiSettings offered = api::choose_mpi(options.step.mpi, granted.default_mpi, tasks);
  offered.world = format("bulkhead-{}-{}-{}", granted.job.id, granted.step.id, random_text(16));
  std::vector<PartLaunch> launches;
  JointStreams streams;
  for (const StepPart& part : parts) {
    BH_LET(launches.emplace_back(), prepare_part(session, part));
    AttachStep& request = launches.back().request;
    request.mpi = offered;
    if (!options.step.is_for_mpirun)
      api::drop_slurms_pmi_library(request.environment, request.mpi, tasks);
    request.world = joint_world(parts);
    request.het_variables = joint_variables(parts);
    const Step& step = part.granted.step;
    BH_LET(const auto warnings, adapt_to_keepers(request, part.granted.job, step));
    for (const std::string& warning : warnings) print_message("warning: " + warning);
    BH_LET(StepStreams own,
           StepStreams::open(part.options->submit.spec.streams, part.granted.job, step, request));
    streams.add(std::move(own), step.shares.size());
  }
  const bool has_terminal = launches.front().request.terminal.has_value();
  BH_LET(StepMonitor monitor, make_monitor(parts.front(), has_terminal));

  std::optional<RawTerminal> terminal;
  if (has_terminal) streams.of_part(0).start_input_with(terminal.emplace().typed_ahead());
  std::vector<std::vector<uint32_t>> ranks;
  for (size_t i = 0; i < parts.size(); ++i)
    BH_TRY(add_nodes(parts[i].granted.step, launches[i], streams.of_part(i), monitor, ranks));
  for (size_t i = 0; i < parts.size(); ++i)
    BH_TRY(start_on_nodes(session, parts[i], streams.of_part(i)));
  MpiCoordinator mpi(ranks, options.step.kill_on_bad_exit == false);
  const int status = monitor.run(streams, mpi);
  if (const auto node = monitor.lost_node()) {
    unblock_signals();
    for (const StepPart& part : parts) {
      if (holds(node_names(part.granted.step.shares), *node))
        report_lost_node(session, part, *node);
    }
  }
  return status;
}

}  // namespace

Result<int> run_step(api::Session& session, const StepParts& parts) {
  const SiteScripts& site = parts.front().granted.scripts;
  for (const auto& [options, granted] : parts) {
    if (options->verbosity > 0) announce_launch(granted);
    BH_TRY(run_srun_script("prolog", options->step.prolog.value_or(site.srun_prolog), *options,
                           granted));
  }
  Result<int> status = run_tasks(session, parts);
  for (const auto& [options, granted] : parts) {
    const Result<> ended = run_srun_script(
        "epilog", options->step.epilog.value_or(site.srun_epilog), *options, granted);
    if (!ended) print_error("{}", ended.error().message);
  }
  return status;
}

}  // namespace bulkhead::front::inline cli
