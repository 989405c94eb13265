// Follows a started step to its end: streams, signals and exit statuses.
#pragma once

#include <list>
#include <map>
#include <optional>
#include <string>

#include "api/submit/job_options.h"
#include "front/cli/run/mpi_coordinator.h"
#include "front/cli/run/step_parts.h"
#include "front/cli/run/task_states.h"
#include "wire/channel.h"

namespace bulkhead::front::inline cli {

class StepMonitor {
 public:
  // Signals are held back from now on, to be passed to the tasks.
  static Result<StepMonitor> make(const Step& step, api::StepOptions options);

  void add_node(std::string name, const std::vector<uint32_t>& tasks, Fd control);
  // Returns srun's exit status.
  int run(JointStreams& streams, MpiCoordinator& mpi);
  // After run(): one that never said how its tasks ended.
  std::optional<std::string> lost_node() const;

 private:
  struct Node {
    size_t index = 0;
    std::string name;
    Channel control;
    bool is_over = false;
    std::map<int, std::vector<uint32_t>> failures;  // tasks by wait status
    std::optional<Outcome> outcome;
    std::vector<uint32_t> completed;

    bool started_no_task() const {
      return outcome && outcome->cause == Cause::kLaunchFailure && failures.empty() &&
             completed.empty();
    }
  };

  void watch(PollSet& set, Node& node, JointStreams& streams, MpiCoordinator& mpi);
  void hear(Node& node, JointStreams& streams, MpiCoordinator& mpi);
  void act_on(const std::optional<MpiVerdict>& verdict);
  void terminate();
  void note_exit(Node& node, const TaskExited& exited);
  void take_signals();
  void interrupt();
  void pass_on_ending(int signal);
  void note_stopping();
  void tell_of_abort();
  void signal_tasks(int signal, bool cancels) { tell_nodes({TaskSignal{signal, cancels}}); }
  void tell_nodes(const StepControl& message);
  int report(const Node& node) const;

  JobId job_ = 0;
  std::string step_name_;
  api::StepOptions options_;
  Fd signals_;
  std::list<Node> nodes_;
  Instant last_interrupt_;
  bool interrupt_was_sent_ = false;
  Instant kill_at_ = kNever;
  Instant wait_ends_ = kNever;  // --wait
  bool is_terminating_ = false;
  Instant signal_grace_ends_ = kNever;  // after TERM, HUP or QUIT
  bool is_stopping_ = false;            // by its keepers, which give the tasks KillWait
  bool has_told_of_abort_ = false;
  TaskStates states_;
  Instant mpi_patience_ends_ = kNever;
  std::optional<int> mpi_status_;  // of the rank for whose sake the others were ended
};

}  // namespace bulkhead::front::inline cli
