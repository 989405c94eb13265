#include "control/server/completion_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <thread>
#include <utility>

#include "base/clock.h"
#include "base/fd.h"
#include "base/run_program.h"
#include "base/text.h"
#include "base/units.h"
#include "base/users.h"
#include "control/server/await_program.h"
#include "io/log.h"
#include "model/file_pattern.h"
#include "model/het_job.h"
#include "model/job_environment.h"
#include "model/resizes.h"
#include "model/tres.h"

namespace bulkhead::control::inline server {
namespace {

// Each takes about a kilobyte.
constexpr size_t kMostWaitingCompletions = 50'000;
constexpr std::chrono::seconds kTimeForLastCompletions(5);
constexpr uint32_t kNoArrayTask = UINT32_MAX - 1;  // Slurm's

// The figures that the file and the script share.
struct Completion {
  Completion(const Job& job, std::map<GroupId, std::string>& groups)
      : start(job.run ? job.run->start_time : job.end_time),
        nodes(job.run ? job.run->allocation.node_list : ""),
        node_count(job.run ? shares_of(job).size() : 0),
        cpus(job.run ? total_cpus(shares_of(job)) : 0),
        exit_code(job.outcome ? format("{}:{}", job.outcome->exit_code, job.outcome->signal)
                              : "0:0"),
        derived_code(format("{}:0", job.run ? job.run->highest_step_exit : 0)) {
    const GroupId gid = job.spec->gid;
    if (!groups.contains(gid)) groups[gid] = find_group_name(gid).value_or(std::to_string(gid));
    group = groups[gid];
  }

  UnixTime start;
  std::string nodes;
  size_t node_count;
  uint32_t cpus;
  std::string exit_code;
  std::string derived_code;
  std::string group;
};

std::string tres_of(const Job& job) {
  const Resources& request = job.spec->resources;
  Tres tres = job.run ? allocated_tres(request, shares_of(job)) : requested_tres(request);
  if (job.run && job.run->allocation.billing != 0) tres["billing"] = job.run->allocation.billing;
  return list_tres(in_queue_order(tres), format_megabytes);
}

std::string completion_line(const Job& job, const Completion& it, const std::string& cluster) {
  const JobSpec& spec = *job.spec;
  const uint32_t minutes = time_limit_of(job);
  std::string line = format(
      "JobId={} UserId={}({}) GroupId={}({}) Name={} JobState={} Partition={} TimeLimit={} "
      "StartTime={} EndTime={} NodeList={} NodeCnt={} ProcCnt={} WorkDir={} ReservationName={} "
      "Tres={} Account={} QOS={} WcKey={} Cluster={} SubmitTime={} EligibleTime={} ",
      job.id, spec.user, spec.uid, it.group, spec.gid, spec.name, state_name(job.state),
      partition_of(job), minutes == kNoTimeLimit ? "UNLIMITED" : std::to_string(minutes),
      format_timestamp(it.start), format_timestamp(job.end_time),
      it.nodes.empty() ? "(null)" : it.nodes, it.node_count, it.cpus, spec.work_dir,
      spec.reservation, tres_of(job), spec.account, spec.qos, spec.wckey, cluster,
      format_timestamp(job.submit_time),
      job.eligible_time != 0 ? format_timestamp(job.eligible_time) : "Unknown");
  if (job.array)
    line += format("ArrayJobId={} ArrayTaskId={} ", job.array->id, job.array->tasks.to_string());
  if (is_het(job)) line += format("HetJobId={} HetJobOffset={} ", leader_of(job), het_offset(job));
  line += format("DerivedExitCode={} ExitCode={} ", it.derived_code, it.exit_code);
  return printable(line) + '\n';
}

Environment completion_variables(const Job& job, const Completion& it, const std::string& cluster) {
  const JobSpec& spec = *job.spec;
  const uint32_t minutes = time_limit_of(job);
  const BatchPaths paths = spec.kind == JobKind::kBatch ? batch_paths(job) : BatchPaths();
  const std::pair<const char*, std::string> values[] = {
      {"ACCOUNT", spec.account},
      {"ARRAYJOBID", std::to_string(job.array ? job.array->id : 0)},
      {"ARRAYTASKID", std::to_string(array_task(job).value_or(kNoArrayTask))},
      {"BATCH", spec.kind == JobKind::kBatch ? "yes" : "no"},
      {"CLUSTER", cluster},
      {"CONSTRAINTS", spec.resources.constraint},
      {"DEPENDENCY", job.dependencies ? job.dependencies->to_string() : ""},
      {"DERIVED_EC", it.derived_code},
      {"ELIGIBLE", std::to_string(job.eligible_time)},
      {"END", std::to_string(job.end_time)},
      {"EXITCODE", it.exit_code},
      {"GID", std::to_string(spec.gid)},
      {"GROUPNAME", it.group},
      {"JOBID", std::to_string(job.id)},
      {"JOBNAME", spec.name},
      {"JOBSTATE", std::string(state_name(job.state))},
      {"LIMIT",
       minutes == kNoTimeLimit ? "UNLIMITED" : format_long_duration(int64_t{minutes} * 60)},
      {"NODECNT", std::to_string(it.node_count)},
      {"NODES", it.nodes},
      {"PARTITION", partition_of(job)},
      {"PATH", kSystemPath},
      {"PROCS", std::to_string(it.cpus)},
      {"QOS", spec.qos},
      {"RESERVATION", spec.reservation},
      {"START", std::to_string(it.start)},
      {"STDERR", paths.error},
      {"STDIN", paths.input},
      {"STDOUT", paths.output},
      {"SUBMIT", std::to_string(job.submit_time)},
      {"UID", std::to_string(spec.uid)},
      {"USERNAME", spec.user},
      {"WORK_DIR", spec.work_dir}};
  Environment all;
  for (const auto& [name, value] : values) all.push_back(format("{}={}", name, printable(value)));
  if (is_het(job)) {
    all.push_back(format("HETJOBID={}", leader_of(job)));
    all.push_back(format("HETJOBOFFSET={}", het_offset(job)));
  }
  return all;
}

// Opened each time, so that it may be rotated. A pipe that nobody reads must not hold the thread.
Result<> append_to_file(const std::string& path, const std::string& text) {
  BH_LET(const Fd file, open_file(path, O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK, 0644));
  return write_all(file.get(), text);
}

Result<> run_completion_script(const std::string& path, Environment environment,
                               const std::atomic<bool>& is_stopping) {
  // The log is its output.
  BH_LET(
      const pid_t pid,
      start_program({{path}, std::move(environment), {kDevNull, STDOUT_FILENO, STDERR_FILENO}, [] {
                       setpgid(0, 0);
                     }}));
  return await_program(pid, path, is_stopping);
}

}  // namespace

CompletionLog::~CompletionLog() {
  const Instant give_up = SteadyClock::now() + kTimeForLastCompletions;
  while (waiting_ > 0 && SteadyClock::now() < give_up)
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  if (waiting_ > 0) log(Severity::kWarning, "JobCompLoc does not get {} jobs", waiting_.load());
  is_stopping_ = true;
}

void CompletionLog::record(const std::shared_ptr<const ClusterConfig>& cluster,
                           const Changes& committed) {
  if (cluster->upkeep.completion_sink == CompletionSink::kNone) return;
  std::vector<Job> ended;
  size_t dropped = 0;
  for (const Job& job : committed.jobs) {
    if (!is_final(job.state) || committed.is_amended(job)) continue;
    if (waiting_ + ended.size() < kMostWaitingCompletions) {
      std::ranges::move(split_at_resizes(job), std::back_inserter(ended));
    } else {
      ++dropped;
    }
  }
  if (dropped > 0) {
    log(Severity::kWarning, "JobCompLoc does not get {} jobs: {} are waiting", dropped,
        kMostWaitingCompletions);
  }
  if (ended.empty()) return;
  waiting_ += ended.size();
  worker_.post([this, cluster, jobs = std::move(ended)] {
    deliver(*cluster, jobs);
    waiting_ -= jobs.size();
  });
}

void CompletionLog::deliver(const ClusterConfig& cluster, const std::vector<Job>& jobs) {
  const std::string& path = cluster.upkeep.completion_path;
  std::map<GroupId, std::string> groups;
  if (cluster.upkeep.completion_sink == CompletionSink::kFile) {
    std::string text;
    for (const Job& job : jobs) text += completion_line(job, {job, groups}, cluster.name);
    if (const Result<> written = append_to_file(path, text); !written) {
      log(Severity::kWarning, "JobCompLoc does not get {} jobs: {}", jobs.size(),
          written.error().message);
    }
    return;
  }
  for (const Job& job : jobs) {
    if (is_stopping_) return;
    const Result<> ran = run_completion_script(
        path, completion_variables(job, {job, groups}, cluster.name), is_stopping_);
    if (!ran) log(Severity::kWarning, "JobCompLoc, for job {}: {}", job.id, ran.error().message);
  }
}

}  // namespace bulkhead::control::inline server
