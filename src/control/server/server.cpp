#include "control/server/server.h"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>

#include "io/log.h"

namespace bulkhead {
namespace {

using std::chrono::milliseconds;

// With this many jobs running, the nodes have work in hand while exits gather into one commit.
constexpr size_t kBusyJobs = 32;
constexpr milliseconds kGatherFor(20);
// A job that has run several steps asks for the next within this time, and one commit serves both.
constexpr milliseconds kGatherStepFor(4);
constexpr std::chrono::seconds kTimeToRepeat(5);  // agents dial every second at least
// Batches this large leave megabytes of the heap free, which are given back once they cease.
constexpr size_t kBurstEffects = 128;
constexpr milliseconds kBurstIsOver(200);
constexpr milliseconds kStorageCheckInterval(1000);
constexpr milliseconds kLongestSleep(60'000);  // the wall clock may be set meanwhile

template <class Report>
const Report* report_in(const Event& event) {
  const auto* reported = std::get_if<Reported>(&event);
  return reported != nullptr ? std::get_if<Report>(&reported->report) : nullptr;
}

}  // namespace

Server::Server(EventLoop& loop, ConfigSource source, StatePaths paths, Candidacy& candidacy)
    : loop_(loop),
      source_(std::move(source)),
      paths_(std::move(paths)),
      candidacy_(candidacy),
      gathering_(loop),
      wakeup_(loop),
      storage_check_(loop),
      deferral_(loop),
      registrations_(loop),
      next_purge_(loop),
      users_(loop, true) {}

Server::~Server() {
  is_over_ = true;
  if (lease_) lease_->on_loss(nullptr);
  // The threads may take a while to end, and the agents should look for another leader now.
  agents_.close();
  if (lease_) lease_->give_up();
}

Result<> Server::start() {
  BH_TRY(take_office());
  if (const auto ballast = keep_room(); !ballast) watch_storage(ballast.error());
  BH_TRY(load_state());
  BH_TRY(start_listening());
  log(Severity::kInfo, "serving cluster {} from {}, in epoch {}", settings_.cluster->name,
      candidacy_.store().name(), store_->epoch());
  close_batch_soon();
  show_pulse();
  plan_purge();
  return {};
}

Result<> Server::load_state() {
  controller_.reset();
  described_partitions_.reset();
  BH_TRY(store_->load([this](Snapshot snapshot) {
    events_.begin(snapshot);
    if (snapshot.has_unfinished_request) await_repeated_requests();
    controller_.emplace(*settings_.cluster, geteuid(), std::move(snapshot), clock_.read().now);
  }));
  return controller_->recover_backlog([this](JobId id) { return look_ups_->find_ended(id); });
}

// Half of a large scancel may have freed the jobs that the other half is to cancel.
void Server::await_repeated_requests() {
  awaits_repeated_requests_ = true;
  repetition_.after(kTimeToRepeat, [this] {
    awaits_repeated_requests_ = false;
    close_batch_soon();
  });
}

UnixTime Server::read_clock() {
  const auto [now, step] = clock_.read();
  if (step == 0) return now;
  log(Severity::kWarning, "the clock was set by {:+} seconds; no job is charged for that", step);
  controller_->shift_clock(step);
  wakeup_time_.reset();
  return now;
}

void Server::apply(Event event) {
  milliseconds delay(0);
  if (report_in<AttemptEnded>(event) != nullptr && controller_->busy_jobs() >= kBusyJobs)
    delay = kGatherFor;
  const auto* step = report_in<StepEnded>(event);
  if (step != nullptr && step->step > 0 && waiters_.empty()) delay = kGatherStepFor;
  controller_->apply(std::move(event), read_clock());
  if (delay.count() == 0) return close_batch_soon();
  if (std::exchange(is_gathering_, true)) return;
  gathering_.after(delay, [this] {
    is_gathering_ = false;
    close_batch_soon();
  });
}

void Server::close_batch_soon() {
  if (std::exchange(batch_is_due_, true) || committing_) return;
  loop_.post([this] { close_batch(); });
}

void Server::close_batch() {
  batch_is_due_ = false;
  if (std::exchange(is_gathering_, false)) gathering_.cancel();
  if (!is_leading()) return;
  if (next_settings_) {
    controller_->finish_requests();
    return change_settings();
  }
  const Instant began = SteadyClock::now();
  Batch batch = controller_->close_batch(read_clock(), may_start_jobs());
  figures_.count_slice(began);
  arm_wakeup();
  if (batch.changes.empty()) {
    let_go(batch);
  } else {
    committing_ = std::move(batch);
    writer_.post([this, posted = SteadyClock::now()] {
      loop_.post([this, posted, outcome = store_->commit(committing_->changes)] {
        figures_.count_commit(posted);
        finish_commit(outcome);
      });
    });
  }
  if (controller_->has_backlog() || (may_start_jobs() && controller_->has_more_to_schedule()))
    close_batch_soon();
}

void Server::finish_commit(const Result<>& outcome) {
  Batch batch = std::move(*committing_);
  committing_.reset();
  if (!outcome) return recover(outcome.error());
  if (batch.effects.size() >= kBurstEffects) trimming_.after(kBurstIsOver, [] { malloc_trim(0); });
  const bool more = batch_is_due_;
  let_go(batch);
  if (more) close_batch();
}

void Server::let_go(Batch& batch) {
  if (!is_leading()) return;
  name_controllers(batch);
  release(batch);
}

// Nothing uncommitted was acknowledged, so it is all dropped. Agents connect again and repeat their
// reports, and clients repeat their requests.
void Server::recover(const Error& error) {
  if (error.system_code == ESTALE || error.system_code == kStoreLoss || is_outage(error))
    return step_down(error);
  drop_connections();
  unregistered_.clear();
  reconfigurers_.clear();
  if (next_settings_) log(Severity::kError, "keeping the configuration: {}", error.message);
  next_settings_.reset();
  batch_is_due_ = false;
  const bool made_room = make_room();
  if (const Result<> loaded = load_state(); !loaded) return step_down(loaded.error());
  watch_storage(error);
  if (made_room) return;
  // The same reports would fail the next commit too, and take the listings beside them along.
  deferred_reports_.emplace();
  deferral_.after(kStorageCheckInterval, [this] {
    std::vector<Reported> reports = std::move(*deferred_reports_);
    deferred_reports_.reset();
    for (Reported& report : reports) take_report(std::move(report));
  });
}

void Server::watch_storage(const Error& error) {
  if (storage_fault_.empty()) log(Severity::kError, "refusing new jobs: {}", error.message);
  storage_fault_ = "The controller cannot save new jobs: " + error.message;
  storage_check_.after(kStorageCheckInterval, [this] {
    const auto ballast = keep_room();
    if (!ballast) return watch_storage(ballast.error());
    log(Severity::kInfo, "taking new jobs again");
    storage_fault_.clear();
    close_batch_soon();
  });
}

void Server::arm_wakeup() {
  const std::optional<UnixTime> due = controller_->next_wakeup();
  if (!due || due == wakeup_time_) return;
  wakeup_time_ = due;
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  const std::chrono::seconds capped(std::min(*due, unix_now() + kLongestSleep.count() / 1000));
  wakeup_.after(std::chrono::ceil<milliseconds>(capped - now), [this] {
    wakeup_time_.reset();
    apply(TimePassed{});
  });
}

}  // namespace bulkhead
