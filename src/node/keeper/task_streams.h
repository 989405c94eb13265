// A step helper's side of its tasks' input, output and errors, and of task 0's terminal.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/streams.h"
#include "node/keeper/step_tasks.h"
#include "wire/audience.h"

namespace bulkhead::node::inline keeper {

class TaskStreams {
 public:
  TaskStreams(const StepLaunch& launch, const StepTasks& tasks) : launch_(launch), tasks_(tasks) {}

  Result<std::array<Fd, 3>> open(uint32_t task);
  void watch(PollSet& set);
  void end_when_dry();
  bool done() const;
  // The helper's own lines, among the tasks' errors.
  void tell_user(std::string_view lines) { errors_.add_text(lines); }
  std::string label_of(uint32_t task) const;

  void resize_terminal(const WindowSize& size) const;
  // A new way into the input of a running task, unless that is a file. It does not block.
  Fd reach_input(uint32_t task, pid_t pid) const;
  Audience& audience() { return audience_; }

 private:
  bool keeps_lines_whole() const;
  Result<> feed(Fd sink);
  Merger::Tap tap(uint32_t task, bool is_error);
  Result<Fd> open_input_of(uint32_t task);
  Result<Fd> open_output_of(uint32_t task, bool is_error);
  Result<Fd> open_labelled_file(const std::string& path, uint32_t task);
  Result<> open_terminal(const TerminalSettings& settings);

  const StepLaunch& launch_;
  const AttachStep& request_ = launch_.request;
  const StepTasks& tasks_;
  std::optional<Splitter> input_;
  Merger output_{Fd(launch_.output), keeps_lines_whole() && !request_.terminal};
  Merger errors_{Fd(launch_.errors), keeps_lines_whole()};
  std::set<std::string> opened_;
  std::map<std::string, Merger> labelled_files_;
  Fd terminal_;        // the master
  Fd tasks_terminal_;  // kept open, so that the master sees no hang-up while the task runs
  Audience audience_;
};

}  // namespace bulkhead::node::inline keeper
