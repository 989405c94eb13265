// One job on one node, from its first process to its exit record. Single-threaded, and it never
// makes a call that the job or a dead file server could block: its children do those.
#pragma once

#include <list>
#include <map>
#include <optional>

#include "node/keeper/ending.h"
#include "node/keeper/job_clock.h"
#include "node/keeper/node_scripts.h"
#include "node/keeper/setting.h"
#include "node/keeper/spares.h"
#include "node/keeper/spool_notes.h"
#include "node/keeper/tmp_directory.h"
#include "node/keeper/uplink.h"
#include "node/keeper/use_recorder.h"

namespace bulkhead {

class Keeper {
 public:
  // `entry` is the attempt's locked spool entry; `bulkhead run` has none.
  Keeper(JobSetting setting, Uplink& uplink, Spares& spares, Fd entry);

  AttemptEnded run();
  // After run(): whether this process is as it was before the job, and may keep another.
  bool can_go_on(const HomeNamespaces& home);
  // As wait() gave it, if the script or command was started.
  std::optional<int> script_status() const { return script_status_; }
  // Called about once a second.
  void on_tick(std::function<void()> callback) { on_tick_ = std::move(callback); }

 private:
  // Work that the keeper has done inside the compartment, such as sbcast's, runs as a step that the
  // controller never hears of. These have the numbers from here to kBatchStep.
  static constexpr StepId kFirstChore = 0xF0000000;
  static bool is_chore(StepId id) { return id >= kFirstChore && id != kBatchStep; }

  struct Attachment {
    AttachFor message;
    std::vector<Fd> descriptors;
  };

  struct StepRun {
    Step step;
    bool started = false;
    bool awaits_term = false;
    pid_t first = 0;  // its script or helper, until that has been reaped
    pid_t srun = 0;
    int wait_status = 0;
    Fd report;
    std::optional<Channel> control;
    std::optional<Outcome> stopped;
    Instant deadline = kNever;  // to be attached by; then its time limit
    Instant kill_at = kNever;
    Instant killing_since = kNever;
    Duration began;  // on the job's clock
    std::optional<Outcome> cut_by;
    std::optional<Attachment> waiting;  // for the Prolog, or for the end of a suspension
    WarningSignal warning;              // until it has been sent
  };

  // keeper.cpp: the job
  Result<> prepare();
  Result<> check_room(Result<> made, const std::string& directory);
  bool work_is_over() const;
  bool may_start_steps() const { return is_prepared_ && !clock_.is_suspended(); }
  void catch_up();
  void wait_once(Instant deadline);
  void take_signals();
  bool reap();
  void tick();
  void send_warning_signals();
  void act_on(const Alerts& alerts);
  void obey(ToKeeper& message, std::vector<Fd> descriptors);
  void set_deadline(const SetDeadline& order);
  void end(const Outcome& outcome);
  void signal(const SignalAttempt& order);
  void start_errand(const std::function<void()>& work);
  void tell_job(const std::string& text);

  // keeper_steps.cpp
  void start_batch_step();
  void grant(Step step);
  void attach(Attachment attachment);
  void start_helper(StepRun& run);
  void start_step(StepRun& run, std::optional<uint64_t> memory_limit,
                  const std::function<void(int report)>& child);
  void signal_step(const StepRun& run, int signal) const;
  void stop_step(StepRun& run, const Outcome& why, bool gently);
  void advance_steps();
  bool clear_step(StepRun& run, Instant now);
  void close_step(StepRun& run, StepEvidence evidence);
  StepEnded script_end() const;

  // keeper_visits.cpp
  void answer(uint64_t client, const Reply& reply);
  void read_meter(const MeterFor& request);
  void receive_visit(const VisitFor& visit, std::vector<Fd> descriptors);
  Reply admit_viewer(StepId step, std::vector<Fd> sockets);
  Reply start_copy(const CopyFile& request, const std::vector<Fd>& descriptors);
  void start_chore(const std::vector<int>& descriptors, Instant deadline,
                   const std::function<void()>& work);

  // keeper_use.cpp
  UseTimeline timeline() const;
  void send_sample_when_due();

  // keeper_logins.cpp
  void admit_login(const AdoptFor& login, std::vector<Fd> descriptors);

  // keeper_scripts.cpp
  Result<> await_scripts(NodeScripts& scripts, uint32_t limit_seconds,
                         const std::function<bool()>& is_called_off);
  void stop_scripts(NodeScripts& scripts, std::string_view kind);
  void run_prolog();
  void run_batch_epilog();
  void run_epilog();

  // keeper_suspension.cpp
  void suspend();
  void resume();
  void signal_every_process(int signal) const;
  void continue_for_term(StepRun& run);
  void send_term_when_due();

  // keeper_teardown.cpp
  void clear_processes();
  void kill_until(const std::function<bool()>& all_are_gone);
  void conclude();
  void dismantle_compartment();
  void remove_files();
  Outcome job_outcome() const;
  AttemptEnded make_record();
  void name_unkillable_processes();
  void await_errands(std::chrono::seconds patience);
  void end_errands();
  void linger();

  JobSetting setting_;
  Compartment compartment_;
  Uplink& uplink_;
  Spares& spares_;
  SpoolNotes spool_;
  TmpDirectory tmp_;
  Fd signals_;
  std::function<void()> on_tick_;
  Instant next_tick_;
  std::chrono::milliseconds tick_interval_{100};
  JobClock clock_;
  bool warned_of_deadline_ = false;
  bool warned_of_guard_ = false;
  bool is_prepared_ = false;
  bool was_told_to_stop_ = false;
  std::optional<HomeNamespaces> home_;  // while an Epilog is owed
  std::optional<NodeScripts> prolog_;

  UseRecorder recorder_;
  std::chrono::milliseconds next_sample_age_{0};

  std::map<StepId, StepRun> steps_;
  StepId next_grant_ = 0;
  std::map<StepId, Attachment> early_attachments_;
  std::vector<std::string> notices_for_srun_;
  std::list<ChildProcess> errands_;
  bool has_children_ = false;
  Instant term_at_ = kNever;  // the next try, for the steps that await their SIGTERM
  Instant term_by_ = kNever;

  std::optional<Outcome> ending_;
  std::optional<StepEnded> batch_end_;
  std::optional<Duration> script_duration_;  // from the job's start
  std::optional<int> script_status_;
  std::optional<Outcome> step_memory_kill_;
  bool gave_up_killing_ = false;
  AttemptEnded record_;
};

}  // namespace bulkhead
