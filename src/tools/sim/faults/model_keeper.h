// One attempt on one model node: its script and tasks as they really run, and what a keeper
// reports.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/node_protocol.h"
#include "tools/sim/dice.h"
#include "tools/sim/faults/ground_truth.h"

namespace bulkhead::tools::inline sim {

// The script works for a while, may run one step on all of its job's nodes, and goes on to its own
// exit status whatever became of that step.
class ModelKeeper {
 public:
  // `time` is always by the node's clock, which may be wrong.
  ModelKeeper(const Job& job, std::string node, TrueWork& truth, Dice& dice);
  // For an attempt that is over before it has begun.
  ModelKeeper(AttemptId attempt, std::string node, const Outcome& why, TrueWork& truth,
              UnixTime time);

  void obey(const Order& order, UnixTime time);
  void run_for(int64_t seconds, UnixTime time, Dice& dice);
  void be_killed(UnixTime time);

  // The script's srun waits for a step.
  bool wants_step() const { return script_ == Script::kAsking; }
  void take_answer(const Reply& reply);

  const NodeShare& share() const { return share_; }
  bool is_ending() const { return ending_.has_value(); }
  bool is_suspended() const { return is_suspended_; }
  // Both are kept until they are acknowledged.
  const std::vector<StepEnded>& ended_steps() const { return ended_steps_; }
  const std::optional<AttemptEnded>& exit_record() const { return exit_record_; }

 private:
  enum class Script : uint8_t { kNone, kBeforeStep, kAsking, kInStep, kLastPart, kOver };

  struct Tasks {
    StepId step = 0;
    std::optional<int64_t> seconds_left;  // once srun has attached
    std::optional<Outcome> cut_by;
  };

  bool script_runs() const { return script_ != Script::kNone && script_ != Script::kOver; }
  void run_tasks(int64_t seconds, UnixTime time, Dice& dice);
  void run_script(int64_t seconds, UnixTime time, Dice& dice);
  void end_tasks(const Outcome& outcome, UnixTime time);
  void end_script(const Outcome& outcome, UnixTime time);
  void stop(const Outcome& why, UnixTime time);
  void write_exit_record(UnixTime time);

  AttemptId attempt_;
  std::string node_;
  NodeShare share_;
  std::vector<std::string> all_nodes_;
  TrueWork& truth_;

  Script script_ = Script::kNone;
  int64_t seconds_left_ = 0;
  std::optional<Tasks> tasks_;
  bool was_granted_ = false;
  bool is_suspended_ = false;
  Duration duration_;
  int64_t limit_seconds_ = 0;

  std::optional<Outcome> ending_;  // it is clearing up
  std::optional<StepEnded> script_end_;
  std::vector<StepEnded> ended_steps_;
  std::optional<AttemptEnded> exit_record_;
};

}  // namespace bulkhead::tools::inline sim
