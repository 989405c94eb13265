#include "node/keeper/keeper.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/overloaded.h"
#include "base/signals.h"
#include "wire/state_paths.h"

namespace bulkhead::node::inline keeper {

Keeper::Keeper(JobSetting setting, Uplink& uplink, Spares& spares, Fd entry)
    : setting_(std::move(setting)),
      uplink_(uplink),
      spares_(spares),
      record_(setting_, uplink_, std::move(entry)) {}

const ExitRecord& Keeper::run(const std::function<void()>& on_tick) {
  const auto go_through = [&](Phase phase, const Stages& stages) {
    phase_ = phase;
    for (const auto& stage : stages) await(stage(), on_tick);
  };
  go_through(Phase::kStarting, start());
  go_through(Phase::kRunning, {[this] { return start_work(); }});
  go_through(Phase::kTeardown, teardown_.stages());
  go_through(Phase::kEpilog, scripts_.epilog());
  go_through(Phase::kReporting, {[this] { return report(); }});
  go_through(Phase::kLingering, teardown_.lingering());
  go_through(Phase::kLeaving, {[this] { return Wait{[this] { return record_.is_safe(); }}; }});
  return record_;
}

// The only place where a keeper waits, so in every phase it takes orders and watches its job.
void Keeper::await(const Wait& wait, const std::function<void()>& on_tick) {
  while (wait.is_over && !wait.is_over()) {
    const Instant now = SteadyClock::now();
    if (now >= wait.deadline) {
      if (wait.at_deadline) wait.at_deadline();
      return;
    }
    PollSet set;
    uplink_.watch(set, obey_);
    compartment_.watch(set);
    meters_.watch(set);
    set.add(signals_.get(), POLLIN, [this] { take_signals(); });
    set.wait(std::min({wait.deadline, wait.pause ? now + *wait.pause : kNever, steps_.next_due(),
                       meters_.next_due(), monitor_.next_tick(), uplink_.next_try()}));
    if (SteadyClock::now() >= monitor_.next_tick()) {
      on_tick();
      monitor_.tick();
    }
    steps_.advance();
    meters_.advance();
  }
}

bool Keeper::can_go_on(const HomeNamespaces& home) {
  return setting_.start.stay && !record_.draft().never_began && !teardown_.gave_up_killing() &&
         !children_.reap() && home.return_from(compartment_.isolation());
}

Stages Keeper::start() {
  if (const Result<> prepared = prepare(); !prepared) {
    record_.fail_launch(prepared.error());
    return {};
  }
  if (!setting_.start.site.scripts.prologs.empty()) uplink_.catch_up(obey_);
  return scripts_.prolog();
}

Result<> Keeper::prepare() {
  BH_LET(signals_, open_signal_queue(signals_of_a_parent()));
  const std::string spool = StatePaths{setting_.start.state_directory}.spool(setting_.share().node);
  const Footprint footprint{compartment_.cgroup_paths(), files_.paths(), setting_.spec().uid,
                            getpid()};
  BH_TRY(check_room(record_.spool().note({footprint}), spool));
  BH_TRY(check_room(files_.make_tmp_directory(), setting_.facts.tmp_base));
  return check_room(files_.write_script(), spool);
}

// A disk that takes no file is the node's fault, and the next job would fail alike.
Result<> Keeper::check_room(Result<> made, const std::string& directory) {
  if (made || !is_disk_fault(made.error())) return made;
  const NoRoom report = no_room_in(directory, setting_.start.launch.script.size(), made.error());
  uplink_.send({report});
  return fail("{}", report.message);
}

Wait Keeper::start_work() {
  if (record_.draft().never_began) return {};
  if (const std::optional<Outcome>& ending = record_.ending()) {
    steps_.stop_all(*ending);
  } else if (const Result<> built = build_compartment(); !built) {
    record_.fail_launch(built.error());
    return {};
  } else if (setting_.has_batch_step()) {
    steps_.start_script();
  }
  uplink_.catch_up(obey_);
  steps_.advance();
  return {[this] { return steps_.work_is_over(); }};
}

Result<> Keeper::build_compartment() {
  BH_TRY(compartment_.build(setting_.facts.host, std::exchange(spares_.cgroups, std::nullopt)));
  setting_.isolation = compartment_.isolation();
  setting_.fences_devices = compartment_.fences_devices();
  return {};
}

Wait Keeper::report() {
  // An agent that takes no record in this time will find it in the spool.
  constexpr std::chrono::seconds kReportPatience(5);
  meters_.advance();  // the last step may have closed outside a wait
  record_.report(compartment_.guarantees(), compartment_.warnings());
  return {[this] { return !uplink_.is_sending(); }, SteadyClock::now() + kReportPatience};
}

void Keeper::take_signals() {
  SignalOrigin origin;
  while (const auto number = take_signal(signals_.get(), &origin)) {
    if (setting_.stand_in != 0 && getppid() != setting_.stand_in)
      steps_.signal({SIGKILL, SignalScope::kEverything});
    if (*number == SIGCHLD) continue;
    if (setting_.foreground) {
      // The terminal has sent its signals to the command already.
      if (!origin.is_terminal) steps_.signal({*number, SignalScope::kBatchScript});
    } else if (*number == SIGTERM) {
      if (phase_ == Phase::kEpilog) scripts_.call_off_epilog();
      steps_.end_job(node_lost("The job's keeper was told to stop, as when the node shuts down."));
    }
  }
  children_.reap();
}

void Keeper::obey(ToKeeper& message, std::vector<Fd> fds) {
  const Overloaded handle{
      [&](Order& order) { follow(order); },
      [&](AttachFor& request) {
        requests_.attach({std::move(request), std::move(fds)});
      },
      [&](MeterFor& request) { meters_.take(request); },
      [&](VisitFor& visit) { requests_.visit(visit, std::move(fds)); },
      [&](AdoptFor& login) { requests_.admit_login(login, std::move(fds)); },
      [&](NodeQuestion& asked) {
        uplink_.send({NodeAnswer{asked.question, monitor_.timeline()}});
      },
      [&](Evict&) { compartment_.evict(); },
      [](KeeperStart&) {},
  };
  std::visit(handle, message.body);
}

void Keeper::follow(Order& order) {
  const Overloaded handle{
      [&](EndAttempt& end) { steps_.end_job(end.outcome); },
      [&](SignalAttempt& signal) { steps_.signal(signal); },
      [&](GrantStep& grant) {
        steps_.grant(grant.step);
        requests_.note_grant(grant.step.id);
      },
      [&](SetAllocation& update) {
        if (update.revised) setting_.take(std::move(*update.revised));
        monitor_.set_deadline(update);
      },
      [&](SuspendAttempt& wish) { wish.suspended ? monitor_.suspend() : steps_.resume(); },
      [&](NotifyAttempt& notice) { steps_.pass_on_message(notice.text); },
      [](Acknowledge&) {},
  };
  std::visit(handle, order.body);
}

}  // namespace bulkhead::node::inline keeper
