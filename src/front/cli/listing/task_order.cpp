#include "front/cli/listing/task_order.h"

namespace bulkhead::front::inline cli {

std::string TaskOrder::add(const Job& job, std::string lines) {
  if (!job.array || job.array->tasks.empty()) {
    if (tasks_to_come_.empty()) return lines;
    held_.emplace(std::tuple(job.id, 0U, job.attempt), std::move(lines));
    return "";
  }
  const ArrayPart& array = *job.array;
  held_.emplace(std::tuple(array.id, array.tasks.front(), job.attempt), std::move(lines));
  int64_t& to_come = tasks_to_come_.try_emplace(array.id, array.count).first->second;
  if (job.state != JobState::kRequeued) to_come -= array.tasks.size();
  if (to_come <= 0) tasks_to_come_.erase(array.id);
  return tasks_to_come_.empty() ? drain() : "";
}

std::string TaskOrder::drain() {
  std::string text;
  for (const auto& [place, lines] : held_) text += lines;
  held_.clear();
  tasks_to_come_.clear();
  return text;
}

}  // namespace bulkhead::front::inline cli
