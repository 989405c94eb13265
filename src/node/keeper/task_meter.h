// Tells a step's tasks apart on one node. They share a cgroup, so each is measured by its
// processes: in samples while it runs, and by what the kernel reports as it ends.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "base/result.h"
#include "model/replies.h"

namespace bulkhead::node::inline keeper {

struct TaskUse {
  uint64_t memory_bytes = 0;
  uint64_t mapped_file_bytes = 0;  // the most in any one of its processes
  uint64_t cpu_us = 0;
  uint64_t read_bytes = 0;
  uint64_t written_bytes = 0;
  uint64_t major_faults = 0;
};

// The helper writes it and the keeper reads it, in memory that they share. So the keeper never
// waits for a helper, and a short step costs no message.
struct TaskSlot {
  void note_exit(const rusage& usage);

  std::atomic<pid_t> pid;
  std::atomic<bool> has_ended;
  TaskUse at_exit;  // its memory has mapped files in it
};

class TaskMeter {
 public:
  // Before the helper is forked. A task that is alone on its node needs no slot.
  Result<> open(uint32_t tasks);
  // By local number.
  std::span<TaskSlot> slots() const {
    return {slots_.get(), slots_ ? slots_.get_deleter().count : 0};
  }

  // `processes` are all of the step's here, parents first. One that hangs in exec() stalls this.
  std::vector<TaskUse> sample(const std::vector<pid_t>& processes) const;
  void take(uint32_t local, const TaskUse& sample);

  // Adds the tasks' figures to those of the whole step on this node.
  void add_to(Usage& usage, const Step& step, const std::string& node) const;
  // `first` is the script or the helper.
  std::vector<StepProcess> identify(const std::vector<pid_t>& processes, pid_t first,
                                    const Step& step, const std::string& node) const;

 private:
  struct Unmap {
    size_t count;
    void operator()(TaskSlot* slots) const;
  };

  TaskUse use_of(size_t local, const Usage& whole) const;

  std::unique_ptr<TaskSlot, Unmap> slots_{nullptr, Unmap{0}};
  std::vector<TaskUse> highest_;  // empty until the first sample
};

}  // namespace bulkhead::node::inline keeper
