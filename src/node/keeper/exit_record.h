// Collects how a job and its steps end on this node, and hands that to the spool and the agent.
#pragma once

#include <optional>

#include "node/keeper/setting.h"
#include "node/keeper/uplink.h"

namespace bulkhead::node::inline keeper {

// What a keeper writes into its job's spool entry, so that it is known if the keeper is killed.
class SpoolNotes {
 public:
  // `bulkhead run` has no entry, and notes nothing.
  explicit SpoolNotes(Fd entry) : entry_(std::move(entry)) {}

  Result<> note(const SpoolRecord& record);
  // `is_only_one`: the controller has all earlier steps, so their notes can go.
  void note_step(const StepEnded& step, bool is_only_one);

 private:
  Fd entry_;
  off_t size_ = 0;
  off_t lasting_size_ = 0;  // only notes of steps follow this
};

class ExitRecord {
 public:
  ExitRecord(const JobSetting& setting, Uplink& uplink, Fd entry)
      : setting_(setting), uplink_(uplink), spool_(std::move(entry)) {}

  // For what is only collected, such as usage, leftovers and warnings.
  AttemptEnded& draft() { return draft_; }
  const AttemptEnded& draft() const { return draft_; }
  SpoolNotes& spool() { return spool_; }

  // Why the job ends, unless that is because its script has.
  const std::optional<Outcome>& ending() const { return ending_; }
  void set_ending(Outcome ending) { ending_ = std::move(ending); }
  void fail_launch(const Error& error);

  void note_step(StepEnded step, bool was_killed_for_memory);
  // `lasted` is from the job's start.
  void note_script(StepEnded script, Duration lasted, int wait_status);
  const std::optional<StepEnded>& script() const { return script_; }
  std::optional<int> script_status() const { return script_status_; }
  // Before an Epilog, so that nothing which happens meanwhile changes how the job is recorded.
  void report_script_end() const;
  uint32_t highest_step_exit() const { return highest_step_exit_; }
  Outcome outcome() const;

  void report_lingering(NodeShare held) const { uplink_.report(Lingering{std::move(held)}); }
  // Completes the draft with what the compartment has to say.
  void report(std::vector<std::string> guarantees, const std::vector<std::string>& warnings);
  // After report(): whether the record would outlast the keeper.
  bool is_safe() const { return is_spooled_ || !uplink_.awaits_acknowledgement(); }

 private:
  StepEnded whole_job() const;

  const JobSetting& setting_;
  Uplink& uplink_;
  SpoolNotes spool_;
  AttemptEnded draft_;
  std::optional<Outcome> ending_;
  std::optional<StepEnded> script_;
  std::optional<int> script_status_;
  std::optional<Outcome> step_memory_kill_;
  uint32_t highest_step_exit_ = 0;
  bool is_spooled_ = false;
};

}  // namespace bulkhead::node::inline keeper
