// Runs the controller. Events that are ready together form one batch and one transaction, and a
// batch's effects are released only after its commit.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "control/controller/controller.h"
#include "control/server/effects.h"
#include "control/server/facts.h"

namespace bulkhead::control::inline server {

// While the store has no room, it is tried again this often.
inline constexpr std::chrono::seconds kStorageCheckInterval(1);

class Committer {
 public:
  struct Hooks {
    std::function<void(const Snapshot&)> on_load;  // a new controller is about to be built from it
    std::function<bool()> may_start_jobs;
    std::function<bool()> has_waiters;
    // A commit has failed. Everybody must repeat what has not been acknowledged.
    std::function<void(const Error&)> on_rollback;
    Callback on_no_room;  // after a rollback: the reserve is used up too
  };

  Committer(EventLoop& loop, const ServerSettings& settings, Term& term, Effects& effects,
            Figures& figures, Hooks hooks)
      : loop_(loop),
        settings_(settings),
        term_(term),
        effects_(effects),
        figures_(figures),
        hooks_(std::move(hooks)) {}

  Result<> start();
  void apply(Event event);
  // Into the audit trail, for a change that the server makes itself.
  void record(const Asked& asked, Transaction transaction);
  void close_batch_soon();
  // Commits the open batch, calls `change`, gives the controller the new settings, and calls
  // `resume`, with no event in between. A rollback cancels it.
  void restart_soon(Callback change, Callback resume);
  // On the writer's thread, so that it takes turns with the commits.
  void write_between_commits(Callback work) { writer_.post(std::move(work)); }

  const Controller& controller() const { return *controller_; }
  KnownRecords records();
  // Why no new job can be kept at present, or "".
  const std::string& storage_fault() const { return storage_fault_; }

 private:
  struct Restart {
    Callback change;
    Callback resume;
  };

  bool needs_commit(const Changes& changes) const;
  void close_batch();
  void finish_commit(const Result<>& outcome);
  void restart();
  void roll_back(const Error& error);
  Result<> load();
  bool may_start_jobs() const;
  // Of the time of day over the steady clock. It changes only when the former is set.
  static std::chrono::nanoseconds measure_clock_lead();
  // Tells the controller, if there is one, that the clock has been set.
  UnixTime read_clock();
  void watch_storage(const Error& error);
  void arm_wakeup();

  EventLoop& loop_;
  const ServerSettings& settings_;
  Term& term_;
  Effects& effects_;
  Figures& figures_;
  Hooks hooks_;
  std::optional<Controller> controller_;
  std::optional<Batch> committing_;  // the writer reads it
  std::optional<Restart> restart_;
  bool batch_is_due_ = false;
  bool is_gathering_ = false;
  bool awaits_repeated_requests_ = false;
  bool awaits_nodes_ = false;
  Timer return_of_nodes_{loop_};
  std::string storage_fault_;
  std::chrono::nanoseconds clock_lead_ = measure_clock_lead();
  std::optional<UnixTime> wakeup_time_;
  Timer gathering_{loop_};
  Timer repetition_{loop_};
  Timer storage_check_{loop_};
  Timer trimming_{loop_};
  Timer wakeup_{loop_};
  Workers writer_{1};  // last, so that its thread ends before what it uses
};

}  // namespace bulkhead::control::inline server
