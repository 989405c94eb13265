#include "control/server/committer.h"

#include <malloc.h>

#include <algorithm>

#include "io/log.h"

namespace bulkhead::control::inline server {
namespace {

using std::chrono::milliseconds;

// With this many jobs running, the nodes have work in hand while exits gather into one commit.
constexpr size_t kBusyJobs = 32;
constexpr milliseconds kGatherFor(20);  // a few syncs' time, and too short for users to notice
// A job that has run several steps asks for the next within this time, and one commit serves both.
constexpr milliseconds kGatherStepFor(4);
constexpr std::chrono::seconds kTimeToRepeat(5);  // agents dial every second at least
constexpr std::chrono::seconds kTimeToRegister(3);
// Batches this large leave megabytes of the heap free, which are given back once they cease.
constexpr size_t kBurstEffects = 128;
constexpr milliseconds kBurstIsOver(200);
constexpr milliseconds kLongestSleep(60'000);  // the wall clock may be set meanwhile

template <class Report>
const Report* report_in(const Event& event) {
  const auto* reported = std::get_if<Reported>(&event);
  return reported != nullptr ? std::get_if<Report>(&reported->report) : nullptr;
}

}  // namespace

Result<> Committer::start() {
  if (const auto reserve = term_.store().fill_reserve(); !reserve) watch_storage(reserve.error());
  close_batch_soon();
  return load();
}

void Committer::apply(Event event) {
  milliseconds delay(0);
  if (report_in<AttemptEnded>(event) != nullptr && controller_->busy_jobs() >= kBusyJobs)
    delay = kGatherFor;
  const auto* step = report_in<StepEnded>(event);
  if (step != nullptr && step->step > 0 && !hooks_.has_waiters()) delay = kGatherStepFor;
  controller_->apply(std::move(event), read_clock());
  if (delay.count() == 0) return close_batch_soon();
  if (std::exchange(is_gathering_, true)) return;
  gathering_.after(delay, [this] {
    is_gathering_ = false;
    close_batch_soon();
  });
}

void Committer::record(const Asked& asked, Transaction transaction) {
  controller_->record(asked, std::move(transaction), read_clock());
  close_batch_soon();
}

// On a full disk a job must still take a signal, and a partition a change. Only the log has those.
bool Committer::needs_commit(const Changes& changes) const {
  return !changes.empty() || (!changes.trail.empty() && storage_fault_.empty());
}

void Committer::close_batch_soon() {
  if (std::exchange(batch_is_due_, true) || committing_) return;
  loop_.post([this] { close_batch(); });
}

void Committer::restart_soon(Callback change, Callback resume) {
  restart_ = {std::move(change), std::move(resume)};
  close_batch_soon();
}

// The effects are released in this function and the next two, and nowhere else: when there is
// nothing to commit, or when the commit has succeeded.
void Committer::close_batch() {
  batch_is_due_ = false;
  if (std::exchange(is_gathering_, false)) gathering_.cancel();
  if (!term_.is_leading()) return;
  if (restart_) return restart();
  awaits_nodes_ = awaits_nodes_ && controller_->misses_nodes();
  const Instant began = SteadyClock::now();
  Batch batch = controller_->close_batch(read_clock(), may_start_jobs());
  figures_.count_slice(began);
  arm_wakeup();
  if (!needs_commit(batch.changes)) {
    effects_.release(batch);
  } else {
    committing_ = std::move(batch);
    writer_.post([this, posted = SteadyClock::now()] {
      loop_.post([this, posted, outcome = term_.store().commit(committing_->changes)] {
        figures_.count_commit(posted);
        finish_commit(outcome);
      });
    });
  }
  if (controller_->has_backlog() || (may_start_jobs() && controller_->has_more_to_schedule()))
    close_batch_soon();
}

void Committer::finish_commit(const Result<>& outcome) {
  Batch batch = std::move(*committing_);
  committing_.reset();
  if (!outcome) return roll_back(outcome.error());
  if (batch.effects.size() >= kBurstEffects) trimming_.after(kBurstIsOver, [] { malloc_trim(0); });
  const bool more = batch_is_due_;
  effects_.release(batch);
  if (more) close_batch();
}

// The last batch is committed on the loop, so that no event comes between it and the new
// controller.
void Committer::restart() {
  controller_->finish_requests();
  Batch last = controller_->close_batch(read_clock(), false);
  if (needs_commit(last.changes)) {
    if (const auto committed = term_.store().commit(last.changes); !committed)
      return roll_back(committed.error());
  }
  const Restart steps = *std::exchange(restart_, std::nullopt);
  steps.change();
  const Result<> loaded = term_.store().load([this](Snapshot snapshot) {
    hooks_.on_load(snapshot);
    controller_->reconfigure(*settings_.cluster, settings_.admin, std::move(snapshot));
  });
  if (!loaded) return term_.step_down(loaded.error());
  effects_.release(last);
  malloc_trim(0);
  steps.resume();
}

// Nothing uncommitted was acknowledged, so it is all dropped.
void Committer::roll_back(const Error& error) {
  if (error.system_code == ESTALE || error.system_code == kStoreLoss || is_outage(error))
    return term_.step_down(error);
  hooks_.on_rollback(error);
  restart_.reset();
  batch_is_due_ = false;
  const bool made_room = term_.store().open_reserve();
  if (const Result<> loaded = load(); !loaded) return term_.step_down(loaded.error());
  watch_storage(error);
  if (!made_room) hooks_.on_no_room();
}

Result<> Committer::load() {
  controller_.reset();
  BH_TRY(term_.store().load([this](Snapshot snapshot) {
    hooks_.on_load(snapshot);
    // Half of a large scancel may have freed the jobs that the other half is to cancel.
    if (snapshot.has_unfinished_request) {
      awaits_repeated_requests_ = true;
      repetition_.after(kTimeToRepeat, [this] {
        awaits_repeated_requests_ = false;
        close_batch_soon();
      });
    }
    controller_.emplace(*settings_.cluster, settings_.admin, std::move(snapshot), read_clock());
  }));
  // A job that fits only with the nodes that are on their way back would lose its planned start.
  awaits_nodes_ = controller_->has_queued_jobs();
  return_of_nodes_.after(kTimeToRegister, [this] {
    if (std::exchange(awaits_nodes_, false)) close_batch_soon();
  });
  return controller_->recover_backlog([this](JobId id) { return term_.look_ups().find_ended(id); });
}

KnownRecords Committer::records() {
  static const Changes none;
  return {term_.look_ups(),
          *controller_,
          {committing_ ? &committing_->changes : &none, &controller_->open_changes()}};
}

bool Committer::may_start_jobs() const {
  return storage_fault_.empty() && !awaits_repeated_requests_ && !awaits_nodes_ &&
         hooks_.may_start_jobs();
}

// A process that is held up between the two clocks would take that for a step.
std::chrono::nanoseconds Committer::measure_clock_lead() {
  while (true) {
    const Instant before = SteadyClock::now();
    const auto wall = std::chrono::system_clock::now().time_since_epoch();
    if (SteadyClock::now() - before < milliseconds(10)) return wall - before.time_since_epoch();
  }
}

UnixTime Committer::read_clock() {
  using std::chrono::seconds;
  const std::chrono::nanoseconds lead = measure_clock_lead();
  const int64_t step = std::chrono::round<seconds>(lead - clock_lead_).count();
  clock_lead_ += seconds(step);
  const auto now =
      std::chrono::floor<seconds>(SteadyClock::now().time_since_epoch() + lead).count();
  if (step == 0 || !controller_) return now;
  log(Severity::kWarning, "the clock was set by {:+} seconds; no job is charged for that", step);
  controller_->shift_clock(step);
  wakeup_time_.reset();
  return now;
}

void Committer::watch_storage(const Error& error) {
  if (storage_fault_.empty()) log(Severity::kError, "refusing new jobs: {}", error.message);
  storage_fault_ = "The controller cannot save new jobs: " + error.message;
  storage_check_.after(kStorageCheckInterval, [this] {
    const auto reserve = term_.store().fill_reserve();
    if (!reserve) return watch_storage(reserve.error());
    log(Severity::kInfo, "taking new jobs again");
    storage_fault_.clear();
    close_batch_soon();
  });
}

void Committer::arm_wakeup() {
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

}  // namespace bulkhead::control::inline server
