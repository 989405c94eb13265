#include "front/manage/run.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <nlohmann/json.hpp>

#include "api/submit/job_options.h"
#include "base/files.h"
#include "base/resident.h"
#include "base/signals.h"
#include "base/text.h"
#include "base/units.h"
#include "front/console/console.h"
#include "front/manage/children.h"
#include "node/contain/host.h"
#include "node/contain/node_tree.h"
#include "node/contain/reserve.h"
#include "node/keeper/keeper.h"

namespace bulkhead::front::inline manage {
namespace {

constexpr std::string_view kTreePrefix = "bulkhead-run-";

struct RunResult {
  AttemptEnded record;
  int wait_status = 0;
  double seconds = 0;
  uint32_t attempts = 1;
};

// What `bulkhead run --report` writes. A figure that could not be measured is null.
std::string report_as_json(const RunResult& result) {
  using Json = nlohmann::json;
  const AttemptEnded& record = result.record;
  const Usage& usage = record.usage;
  const auto figure = [](std::optional<uint64_t> value) { return value ? Json(*value) : Json(); };
  Json leftovers = Json::array();
  for (const Leftover& found : record.leftovers) {
    leftovers.push_back({{"kind", word_for(found.kind)},
                         {"count", found.count},
                         {"bytes", found.bytes},
                         {"examples", found.examples}});
  }
  const Json report{
      {"state", state_name(record.outcome.state)},
      {"cause", word_for(record.outcome.cause)},
      {"explanation", record.outcome.explanation},
      {"exit_code", shell_status_of(result.wait_status)},
      {"signal", WIFSIGNALED(result.wait_status) ? WTERMSIG(result.wait_status) : 0},
      {"attempts", result.attempts},
      {"elapsed_seconds", result.seconds},
      {"memory_limit_bytes", figure(record.memory_limit_bytes)},
      {"max_rss_bytes", figure(usage.max_rss_bytes)},
      {"max_rss_is_exact", usage.max_rss_is_exact},
      {"cache_bytes", figure(usage.cache_bytes)},
      {"user_cpu_us", figure(usage.user_cpu_us)},
      {"system_cpu_us", figure(usage.system_cpu_us)},
      {"read_bytes", figure(usage.read_bytes)},
      {"written_bytes", figure(usage.written_bytes)},
      {"leftovers", leftovers},
      {"guarantees", record.guarantees},
      {"warnings", record.warnings},
  };
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

// Starting from the CPU that the kernel chose for us spreads commands that run side by side.
Result<std::vector<uint32_t>> choose_cpus(uint32_t count) {
  std::vector<uint32_t> cpus = node::allowed_cpus();
  if (count > cpus.size())
    return fail("{} CPUs were asked for, and there are {}", count, cpus.size());
  const auto current = std::ranges::find(cpus, static_cast<uint32_t>(sched_getcpu()));
  std::rotate(cpus.begin(), current, cpus.end());
  cpus.resize(count);
  return cpus;
}

Result<KeeperStart> describe_job(const RunOptions& options,
                                 const std::vector<std::string>& command) {
  const auto parsed = api::parse_option_words(options.limits);
  if (!parsed) return fail("{}", parsed.error().message);
  JobSpec spec = parsed->submit.spec;
  spec.uid = geteuid();
  spec.gid = getegid();
  spec.arguments = command;
  const Resources& request = spec.resources;

  KeeperStart start;
  const bool limits_cpus = request.tasks != 0 || request.cpus_per_task != 0;
  if (limits_cpus) {
    BH_LET(start.host_cpus, choose_cpus(least_cpus(request)));
  }
  NodeShare share{.tasks = 1};
  const size_t cpus = limits_cpus ? start.host_cpus.size() : node::allowed_cpus().size();
  while (share.cpus.size() < cpus) share.cpus.push_back(share.cpus.size());
  share.memory_mb = request.memory_per_node_mb.value_or(request.memory_per_cpu_mb.value_or(0) *
                                                        least_cpus(request));

  start.site.node.memory_mb = node::read_host_memory().total / kMebibyte;
  ContainmentPolicy& policy = start.site.policy;
  policy.min_ram_mb = 1;
  policy.user_namespaces = !options.no_user_namespace;
  policy.guard = options.guard == "off"    ? GuardMode::kOff
                 : options.guard == "warn" ? GuardMode::kWarn
                                           : GuardMode::kKill;
  Job& job = start.launch.job;
  job.id = getpid();
  job.spec = std::make_shared<const JobSpec>(std::move(spec));
  job.run.emplace().allocation = {.shares = {share},
                                  .time_limit_minutes = time_limit_of(*job.spec),
                                  .host_ipc = job.spec->host_ipc};
  start.launch.environment = pack_environment(current_environment());
  return start;
}

// Those of a `bulkhead run` that was killed outright, once they are empty.
void remove_stale_trees(const node::NodeTree& tree) {
  if (tree.root.paths().empty()) return;
  for (const std::string& name : list_directory(parent_of(tree.root.paths().front()))) {
    if (!name.starts_with(kTreePrefix)) continue;
    const auto pid = parse_number<pid_t>(name.substr(kTreePrefix.size()));
    if (pid && kill(*pid, 0) != 0 && errno == ESRCH) tree.root.parent().child(name).remove();
  }
}

// A shell stops a loop for Ctrl-C only if its command dies of it.
int pass_on(int wait_status) {
  if (WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGINT) {
    reset_signals();
    raise(SIGINT);
  }
  return shell_status_of(wait_status);
}

RunResult run_attempt(KeeperStart start, const node::NodeFacts& facts, node::Reserve& reserve,
                      const KeeperFork& forked) {
  start.jobs_cap_bytes = reserve.refresh();
  start.launch.job.run->start_time = unix_now();
  const Instant began = SteadyClock::now();
  node::Uplink no_agent;
  node::Spares no_spares;
  node::JobSetting setting(std::move(start), facts, true);
  setting.stand_in = forked.stand_in;
  setting.callers_group = forked.callers_group;
  node::Keeper keeper(std::move(setting), no_agent, no_spares, Fd());
  // Left until the command has run for a moment, since most of the cost of a short run is here.
  const node::ExitRecord& record = keeper.run([&reserve, is_shielded = false]() mutable {
    reserve.refresh();
    if (std::exchange(is_shielded, true)) return;
    lock_program_pages();
    node::shield_from_oom_killer();
  });
  RunResult result{record.draft()};
  result.wait_status = record.script_status().value_or(W_EXITCODE(kRunFailure, 0));
  result.seconds = std::chrono::duration<double>(SteadyClock::now() - began).count();
  return result;
}

RunResult run_with_retries(KeeperStart start, const node::NodeTree& tree,
                           const KeeperFork& forked) {
  const node::NodeFacts facts = node::NodeFacts::read(tree.jobs);
  node::Reserve reserve(tree.jobs, {});
  const MemoryRetry retry = start.launch.job.spec->memory_retry;
  for (Job& job = start.launch.job;; ++job.attempt) {
    RunResult result = run_attempt(start, facts, reserve, forked);
    result.attempts = job.attempt + 1;
    if (job.attempt >= retry.tries_left || result.record.outcome.cause != Cause::kJobLimit ||
        getppid() != forked.stand_in)
      return result;
    uint64_t& memory_mb = shares_of(job).front().memory_mb;
    memory_mb = (memory_mb * retry.percent + 99) / 100;
    print_message(format("running it again with --mem={}", format_megabytes(memory_mb)));
  }
}

}  // namespace

Result<int> run_contained(const RunOptions& options, const std::vector<std::string>& command) {
  if (command.empty()) return fail("no command given, as in: bulkhead run --mem=2G -- make");
  BH_LET(KeeperStart start, describe_job(options, command));
  Fd report;
  if (!options.report.empty()) {
    BH_LET(report, open_file(options.report, O_WRONLY | O_CREAT | O_TRUNC, 0666));
  }
  // First, since on v2 this process must be alone in its cgroup.
  const node::NodeTree tree =
      node::NodeTree::make_flat(format("{}{}", kTreePrefix, getpid()), !start.host_cpus.empty());
  const Result<KeeperFork> forked = fork_keeper();
  if (!forked || forked->wait_status) {
    // A keeper that was killed has left them. An ordinary one may have, for a process that cannot
    // be.
    if (!forked || WIFSIGNALED(*forked->wait_status)) node::destroy_cgroups(tree.root.paths());
    return forked.map([](const KeeperFork& ended) { return pass_on(*ended.wait_status); });
  }
  const RunResult result = run_with_retries(std::move(start), tree, *forked);
  tree.root.remove();
  remove_stale_trees(tree);
  if (report && !write_all(report.get(), report_as_json(result)))
    return fail_errno("cannot write {}", options.report);
  return pass_on(result.wait_status);
}

}  // namespace bulkhead::front::inline manage
