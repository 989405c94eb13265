// Follows a started step to its end: streams, signals and exit statuses.
#pragma once

#include <list>
#include <map>
#include <optional>
#include <string>

#include "cli/run/step_streams.h"
#include "wire/channel.h"

namespace bulkhead {

class StepMonitor {
 public:
  // Signals are held back from now on, to be passed to the tasks.
  static Result<StepMonitor> make(std::string step_name, bool kill_on_bad_exit);

  void add_node(std::string name, Fd control);
  // Returns srun's exit status.
  int run(StepStreams& streams);

 private:
  struct Node {
    std::string name;
    Channel control;
    bool is_over = false;
    std::map<int, std::vector<uint32_t>> failures;  // tasks by wait status
    std::optional<Outcome> outcome;
  };

  void hear(Node& node);
  void take_signals();
  void interrupt();
  void signal_tasks(int signal, bool cancels);
  int report(const Node& node) const;

  std::string step_name_;
  bool kill_on_bad_exit_ = false;
  Fd signals_;
  std::list<Node> nodes_;
  Instant last_interrupt_;
  bool interrupt_was_sent_ = false;
  Instant kill_at_ = kNever;
};

}  // namespace bulkhead
