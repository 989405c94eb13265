#include "node/keeper/keeper.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/overloaded.h"
#include "base/resident.h"
#include "base/signals.h"
#include "base/text.h"
#include "node/keeper/task.h"
#include "wire/no_room.h"
#include "wire/spool_entry.h"
#include "wire/state_paths.h"

namespace bulkhead {
namespace {

constexpr std::chrono::milliseconds kCalmTickInterval(1000);
constexpr size_t kMostErrands = 8;

Result<> write_script(const JobSetting& setting, Spares& spares) {
  const std::string& path = setting.script_path;
  if (path.empty()) return {};
  const bool is_reused = spares.script.reuse_as(path, setting.spec().uid);
  const std::string& text = setting.start.launch.script;
  // Not O_TRUNC: ext4 writes a file out at once if it was emptied and filled again.
  BH_LET(const Fd script, open_file(path, O_WRONLY | O_CREAT | O_NOFOLLOW, 0700));
  BH_TRY(write_all(script.get(), text));
  if (is_reused && ftruncate(script.get(), static_cast<off_t>(text.size())) != 0)
    return fail_errno("cannot write {}", path);
  return give_to_owner(script.get(), setting.spec(), path);
}

}  // namespace

Keeper::Keeper(JobSetting setting, Uplink& uplink, Spares& spares, Fd entry)
    : setting_(std::move(setting)),
      compartment_(setting_.plan, setting_.facts.all_jobs),
      uplink_(uplink),
      spares_(spares),
      spool_(std::move(entry)),
      clock_(time_limit_of(setting_.spec())) {}

AttemptEnded Keeper::run() {
  next_tick_ = SteadyClock::now() + tick_interval_;
  if (!setting_.foreground)
    compartment_.on_use([this](const UseReading& reading) { recorder_.note(reading); });
  const Result<> prepared = prepare();
  if (prepared) {
    is_prepared_ = true;
    if (setting_.has_batch_step() && !ending_) start_batch_step();
    catch_up();
    for (advance_steps(); !work_is_over();) wait_once(kNever);
  } else {
    ending_ = {setting_.foreground ? JobState::kFailed : JobState::kNodeFail, 1, 0,
               Cause::kLaunchFailure, prepared.error().message};
    record_.never_began = true;
  }
  clear_processes();
  run_batch_epilog();
  conclude();
  dismantle_compartment();
  remove_files();
  run_epilog();
  if (prolog_) stop_scripts(*prolog_, "Prolog");

  AttemptEnded record = make_record();
  const bool is_spooled = spool_.note({record}).has_value();
  uplink_.report(record);
  uplink_.flush();
  if (!setting_.foreground) linger();
  while (!is_spooled && uplink_.awaits_acknowledgement()) wait_once(kNever);
  return record;
}

bool Keeper::can_go_on(const HomeNamespaces& home) {
  return setting_.start.stay && !gave_up_killing_ && !reap() &&
         home.return_from(compartment_.isolation());
}

Result<> Keeper::prepare() {
  BH_LET(signals_, open_signal_queue(signals_of_a_parent()));
  const std::string spool = StatePaths{setting_.start.state_directory}.spool(setting_.share().node);
  if (spool_.has_entry()) {
    Footprint footprint{
        compartment_.cgroup_paths(), {setting_.tmp_directory}, setting_.spec().uid, getpid()};
    if (!setting_.script_path.empty()) footprint.files.push_back(setting_.script_path);
    BH_TRY(check_room(spool_.note({footprint}), spool));
  }
  BH_TRY(check_room(tmp_.make(setting_, spares_.tmp_directory), setting_.facts.tmp_base));
  BH_TRY(check_room(write_script(setting_, spares_), spool));
  run_prolog();
  if (ending_) return {};
  BH_TRY(compartment_.build(setting_.facts.host, std::exchange(spares_.cgroups, std::nullopt)));
  setting_.isolation = compartment_.isolation();
  setting_.fences_devices = compartment_.fences_devices();
  return {};
}

// A disk that takes no file is the node's fault, and the next job would fail alike.
Result<> Keeper::check_room(Result<> made, const std::string& directory) {
  if (made || !is_disk_fault(made.error())) return made;
  const NoRoom report = no_room_in(directory, setting_.start.launch.script.size(), made.error());
  uplink_.send({report});
  return fail("{}", report.message);
}

bool Keeper::work_is_over() const {
  const auto batch = steps_.find(kBatchStep);
  const bool script_runs = batch != steps_.end() && batch->second.first != 0;
  // Steps that were told to stop get their time, even if the script has not waited for them.
  if (ending_) return !script_runs && steps_.size() == (batch != steps_.end() ? 1 : 0);
  return is_prepared_ && setting_.has_batch_step() && !script_runs;
}

void Keeper::catch_up() {
  uplink_.catch_up([this](ToKeeper& message, auto fds) { obey(message, std::move(fds)); });
}

void Keeper::wait_once(Instant deadline) {
  PollSet set;
  uplink_.watch(set, [this](ToKeeper& message, auto fds) { obey(message, std::move(fds)); });
  compartment_.watch(set);
  set.add(signals_.get(), POLLIN, [this] { take_signals(); });
  for (const auto& [id, run] : steps_)
    deadline = std::min({deadline, clock_.is_suspended() ? kNever : run.deadline, run.kill_at});
  set.wait(std::min({deadline, next_tick_, term_at_, uplink_.next_try()}));
  if (SteadyClock::now() >= next_tick_) tick();
  advance_steps();
}

void Keeper::take_signals() {
  bool from_terminal = false;
  while (const auto number = take_signal(signals_.get(), &from_terminal)) {
    if (setting_.stand_in != 0 && getppid() != setting_.stand_in)
      signal({SIGKILL, SignalScope::kEverything});
    if (*number == SIGCHLD) continue;
    if (setting_.foreground) {
      // The terminal has sent its signals to the command already.
      if (!from_terminal) signal({*number, SignalScope::kBatchScript});
    } else if (*number == SIGTERM) {
      was_told_to_stop_ = true;
      end(node_lost("The job's keeper was told to stop, as when the node shuts down."));
    }
  }
  reap();
}

// Returns whether any child is left.
bool Keeper::reap() {
  int status = 0;
  rusage used{};
  pid_t pid = 0;
  while ((pid = wait4(-1, &status, WNOHANG | __WALL, &used)) > 0) {
    errands_.remove_if([&](const ChildProcess& errand) { return errand.pid() == pid; });
    const std::optional<CellId> cell = compartment_.note_exit(pid, used);
    if (!cell) continue;
    StepRun& run = steps_.at(*cell);
    run.first = 0;
    run.wait_status = status;
  }
  return has_children_ = pid == 0;
}

void Keeper::tick() {
  if (tick_interval_ < kCalmTickInterval) {
    tick_interval_ = std::min(2 * tick_interval_, kCalmTickInterval);
    if (tick_interval_ == kCalmTickInterval) lock_own_memory();
  }
  next_tick_ = SteadyClock::now() + tick_interval_;
  if (on_tick_) on_tick_();
  if (clock_.is_suspended()) {
    // Again at each tick, for a process that was being started or has been sent SIGCONT.
    signal_every_process(SIGSTOP);
    compartment_.glance();
    return send_sample_when_due();
  }
  act_on(compartment_.look());
  send_sample_when_due();
  send_warning_signals();
  if (!clock_.ends_within(0)) return;
  reap();  // what has ended by itself is not stopped
  end({.state = JobState::kTimeout, .cause = Cause::kTimeLimit});
}

void Keeper::send_warning_signals() {
  const WarningSignal& warning = setting_.spec().warning;
  if (warning.signal != 0 && is_prepared_ && clock_.ends_within(warning.seconds_before) &&
      !std::exchange(warned_of_deadline_, true)) {
    const bool to_script = warning.batch_only || setting_.foreground;
    signal({warning.signal, to_script ? SignalScope::kBatchScript : SignalScope::kSteps});
  }
  for (auto& [id, run] : steps_) {
    const uint32_t seconds = run.warning.seconds_before;
    if (run.warning.signal != 0 &&
        (clock_.ends_within(seconds) ||
         SteadyClock::now() + std::chrono::seconds(seconds) >= run.deadline)) {
      signal_step(run, std::exchange(run.warning.signal, 0));
    }
  }
}

void Keeper::act_on(const Alerts& alerts) {
  for (const std::string& notice : alerts.notices) {
    tell_job("bulkhead: " + notice + "\n");
    if (!setting_.has_batch_step()) notices_for_srun_.push_back(notice);
  }
  const int warning = setting_.spec().guard_signal;
  if (alerts.kill_is_near && warning != 0 && !std::exchange(warned_of_guard_, true)) {
    signal({warning, SignalScope::kEverything});
  }
  if (const auto culprit = parse_attempt_name(alerts.crowded_out_by))
    uplink_.send({Evict{*culprit}});
}

void Keeper::obey(ToKeeper& message, std::vector<Fd> descriptors) {
  const Overloaded follow{
      [&](EndAttempt& order) {
        reap();  // what has ended by itself is not stopped
        end(order.outcome);
      },
      [&](SignalAttempt& order) { signal(order); },
      [&](GrantStep& order) { grant(std::move(order.step)); },
      [&](SetDeadline& order) { set_deadline(order); },
      [](Acknowledge&) {},
      [&](SuspendAttempt& order) { order.suspended ? suspend() : resume(); },
  };
  std::visit(Overloaded{
                 [&](Order& order) { std::visit(follow, order.body); },
                 [&](AttachFor& request) {
                   attach({std::move(request), std::move(descriptors)});
                 },
                 [&](MeterFor& request) { read_meter(request); },
                 [&](Evict&) { compartment_.evict(); },
                 [](KeeperStart&) {},
                 [&](NodeQuestion& asked) {
                   uplink_.send({NodeAnswer{asked.question, timeline()}});
                 },
                 [&](AdoptFor& login) { admit_login(login, std::move(descriptors)); },
                 [&](VisitFor& visit) { receive_visit(visit, std::move(descriptors)); },
             },
             message.body);
}

void Keeper::set_deadline(const SetDeadline& order) {
  // An agent that is still to be upgraded passes on only the time of day.
  const bool has_more = order.limit_minutes   ? clock_.set_limit(*order.limit_minutes)
                        : order.deadline != 0 ? clock_.set_time_left(order.deadline - unix_now())
                                              : clock_.set_limit(kNoTimeLimit);
  if (has_more) warned_of_deadline_ = false;
}

void Keeper::end(const Outcome& outcome) {
  if (ending_ || work_is_over()) return;
  ending_ = outcome;
  resume();
  if (!is_plain_exit(outcome) && !setting_.foreground) {
    tell_job(cancellation_notice(format("JOB {}", setting_.job().id), setting_.share().node,
                                 outcome, unix_now()));
  }
  record_.had_logins = is_prepared_ && !compartment_.login_processes().empty();
  for (auto& [id, run] : steps_) stop_step(run, outcome, true);
}

void Keeper::signal(const SignalAttempt& order) {
  if (order.preempts) reap();
  for (auto& [id, run] : steps_) {
    const bool is_batch = id == kBatchStep;
    const bool in_scope = order.scope == SignalScope::kEverything ||
                          is_batch == (order.scope == SignalScope::kBatchScript);
    if (is_chore(id) || (order.step ? *order.step != id : !in_scope)) continue;
    if (!order.signal) {
      stop_step(
          run,
          {.state = JobState::kCancelled, .cause = Cause::kCancelled, .cancelled_by = order.sender},
          false);
    } else if (!is_batch || order.scope == SignalScope::kEverything) {
      if (order.preempts && run.first != 0 && !run.stopped) run.cut_by = preempted();
      signal_step(run, *order.signal);
    } else if (run.first != 0) {
      kill(run.first, *order.signal);
    }
  }
}

void Keeper::start_errand(const std::function<void()>& work) {
  const ChildProcess& errand = errands_.emplace_back([&] {
    work();
    return "";
  });
  if (errand.pid() == 0) return errands_.pop_back();
  compartment_.exempt(errand.pid());
}

void Keeper::tell_job(const std::string& text) {
  if (!setting_.has_batch_step() || errands_.size() >= kMostErrands) return;
  start_errand([&] { write_to_job(setting_, text); });
}

}  // namespace bulkhead
