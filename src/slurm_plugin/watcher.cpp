#include "slurm_plugin/watcher.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <syslog.h>

#include <algorithm>

#include "base/files.h"
#include "base/poll_set.h"
#include "base/text.h"
#include "base/users.h"
#include "node/contain/processes.h"
#include "slurm_plugin/node_ledger.h"
#include "slurm_plugin/task_pid.h"

namespace bulkhead {
namespace {

constexpr std::chrono::seconds kLookInterval(1);
// The epilog ends a job that is between steps. Should it never come, the controller is asked.
constexpr std::chrono::minutes kIdleBeforeAsking(10);
constexpr size_t kMostJobWarnings = 16;

}  // namespace

Watcher::Watcher(PluginSettings settings, const SlurmOrigin& origin, uint32_t job, uint32_t uid,
                 Fd listener)
    : settings_(std::move(settings)),
      // A comment takes two calls.
      scontrol_(settings_.scontrol, origin, std::max(1U, settings_.timeout_seconds / 3)),
      listener_(std::move(listener)),
      record_{.job = job,
              .uid = uid,
              .node = origin.node,
              .mode = settings_.acts ? "act" : "warn",
              .start_time = unix_now()},
      memory_(settings_, job) {}

void Watcher::warn(const std::string& text) {
  std::vector<std::string>& all = record_.warnings;
  if (all.size() >= kMostJobWarnings || std::count(all.begin(), all.end(), text) > 0) return;
  all.push_back(text);
  unsaid_.push_back(text);
  syslog(LOG_WARNING, "job %u: %s", record_.job, printable(text).c_str());
}

void Watcher::note_guarantee(const char* name) {
  std::vector<std::string>& all = record_.guarantees;
  if (std::count(all.begin(), all.end(), name) == 0) all.emplace_back(name);
}

void Watcher::run() {
  for (Instant next_look = SteadyClock::now() + kLookInterval;
       !is_concluded_ || !callers_.empty();) {
    PollSet set;
    set.add(listener_.get(), POLLIN, [this] { accept_callers(); });
    for (Caller& caller : callers_) set.add(caller.socket.get(), POLLIN, [&] { serve(caller); });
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
    const auto task =
        find_slurm_task(caller.pid, parse_number<pid_t>(request->word(1)).value_or(0));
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
  if (record_.name.empty()) record_.name = request.word(3);
  if (!request.word(4).empty()) record_.array_task = request.word(4);
  if (ledger_entry_) return;
  // A child does it, since the step need not wait for the ledger or the user directory.
  ledger_entry_.emplace([this] {
    const std::string user = find_user(record_.uid).value_or(SystemUser()).name;
    (void)update_node_ledger(settings_, std::nullopt, [&](Ledger& ledger) {
      ledger.job_started(std::to_string(record_.job), {record_.name, user, record_.start_time});
    });
    return "";
  });
}

void Watcher::find_cgroups(Caller& caller, pid_t task) {
  OpenStep& step = *caller.step;
  step.cgroups = StepCgroups::of_task(task, record_.job, step.id);
  if (!step.cgroups) return;
  note_guarantee(step.cgroups->job.version() == CgroupVersion::kV2 ? "cgroup_v2" : "cgroup_v1");
  if (!step.cgroups->tasks.has(kMemory)) return;
  all_jobs_ = step.cgroups->all_jobs;
  memory_.add_step(step.id, *step.cgroups, {caller.pid, step.id == kSlurmExternStep ? task : 0});
  if (settings_.guard_kills) note_guarantee("guard");
  if (settings_.acts) note_guarantee("cgroup_draining");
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
    note_guarantee("ipc_namespace");
    note_guarantee("private_shm");
    if (space_->isolation().host_ipc_limits) note_guarantee("host_ipc_limits");
    if (space_->isolation().host_mounts) note_guarantee("host_mounts");
  }
  (void)send_packet(socket, {"", space_->suits(caller.pid) ? "enter" : "borrow"},
                    space_->descriptors());
}

void Watcher::tick() {
  memory_.look();
  for (const std::string& warning : memory_.take_warnings()) warn(warning);
  // A job often hangs after a kill, and once it is cancelled for that, Slurm takes no comment.
  if (const auto verdict = memory_.any_verdict())
    note_cause(word_for(verdict->cause), verdict->explanation);
  if (!has_commented_ && !unsaid_.empty()) comment(unsaid_.back());
  send_comments(SteadyClock::now());
  while (waitpid(-1, nullptr, WNOHANG) > 0) {
  }
  for (Caller& caller : callers_) {
    if (caller.socket || !caller.step) continue;
    // One that has only given up waiting for us goes on with its step.
    const auto process = read_process(caller.pid);
    if (!process || process->state == 'Z') close_step(caller, true);
  }
  const Instant now = SteadyClock::now();
  if (!callers_.empty()) {
    idle_since_ = now;
  } else if (!exists(settings_.socket(record_.job))) {
    is_over_ = true;
  } else if (now > idle_since_ + kIdleBeforeAsking) {
    idle_since_ = now;
    is_over_ |= scontrol_.knows_job_is_over(record_.job, record_.uid);
  }
}

bool Watcher::has_running_steps() const {
  return std::any_of(callers_.begin(), callers_.end(), [](const Caller& caller) {
    return caller.step && caller.step->id != kSlurmExternStep;
  });
}

}  // namespace bulkhead
