// Which of a step's tasks run and which have exited, as srun tells it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace bulkhead::front::inline cli {

// "task 3" or "tasks 0,2-9"
std::string name_tasks(const std::vector<uint32_t>& tasks);

class TaskStates {
 public:
  void note_start(const std::vector<uint32_t>& tasks);
  void note_exit(uint32_t task, int wait_status);
  // A line for each state. `step` is as in "12.0".
  void tell(const std::string& step) const;

 private:
  enum class State : uint8_t { kRunning, kFailed, kExited };

  std::map<uint32_t, State> states_;
};

}  // namespace bulkhead::front::inline cli
