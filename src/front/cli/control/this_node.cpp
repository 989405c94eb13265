// The verbs of scontrol that are about the node where it runs: its jobs, processes and daemons.
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "api/views/json/envelope.h"
#include "api/views/json/status_json.h"
#include "api/views/listed_nodes.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/pid_file.h"
#include "base/units.h"
#include "base/users.h"
#include "base/version.h"
#include "front/cli/control/verbs.h"
#include "front/cli/listing/queries.h"
#include "front/cli/print_document.h"
#include "front/cli/run/older_keepers.h"
#include "front/console/console.h"
#include "model/het_job.h"
#include "model/lists.h"
#include "tunnel/node_calls.h"

namespace bulkhead::front::inline cli {
namespace {

// A step on one node, or a job's logins there.
struct LocalStep {
  const Job* job = nullptr;
  StepId id = 0;
  std::string name;
  std::string node;
};

// Empty where all of the cluster's nodes are on this machine, and none is singled out.
std::string choose_node(const VerbCall& call, size_t place) {
  if (place < call.words.size()) return call.words[place];
  if (auto own = get_variable("SLURMD_NODENAME")) return *own;
  const StatePaths paths{call.session.state_directory()};
  return exists(paths.file(kNetworkMarker)) ? paths.relaying_agent() : "";
}

Result<JobPage> fetch_jobs_on(const VerbCall& call, const std::string& node,
                              std::vector<JobSelector> jobs = {}) {
  ListJobs listing{.filter = {.jobs = std::move(jobs)}, .with_steps = true};
  listing.filter.states = {JobState::kRunning, JobState::kSuspended, JobState::kCompleting};
  if (!node.empty()) listing.filter.nodes = {node};
  return fetch_queue(call.session, listing);
}

// Each job's steps come before its script, and that before its logins.
std::vector<LocalStep> steps_on(const JobPage& queue, const std::string& node) {
  std::vector<LocalStep> steps;
  for (const JobView& view : queue.jobs) {
    const auto add = [&](StepId id, const std::string& name, const std::vector<NodeShare>& shares) {
      for (const NodeShare& share : shares) {
        if (!share.released && (node.empty() || share.node == node))
          steps.push_back({&view.job, id, name, share.node});
      }
    };
    for (const bool scripts : {false, true}) {
      for (const Step& step : view.steps) {
        if ((step.id == kBatchStep) == scripts) add(step.id, step_name(step), step.shares);
      }
    }
    if (view.job.run) add(kLoginsOfJob, "extern", shares_of(view.job));
  }
  return steps;
}

// A step that is just starting or ending has none.
api::Answer<std::vector<StepProcess>> processes_of(const VerbCall& call, const LocalStep& step) {
  tunnel::NodeCalls calls(attempt_of(*step.job));
  calls.add(step.node, {.body = ReadMeter{attempt_of(*step.job), step.id, true}});
  calls.start(call.session);
  if (auto refused = calls.await_consent()) {
    if (refused->refusal.kind == RefusalKind::kAlreadyEnded) return std::vector<StepProcess>();
    return tl::unexpected(std::move(refused->refusal));
  }
  const auto* metered = calls.reply(0) ? std::get_if<Metered>(&*calls.reply(0)) : nullptr;
  return metered != nullptr ? metered->processes : std::vector<StepProcess>();
}

using ListedProcess = std::pair<const LocalStep*, StepProcess>;

// Other users' jobs are passed over, unless they were asked for.
Result<std::vector<ListedProcess>> list_processes(const VerbCall& call,
                                                  const std::vector<LocalStep>& steps,
                                                  bool were_named) {
  std::vector<ListedProcess> all;
  const Job* unlisted = nullptr;
  for (const LocalStep& step : steps) {
    if (step.job == unlisted || !check_lists_processes(*step.job)) {
      unlisted = step.job;
      continue;
    }
    const auto processes = processes_of(call, step);
    if (!processes && !were_named && processes.error().kind == RefusalKind::kDenied) continue;
    if (!processes) return report_refusal(format("job {}", step.job->id), processes.error());
    for (const StepProcess& process : *processes) all.emplace_back(&step, process);
  }
  return all;
}

void write_process(api::Document& out, const ListedProcess& listed) {
  const auto& [step, process] = listed;
  api::write_amount(out, "global_task_id", process.task);
  api::write_amount(out, "local_task_id", process.local_task);
  out.number("job_id", step->job->id);
  out.number("pid", process.pid);
  out.text("step_id", step->name);
}

Result<> list_steps_or_jobs(const VerbCall& call, bool with_steps) {
  if (call.words.size() > 1) return fail("This takes only the name of a node");
  const std::string node = choose_node(call, 0);
  BH_LET(const JobPage queue, fetch_jobs_on(call, node));
  std::vector<std::pair<JobId, std::string>> rows;
  for (const LocalStep& step : steps_on(queue, node)) {
    if (!with_steps || step.id != kLoginsOfJob)
      rows.emplace_back(step.job->id, with_steps ? step.name : "");
  }
  drop_repeats(rows);
  if (wants_document(call.line)) {
    return print_list(call.line, {.name = queue.cluster, .now = queue.now},
                      with_steps ? "steps" : "jobs", rows, [&](api::Document& out, auto& row) {
                        out.number("job_id", row.first);
                        if (with_steps) out.text("step_id", row.second);
                      });
  }
  if (rows.empty()) {
    print_bare_error("No slurmstepd's found on this node");
    return {};
  }
  print(with_steps ? "JOBID    STEPID  \n" : "JOBID\n");
  for (const auto& [job, step] : rows)
    print(with_steps ? format("{:<8} {:<8}\n", job, step) : format("{:<8}\n", job));
  return {};
}

// How many different texts the CPUs have in one of the kernel's files on their topology.
size_t count_groups(std::string_view file) {
  std::set<std::string> groups;
  for (const std::string& path :
       files_matching(format("/sys/devices/system/cpu/cpu[0-9]*/topology/{}", file))) {
    groups.insert(read_file(path).value_or(""));
  }
  return std::max<size_t>(1, groups.size());
}

}  // namespace

Result<> scontrol_list_pids(const VerbCall& call) {
  if (call.words.size() > 2) return fail("too many arguments for keyword:listpids");
  std::vector<JobSelector> named;
  if (!call.words.empty() && call.words.front() != "*") {
    const Result<std::vector<JobSelector>> jobs = api::parse_job_selectors(call.words.front());
    if (!jobs || jobs->size() != 1)
      return fail_bare(format("\"{}\" does not look like a jobid", printable(call.words.front())));
    named = *jobs;
  }
  const std::string node = choose_node(call, 1);
  BH_LET(const JobPage queue, fetch_jobs_on(call, node, named));
  std::vector<LocalStep> steps = steps_on(queue, node);
  const std::optional<StepId> only = named.empty() ? std::nullopt : named.front().step;
  std::erase_if(steps, [&](const LocalStep& step) { return step.id != only.value_or(step.id); });
  if (steps.empty() && named.empty()) return fail_bare("No job steps exist on this node.");
  if (steps.empty()) {
    const std::string place = printable(api::text_or(node, short_host_name()));
    const std::string id = to_string(named.front());
    return fail_bare(only ? format("StepId={} does not exist on node {}.", id, place)
                          : format("There are no steps for job {} on node {}.", id, place));
  }
  BH_LET(const std::vector<ListedProcess> processes, list_processes(call, steps, !named.empty()));
  if (wants_document(call.line)) {
    return print_list(call.line, {.name = queue.cluster, .now = queue.now}, "pids", processes,
                      write_process);
  }
  const auto number = [](std::optional<uint32_t> id) { return id ? std::to_string(*id) : "-"; };
  print("PID      JOBID    STEPID   LOCALID GLOBALID\n");
  for (const auto& [step, process] : processes) {
    print(format("{:<8} {:<8} {:<8} {:<7} {:<8} \n", process.pid, step->job->id, step->name,
                 number(process.local_task), number(process.task)));
  }
  return {};
}

Result<> scontrol_list_jobs(const VerbCall& call) { return list_steps_or_jobs(call, false); }
Result<> scontrol_list_steps(const VerbCall& call) { return list_steps_or_jobs(call, true); }

Result<> scontrol_pid_info(const VerbCall& call) {
  if (call.words.size() != 1) return fail("pidinfo takes the id of one process");
  const std::optional<int32_t> pid = parse_number<int32_t>(call.words.front());
  const std::string node = choose_node(call, 1);
  BH_LET(const JobPage queue, fetch_jobs_on(call, node));
  const std::vector<LocalStep> steps = steps_on(queue, node);
  BH_LET(const std::vector<ListedProcess> processes, list_processes(call, steps, false));
  for (const auto& [step, process] : processes) {
    if (process.pid != pid) continue;
    const Job& job = *step->job;
    const uint32_t minutes = time_limit_of(job);
    if (minutes == kNoTimeLimit)
      return finish_with(format("Slurm JobId={} has no time limit\n", job.id));
    const int64_t left =
        std::max<int64_t>(0, int64_t{minutes} * 60 - elapsed_seconds(job, queue.now));
    return finish_with(format("Slurm JobId={} ends at {}\nJob remaining time is {} seconds\n",
                              job.id, api::date_text(queue.now + left), left));
  }
  return fail_bare("Failed to locate job for requested pid");
}

Result<> show_agent(const VerbCall& call, const std::string& name) {
  const StatePaths paths{call.session.state_directory()};
  const std::string node =
      api::text_or(name, get_variable("SLURMD_NODENAME").value_or(paths.relaying_agent()));
  BH_LET(const api::ListedCluster cluster, fetch_cluster(call.session));
  const api::ListedNode* listed = cluster.find_node(node);
  const std::optional<int> pid = listed ? pid_file_holder(paths.agent_pid(node)) : std::nullopt;
  if (!pid) return fail("No agent of node {} runs on this host", node);
  BH_LET(const JobPage queue, fetch_jobs_on(call, node));
  std::vector<std::string> active;
  for (const LocalStep& step : steps_on(queue, node)) {
    if (step.id == kBatchStep) active.push_back(std::to_string(step.job->id));
    if (step.id < kLoginsOfJob) active.push_back(format("{}.{}", step.job->id, step.name));
  }
  const size_t cpus = sysconf(_SC_NPROCESSORS_ONLN);
  const size_t sockets = count_groups("physical_package_id");
  const size_t cores = count_groups("thread_siblings_list");
  const uint64_t memory = uint64_t(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  struct statvfs disk {};
  statvfs("/tmp", &disk);
  const std::string log_file = paths.file(format("agent-{}.log", node));
  const auto line = [](std::string_view label, const api::Cell& value) {
    print(printable(format("{:<24} = {}", label, value.text)) + '\n');
  };
  line("Active Steps", api::text_or(join(active, ", "), "NONE"));
  line("Actual CPUs", cpus);
  line("Actual Boards", 1);
  line("Actual sockets", sockets);
  line("Actual cores", cores / sockets);
  line("Actual threads per core", cpus / cores);
  line("Actual real memory", format("{} MB", memory / kMebibyte));
  line("Actual temp disk space", format("{} MB", disk.f_blocks * disk.f_frsize / kMebibyte));
  line("Boot time",
       api::time_cell(listed->readings ? listed->readings->agent_start_time : 0, "Unknown"));
  line("Hostname", short_host_name());
  line("Slurmd PID", *pid);
  line("Slurmd Debug", kUsualLogLevel);
  line("Slurmd Logfile", exists(log_file) ? log_file : "(null)");
  line("Version", kSlurmVersion);
  return {};
}

// Those that the configuration gives this host, by Slurm's names.
Result<> show_daemons(const VerbCall& call, const std::string& extra) {
  if (!extra.empty()) return fail("\"show daemons\" takes no argument, but got \"{}\"", extra);
  BH_LET(const ClusterView cluster, fetch_cluster(call.session));
  const StatePaths paths{call.session.state_directory()};
  const std::string host = short_host_name();
  const std::vector<api::Ping> pings = api::pings_of(cluster);
  const std::string own_agent = paths.relaying_agent();
  const bool is_everything = cluster.leader.empty();
  const auto is_node = [&](const NodeView& node) {
    return host_of(node.spec) == host || node.spec.name == own_agent;
  };
  std::vector<std::string> names;
  if (std::ranges::count(pings, host, &api::Ping::host) != 0 ||
      pid_file_holder(paths.controller_pid()))
    names.emplace_back("slurmctld");
  if (is_everything || std::ranges::any_of(cluster.nodes, is_node)) names.emplace_back("slurmd");
  return finish_with(join(names, " ") + '\n');
}

}  // namespace bulkhead::front::inline cli
