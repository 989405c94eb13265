// One step on this node, from its grant until its last process is gone.
#pragma once

#include <functional>
#include <optional>

#include "node/keeper/ending.h"
#include "node/keeper/setting.h"
#include "node/keeper/task_meter.h"
#include "wire/channel.h"

namespace bulkhead::node::inline keeper {

// Work that a keeper has done inside the compartment, such as sbcast's, runs as a step that the
// controller never hears of. These have the numbers from here to kBatchStep.
inline constexpr StepId kFirstInternalStep = 0xF0000000;

struct SrunAttachment {
  AttachFor message;
  std::vector<Fd> descriptors;  // the control socket, input, output and errors
};

struct StepRun {
  using Child = std::function<void(int report)>;

  bool is_script() const { return step.id == kBatchStep; }
  bool is_sruns() const { return step.id < kFirstInternalStep; }
  bool is_internal() const { return !is_sruns() && !is_script(); }

  // Each forks the step's first process into a new cell.
  Result<> start(const JobSetting& setting, Compartment& compartment, const Child& child);
  // By its time limit.
  void set_deadline(std::chrono::milliseconds used);
  Result<> start_helper(const JobSetting& setting, Compartment& compartment);
  // False unless the helper runs and can take it now.
  bool tell_helper(const StepControl& message, std::vector<Fd> descriptors = {}) const;
  // Parents first, and without the helper.
  std::vector<pid_t> processes(const Compartment& compartment) const;
  // Closes the cell, and reads what the first process has reported.
  StepEvidence finish(Compartment& compartment);

  Step step;
  std::optional<SrunAttachment> waiting;  // for the Prolog, or for the end of a suspension
  std::optional<Channel> control;
  pid_t srun = 0;
  WarningSignal warning;      // until it has been sent
  Instant deadline = kNever;  // to be attached by; then its time limit

  bool started = false;
  Duration began;   // on the job's clock
  pid_t first = 0;  // its script or helper, until that has been reaped
  int wait_status = 0;
  Fd report;
  TaskMeter tasks;

  std::optional<Outcome> stopped;
  std::optional<Outcome> cut_by;
  bool reached_limit = false;  // its own, and not its job's
  bool awaits_debugger = false;
  bool awaits_term = false;
  Instant kill_at = kNever;
  Instant killing_since = kNever;
};

void tell_srun(Channel& control, const StepOver& last_word);

}  // namespace bulkhead::node::inline keeper
