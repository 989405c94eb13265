#include "slurm_plugin/watcher.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "base/files.h"
#include "base/text.h"
#include "base/users.h"
#include "node/contain/cgroup_limits.h"
#include "node/contain/processes.h"
#include "slurm_plugin/node_ledger.h"

namespace bulkhead::slurm_plugin {
namespace {

using std::chrono::seconds;

constexpr seconds kLookInterval(1);
// The epilog ends a job that is between steps. Should it never come, the controller is asked.
constexpr std::chrono::minutes kIdleBeforeAsking(10);
constexpr seconds kKillPatience(2);
constexpr seconds kReclaimPatience(2);
constexpr seconds kCountDyingEvery(10);
constexpr seconds kLedgerPatience(10);
// An answer that comes too late loses the verdict.
constexpr int kPercentForComments = 60;
constexpr int kPercentForRecord = 90;

// Less Slurm's own, which may be among the tasks.
node::MemoryWatch::Processes processes_in(const node::Cgroup& tasks,
                                          const std::vector<pid_t>& spared) {
  return [tasks, spared] {
    std::vector<pid_t> pids = tasks.processes();
    for (const pid_t pid : spared) std::erase(pids, pid);
    return pids;
  };
}

}  // namespace

Watcher::Watcher(PluginSettings settings, const SlurmOrigin& origin, uint32_t job, uint32_t uid,
                 Fd listener)
    : settings_(std::move(settings)),
      // A comment takes two calls.
      scontrol_(settings_.scontrol, origin, std::max(1U, settings_.timeout_seconds / 3)),
      listener_(std::move(listener)),
      job_(job),
      reporter_(settings_, scontrol_,
                {.job = job,
                 .uid = uid,
                 .node = origin.node,
                 .mode = settings_.acts ? "act" : "warn",
                 .start_time = unix_now()}),
      memory_({settings_.guard_watches, settings_.guard_kills, settings_.guard_seconds},
              node::MemoryWatch::Manager::kSlurm,
              {.node_is_full = slurm_node_is_full,
               .evict_larger_job =
                   [this](uint64_t need) { return evict_larger_job(settings_, job_, need); },
               .warn = [this](const std::string& text, bool /*is_urgent*/) { warn(text); }}) {}

void Watcher::run() {
  Instant next_look = SteadyClock::now() + kLookInterval;
  while (!is_concluded_ || !callers_.empty()) {
    PollSet set;
    set.add(listener_.get(), POLLIN, [this] { accept_callers(); });
    for (Caller& caller : callers_) set.add(caller.socket.get(), POLLIN, [&] { serve(caller); });
    memory_.watch(set);
    set.wait(next_look);
    asked_at_ = SteadyClock::now();  // for what nobody has asked for
    if (asked_at_ >= next_look) {
      tick();
      next_look = SteadyClock::now() + kLookInterval;
    }
    callers_.remove_if([](const Caller& caller) { return !caller.socket && !caller.step; });
    Lines unheard;
    if (is_over_ && !has_running_steps()) conclude(unheard);
  }
  leave();
}

void Watcher::accept_callers() {
  while (Fd socket{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)}) {
    ucred peer{};
    socklen_t size = sizeof peer;
    if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == 0)
      callers_.push_back({std::move(socket), peer.pid});
  }
}

void Watcher::serve(Caller& caller) {
  asked_at_ = SteadyClock::now();
  const auto request = receive_packet(caller.socket.get(), asked_at_);
  if (!request) return caller.socket.reset();
  const std::string verb = request->word(0);
  if (verb == "join") return admit_task(caller, request->word(1) == "yes");
  Lines reply{""};
  if (verb == "step") {
    open_step(caller, *request);
  } else if (verb == "task" && caller.step) {
    // Under namespace/linux, slurmstepd is in the job's PID namespace.
    const auto task =
        node::find_descendant(caller.pid, parse_number<pid_t>(request->word(1)).value_or(0));
    if (task) {
      find_cgroups(caller, *task);
    } else {
      warn("A guarantee was lost: a step's task was not found, so its memory goes unwatched.");
    }
  } else if (verb == "end" && caller.step) {
    for (std::string& line : close_step(caller, false)) reply.push_back(std::move(line));
  } else if (verb == "over") {
    is_over_ = true;
    if (!has_running_steps()) conclude(reply);
  } else if (verb == "evict") {
    memory_.evict();
  } else {
    reply[0] = "the job's watcher is of another release of Bulkhead";
  }
  (void)send_packet(caller.socket.get(), reply);
}

void Watcher::open_step(Caller& caller, const Packet& request) {
  caller.step = {parse_number<uint32_t>(request.word(1)).value_or(0), request.word(2) == "yes"};
  // Where several nodes share a host, the job may have ended on one before it starts on the next.
  if (std::exchange(is_concluded_, false)) {
    is_over_ = false;
    space_.reset();
  }
  PluginRecord& record = reporter_.record();
  if (record.name.empty()) record.name = request.word(3);
  if (!request.word(4).empty()) record.array_task = request.word(4);
  if (ledger_entry_) return;
  // A child does it, since the step need not wait for the ledger or the user directory.
  ledger_entry_.emplace([&] {
    const std::string user = find_user(record.uid).value_or(SystemUser()).name;
    (void)update_node_ledger(settings_, std::nullopt, [&](node::Ledger& ledger) {
      ledger.job_started(std::to_string(job_), {record.name, user, record.start_time});
    });
    return "";
  });
}

void Watcher::find_cgroups(Caller& caller, pid_t task) {
  OpenStep& step = *caller.step;
  step.cgroups = StepCgroups::of_task(task, job_, step.id);
  if (!step.cgroups) return;
  const node::Cgroup& job = step.cgroups->job;
  const node::Cgroup& tasks = step.cgroups->tasks;
  reporter_.note_guarantee(job.version() == node::CgroupVersion::kV2 ? "cgroup_v2" : "cgroup_v1");
  if (!tasks.has(node::kMemory)) return;
  all_jobs_ = step.cgroups->all_jobs;
  if (job.has(node::kMemory)) {
    // Between steps Slurm may remove the job's cgroup and make it again.
    if (!memory_.has_steps()) {
      memory_.attach(job, node::OomCounter(job));
      memory_.ooms().skip_earlier_hits();
      (void)replace_file(settings_.cgroup_note(job_), job.paths()[0]);
    }
    memory_.set_budget({.job_limit = node::memory_limit(job)});
    const pid_t sleeper = step.id == kSlurmExternStep ? task : 0;
    memory_.add_step(step.id, tasks, node::memory_limit(tasks), node::OomCounter(tasks),
                     processes_in(tasks, {caller.pid, sleeper}));
  }
  if (settings_.guard_kills) reporter_.note_guarantee("guard");
  if (settings_.acts) reporter_.note_guarantee("cgroup_draining");
}

void Watcher::admit_task(const Caller& caller, bool host_ipc) {
  const int socket = caller.socket.get();
  // The job's first task decides for all.
  uses_host_ipc_ |= host_ipc && !space_;
  if (uses_host_ipc_ || host_ipc) return (void)send_packet(socket, {"", "host"});
  if (!space_) {
    auto made = JobSpace::make(caller.pid);
    if (!made) {
      warn(format("A guarantee was lost: {}.", made.error().message));
      return (void)send_packet(socket, {made.error().message});
    }
    space_ = std::move(*made);
    reporter_.note_guarantee("ipc_namespace");
    reporter_.note_guarantee("private_shm");
    if (space_->isolation().host_ipc_limits) reporter_.note_guarantee("host_ipc_limits");
    if (space_->isolation().host_mounts) reporter_.note_guarantee("host_mounts");
  }
  (void)send_packet(socket, {"", space_->suits(caller.pid) ? "enter" : "borrow"},
                    space_->descriptors());
}

void Watcher::tick() {
  if (const auto memory = memory_.read()) memory_.guard(memory->job);
  // A job often hangs after a kill, and once it is cancelled for that, Slurm takes no comment.
  if (const auto verdict = memory_.any_verdict())
    reporter_.note_cause(word_for(verdict->cause), verdict->explanation);
  reporter_.comment_on_last_warning();
  reporter_.send_comments(SteadyClock::now());
  while (waitpid(-1, nullptr, WNOHANG) > 0) {
  }
  for (Caller& caller : callers_) {
    if (caller.socket || !caller.step) continue;
    // One that has only given up waiting for us goes on with its step.
    const auto process = node::read_process(caller.pid);
    if (!process || process->state == 'Z') close_step(caller, true);
  }
  const Instant now = SteadyClock::now();
  if (!callers_.empty()) {
    idle_since_ = now;
  } else if (!exists(settings_.socket(job_))) {
    is_over_ = true;
  } else if (now > idle_since_ + kIdleBeforeAsking) {
    idle_since_ = now;
    is_over_ |= scontrol_.knows_job_is_over(job_, reporter_.record().uid);
  }
}

bool Watcher::has_running_steps() const {
  return std::ranges::any_of(callers_, [](const Caller& caller) {
    return caller.step && caller.step->id != kSlurmExternStep;
  });
}

Watcher::Lines Watcher::close_step(Caller& caller, bool is_lost) {
  const OpenStep step = *std::exchange(caller.step, std::nullopt);
  // slurmstepd has waited for the tasks, so its figures include theirs.
  const auto disk = is_lost ? node::DiskTraffic() : node::read_disk_traffic(caller.pid);
  const auto stepd = is_lost ? std::nullopt : node::read_process(caller.pid);
  const node::StepMemory memory =
      memory_.close_step(step.id, disk.read_bytes + disk.written_bytes, false);
  StepRecord result{slurm_step_name(step.id),
                    std::chrono::duration_cast<seconds>(SteadyClock::now() - step.opened).count(),
                    memory.meter.most_need(), memory.meter.most_cache()};
  if (stepd) result.cpu_us = stepd->user_cpu_us + stepd->system_cpu_us;
  if (memory.verdict) {
    result.cause = word_for(memory.verdict->cause);
    result.explanation = memory.verdict->explanation;
  } else if (is_lost) {
    result.cause = "step_lost";
    result.explanation = format("The slurmstepd of step {} went without a word.", result.step);
  }
  if (step.cgroups && step.id != kSlurmExternStep) {
    const node::Cgroup& tasks = step.cgroups->tasks;
    // Slurm would kill them a moment later, unless its slurmstepd is gone.
    if (is_lost || step.ends_job) kill_all_of(processes_in(tasks, {caller.pid}));
    if (is_lost && settings_.acts) abandoned_.push_back(step.cgroups->job);
    drain_if_crowded(tasks);
  }
  is_over_ |= step.ends_job || (step.id == kSlurmExternStep && !is_lost);
  reporter_.note_step(result, step.ends_job);
  reporter_.comment_on_last_warning();
  Lines lines = reporter_.take_unsaid();
  if (is_over_ && !has_running_steps()) conclude(lines);
  reporter_.finish_comments(answer_deadline(kPercentForComments));
  if (!result.cause.empty()) lines.push_back(result.explanation);
  return lines;
}

// Page cache keeps a removed cgroup alive. Since a later step may want that cache, steps give it
// back only once the dead are many.
void Watcher::drain_if_crowded(const node::Cgroup& tasks) {
  if (!settings_.acts || !all_jobs_) return;
  const Instant now = SteadyClock::now();
  if (dying_counted_ == Instant() || now > dying_counted_ + kCountDyingEvery) {
    dying_ = node::dying_count(*all_jobs_);
    dying_counted_ = now;
  }
  if (dying_ < settings_.dead_cgroups) return;
  node::ChildProcess child([&] {
    node::reclaim(tasks, node::memory_usage(tasks).value_or(0));
    return "";
  });
  child.await(now + kReclaimPatience);
}

void Watcher::kill_all_of(const node::MemoryWatch::Processes& list) {
  std::vector<pid_t> pids = list();
  if (pids.empty()) return;
  reporter_.note_processes(pids);
  if (!settings_.acts) return;
  const Instant give_up = SteadyClock::now() + kKillPatience;
  for (; !pids.empty() && SteadyClock::now() < give_up; pids = list()) {
    for (const pid_t pid : pids) kill(pid, SIGKILL);
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  if (!pids.empty())
    warn(format("Not everything could be killed: {}.", node::describe_waits(pids)));
}

void Watcher::conclude(Lines& lines) {
  if (std::exchange(is_concluded_, true)) return;
  PluginRecord& record = reporter_.record();
  std::vector<Leftover> found;
  if (space_) {
    // One surviving process would keep everything in the namespaces alive.
    kill_all_of([this] { return space_->processes(); });
    auto swept = space_->sweep();
    if (swept) found = std::move(*swept);
    if (!swept) warn(format("The job's leftovers were not listed: {}.", swept.error().message));
  } else if (!settings_.acts && settings_.own_ipc) {
    found = guess_leftovers(record.uid, record.start_time - 1);
  }
  reporter_.note_leftovers(found, lines);
  reporter_.finish_comments(answer_deadline(kPercentForComments));
  record.memory_limit_bytes = memory_.budget().job_limit;
  record.max_rss_bytes = memory_.meter().most_need();
  record.cache_bytes = memory_.meter().most_cache();
  reporter_.save(answer_deadline(kPercentForRecord));
  for (std::string& line : reporter_.take_unsaid()) lines.push_back(std::move(line));
}

Instant Watcher::answer_deadline(int percent) const {
  return asked_at_ + std::chrono::milliseconds(seconds(settings_.timeout_seconds)) * percent / 100;
}

void Watcher::leave() {
  space_.reset();
  for (const node::Cgroup& cgroup : abandoned_) cgroup.remove();
  if (const auto lock = lock_run_directory(settings_, "jobs.lock"))
    (void)remove_tree(settings_.job_directory(job_));
  listener_.reset();
  if (ledger_entry_) ledger_entry_->await(SteadyClock::now() + kLedgerPatience);
  leave_node(settings_, job_, all_jobs_);
}

}  // namespace bulkhead::slurm_plugin
