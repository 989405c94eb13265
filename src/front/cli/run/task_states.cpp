#include "front/cli/run/task_states.h"

#include "front/console/console.h"
#include "model/index_set.h"

namespace bulkhead::front::inline cli {

std::string name_tasks(const std::vector<uint32_t>& tasks) {
  return format("task{} {}", tasks.size() > 1 ? "s" : "", IndexSet::of(tasks).to_string());
}

void TaskStates::note_start(const std::vector<uint32_t>& tasks) {
  for (const uint32_t task : tasks) states_[task] = State::kRunning;
}

void TaskStates::note_exit(uint32_t task, int wait_status) {
  if (const auto found = states_.find(task); found != states_.end())
    found->second = wait_status == 0 ? State::kExited : State::kFailed;
}

void TaskStates::tell(const std::string& step) const {
  for (const auto& [state, word] :
       {std::pair(State::kRunning, "running"), std::pair(State::kFailed, "exited abnormally"),
        std::pair(State::kExited, "exited")}) {
    std::vector<uint32_t> tasks;
    for (const auto& [task, its_state] : states_) {
      if (its_state == state) tasks.push_back(task);
    }
    if (!tasks.empty()) print_message(format("StepId={} {}: {}", step, name_tasks(tasks), word));
  }
}

}  // namespace bulkhead::front::inline cli
