#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <utility>

#include "api/changes/edits.h"
#include "base/clock.h"
#include "model/gpu_request.h"
#include "model/lists.h"
#include "model/mail_events.h"

namespace bulkhead::api::inline changes {
namespace {

// The controller replaces some parts of a job whole, so an edit of one starts from the job's.
struct JobDraft {
  const Job& job;
  UnixTime now = 0;
  JobEdits edits;
  bool reads_job = false;

  Resources& resources() { return part(edits.resources, as_asked(job.spec->resources)); }
  Streams& streams() { return part(edits.streams, job.spec->streams); }
  Mail& mail() { return part(edits.mail, job.spec->mail); }

 private:
  template <class Part>
  Part& part(std::optional<Part>& edited, const Part& present) {
    reads_job = true;
    return edited ? *edited : edited.emplace(present);
  }
};

bool set_time_limit(JobDraft& draft, const KeyAssignment& assignment) {
  draft.edits.added_minutes = added_minutes(assignment);
  if (draft.edits.added_minutes) return true;
  uint32_t& minutes = draft.edits.time_limit_minutes.emplace();
  if (!assign_minutes(minutes, assignment)) return false;
  if (minutes == 0) minutes = kNoTimeLimit;
  return true;
}

// As the time limit that ends the job then. One that has not started counts from now.
bool set_end_time(JobDraft& draft, const KeyAssignment& assignment) {
  UnixTime end = 0;
  if (!assign_time(end, assignment, draft.now) || end <= draft.now) return false;
  draft.reads_job = true;
  const int64_t seconds = end - draft.now + elapsed_seconds(draft.job, draft.now);
  draft.edits.time_limit_minutes = std::min<int64_t>((seconds + 59) / 60, INT32_MAX);
  return true;
}

// "2" or "2-4"
bool set_node_count(JobDraft& draft, const KeyAssignment& assignment) {
  const size_t dash = assignment.value.find('-');
  const auto least = parse_number<uint32_t>(assignment.value.substr(0, dash));
  const auto most =
      dash == std::string::npos ? least : parse_number<uint32_t>(assignment.value.substr(dash + 1));
  if (assignment.sign != 0 || !least || !most || *least == 0 || *least > *most) return false;
  draft.reads_job = true;
  if (draft.job.run) {
    draft.edits.kept_node_count = std::clamp<size_t>(shares_of(draft.job).size(), *least, *most);
    return true;
  }
  draft.resources().min_nodes = *least;
  draft.resources().max_nodes = *most;
  return true;
}

// Those that a waiting job must have, or those that a running one keeps.
bool set_nodes(JobDraft& draft, const KeyAssignment& assignment) {
  if (!draft.job.run) return assign_hosts(draft.resources().required_nodes, assignment);
  draft.edits.kept_nodes = node_names(shares_of(draft.job));
  return assign_hosts(draft.edits.kept_nodes, assignment) && !draft.edits.kept_nodes.empty();
}

// "a:2,b", or a choice: "a:2|b"
bool set_licenses(JobDraft& draft, KeyAssignment assignment) {
  Resources& request = draft.resources();
  const bool is_choice = holds(assignment.value, '|');
  if (is_choice && holds(assignment.value, ',')) return false;
  std::ranges::replace(assignment.value, '|', ',');
  if (!assign_counted(request.licenses, assignment)) return false;
  request.license_choices = is_choice ? request.licenses : std::vector<Counted>();
  if (request.license_choices.size() > 1) request.licenses.resize(1);
  return true;
}

// A request has no total of CPUs, so it is spread over the tasks, or else over the nodes.
bool set_cpu_count(JobDraft& draft, const KeyAssignment& assignment) {
  uint32_t cpus = 0;
  const KeyAssignment least{.value = assignment.value.substr(0, assignment.value.find('-')),
                            .sign = assignment.sign};
  if (!assign(cpus, least) || cpus == 0) return false;
  Resources& request = draft.resources();
  const uint32_t tasks = std::max(1U, least_tasks(request));
  request.min_cpus_per_node = 0;
  if (request.tasks != 0 || (cpus % tasks == 0 && (request.cpus_per_task != 0 || tasks > 1))) {
    request.cpus_per_task = (cpus - 1) / tasks + 1;
  } else {
    const uint32_t nodes = std::max(1U, least_nodes(request));
    request.min_cpus_per_node = cpus / nodes + (cpus % nodes != 0 ? 1 : 0);
  }
  return true;
}

template <bool per_cpu>
bool set_memory(JobDraft& draft, const KeyAssignment& assignment) {
  Resources& request = draft.resources();
  (per_cpu ? request.memory_per_node_mb : request.memory_per_cpu_mb).reset();
  request.memory_per_gpu_mb = 0;
  return assign_megabytes(
      (per_cpu ? request.memory_per_cpu_mb : request.memory_per_node_mb).emplace(), assignment);
}

bool set_gres(JobDraft& draft, KeyAssignment assignment) {
  std::ranges::replace(assignment.value, '=', ':');
  std::vector<Counted> gres = gres_per_node(draft.resources());
  if (!assign_counted(gres, assignment)) return false;
  set_gres_per_node(draft.resources(), std::move(gres));
  return true;
}

// "gres/gpu:2" or "gres/gpu:a100=2", and for a task also "cpu=4". An empty value removes it.
template <auto number, bool is_per_task = false>
bool set_gpu_number(JobDraft& draft, KeyAssignment assignment) {
  std::ranges::replace(assignment.value, '=', ':');
  std::vector<Counted> items;
  if (!assign_counted(items, assignment)) return false;
  Resources& request = draft.resources();
  const Resources before = request;
  if (!is_per_task || items.empty() || assignment.value.find("gpu") != std::string::npos)
    request.*number = 0;
  std::string type;
  for (const Counted& item : items) {
    if (item.count > INT32_MAX) return false;
    if (item.name == "cpu" && is_per_task) {
      request.cpus_per_task = item.count;
      continue;
    }
    if (item.name != "gpu" || request.*number != 0) return false;
    request.*number = item.count;
    type = item.type;
  }
  follow_gpu_counts(request, before, gres_per_node(before), std::move(type));
  return true;
}

bool set_sharing(JobDraft& draft, const KeyAssignment& assignment) {
  Resources& request = draft.resources();
  if (!assign(request.oversubscribe, assignment)) return false;
  request.exclusive = !request.oversubscribe;
  return true;
}

constexpr Key<JobDraft> kKeys[] = {
    {"Account", 1, BH_SET(assign(d.edits.account.emplace(), a))},
    {"AdminComment", 6, BH_SET(assign(d.edits.admin_comment.emplace(), a))},
    {"ArrayTaskThrottle", 10, BH_SET(assign(d.edits.array_throttle.emplace(), a))},
    {"Comment", 3, BH_SET(assign(d.edits.comment.emplace(), a))},
    {"Contiguous", 3, BH_SET(assign(d.resources().contiguous, a))},
    {"CPUsPerTask", 9, BH_SET(assign(d.resources().cpus_per_task, a))},
    {"CpusPerTres", 11, BH_SET(set_gpu_number<&Resources::cpus_per_gpu>(d, a))},
    {"Deadline", 3, BH_SET(assign_time(d.edits.deadline.emplace(), a, d.now))},
    {"Dependency", 1, BH_SET(assign(d.edits.dependency.emplace(), a))},
    {"EligibleTime", 2, BH_SET(assign_time(d.edits.begin_time.emplace(), a, d.now))},
    {"EndTime", 2, set_end_time},
    {"ExcNodeList", 3, BH_SET(assign_hosts(d.resources().excluded_nodes, a))},
    {"Features", 1, BH_SET(assign(d.resources().constraint, a))},
    {"Gres", 2, BH_SET(set_gres(d, a))},
    {"JobName", 4, BH_SET(assign(d.edits.name.emplace(), a))},
    {"Licenses", 1, BH_SET(set_licenses(d, a))},
    {"MailType", 5, BH_SET(assign_parsed(d.mail().events, parse_mail_events(a.value), a))},
    {"MailUser", 5, BH_SET(assign(d.mail().user, a))},
    {"MemPerTres", 5, BH_SET(set_gpu_number<&Resources::memory_per_gpu_mb>(d, a))},
    {"MinCPUsNode", 4, BH_SET(assign(d.resources().min_cpus_per_node, a))},
    {"MinMemoryCPU", 10, set_memory<true>},
    {"MinMemoryNode", 10, set_memory<false>},
    {"MinTmpDiskNode", 5, BH_SET(assign_megabytes(d.resources().tmp_disk_mb, a))},
    {"Name", 2, BH_SET(assign(d.edits.name.emplace(), a))},
    {"Nice", 2, BH_SET(assign(d.edits.nice.emplace(), a))},
    {"NodeList", 8, set_nodes},
    {"NumCPUs", 6, set_cpu_count},
    {"NumNodes", 8, set_node_count},
    {"NumTasks", 8, BH_SET(assign(d.resources().tasks, a))},
    {"OverSubscribe", 2, set_sharing},
    {"Partition", 2, BH_SET(assign(d.edits.partition.emplace(), a))},
    {"Prefer", 3, BH_SET(assign(d.resources().preference, a))},
    {"Priority", 2, BH_SET(assign(d.edits.priority.emplace(), a))},
    {"QOS", 2, BH_SET(assign(d.edits.qos.emplace(), a))},
    {"ReqCores", 4, BH_SET(assign(d.resources().cores_per_socket, a))},
    {"ReqNodeList", 9, BH_SET(assign_hosts(d.resources().required_nodes, a))},
    {"ReqNodes", 8, set_node_count},
    {"ReqProcs", 8, BH_SET(assign(d.resources().tasks, a))},
    {"ReqSockets", 4, BH_SET(assign(d.resources().sockets_per_node, a))},
    {"ReqThreads", 4, BH_SET(assign(d.resources().threads_per_core, a))},
    {"Requeue", 4, BH_SET(assign(d.edits.requeue.emplace(), a))},
    {"ReservationName", 3, BH_SET(assign(d.edits.reservation.emplace(), a))},
    {"Shared", 2, set_sharing},
    {"SiteFactor", 5, BH_SET(assign(d.edits.site_factor.emplace(), a))},
    {"StartTime", 5, BH_SET(assign_time(d.edits.begin_time.emplace(), a, d.now))},
    {"StdErr", 6, BH_SET(assign(d.streams().error, a))},
    {"StdIn", 5, BH_SET(assign(d.streams().input, a))},
    {"StdOut", 6, BH_SET(assign(d.streams().output, a))},
    {"TasksPerNode", 2, BH_SET(assign(d.resources().tasks_per_node, a))},
    {"TimeLimit", 5, set_time_limit},
    {"TimeMin", 5, BH_SET(assign_minutes(d.edits.least_minutes.emplace(), a))},
    {"TresPerJob", 8, BH_SET(set_gpu_number<&Resources::gpus>(d, a))},
    {"TresPerNode", 11, BH_SET(set_gres(d, a))},
    {"TresPerSocket", 8, BH_SET(set_gpu_number<&Resources::gpus_per_socket>(d, a))},
    {"TresPerTask", 8, BH_SET(set_gpu_number<&Resources::gpus_per_task, true>(d, a))},
    {"WCKey", 2, BH_SET(assign(d.edits.wckey.emplace(), a))},
    {"WorkDir", 2, BH_SET(assign(d.edits.work_dir.emplace(), a))},
};

}  // namespace

std::vector<std::string_view> job_edit_keys() { return key_names(kKeys); }

Result<JobEdits> read_step_edits(const Assignments& assignments) {
  constexpr Key<JobDraft> kStepKeys[] = {{"TimeLimit", 2, set_time_limit}};
  const Job any_job;
  JobDraft draft{any_job};
  BH_TRY(apply_keys(kStepKeys, assignments, draft));
  return draft.edits;
}

Result<JobEdits> read_job_edits(const Assignments& assignments, const Job& job, UnixTime now) {
  JobDraft draft{job, now};
  BH_TRY(apply_keys(kKeys, assignments, draft));
  return draft.edits;
}

// A trial on no job in particular finds the errors, and whether each job must be read.
Result<std::optional<JobEdits>> read_edits_for_any_job(const Assignments& assignments) {
  const Job any_job{.spec = std::make_shared<JobSpec>()};
  JobDraft trial{any_job, unix_now()};
  BH_TRY(apply_keys(kKeys, assignments, trial));
  constexpr int64_t kLargestFactor = INT32_MAX - 2;  // Slurm's
  if (std::abs(int64_t{trial.edits.site_factor.value_or(0)}) > kLargestFactor)
    return fail("SiteFactor value out of range (+/- {})", kLargestFactor);
  if (trial.reads_job) return std::nullopt;
  return std::move(trial.edits);
}

}  // namespace bulkhead::api::inline changes
