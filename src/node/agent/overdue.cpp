#include "node/agent/overdue.h"

#include <utility>
#include <vector>

namespace bulkhead::node::inline agent {

void Overdue::expect(AttemptId attempt) {
  waited_.try_emplace(attempt, 0);
  if (!std::exchange(is_ticking_, true)) timer_.after(std::chrono::seconds(1), [this] { tick(); });
}

void Overdue::renew(AttemptId attempt) {
  if (const auto found = waited_.find(attempt); found != waited_.end()) found->second = 0;
}

void Overdue::tick() {
  std::vector<std::pair<AttemptId, uint32_t>> due;
  due.reserve(waited_.size());
  for (auto& [attempt, seconds] : waited_) due.emplace_back(attempt, ++seconds);
  for (const auto& [attempt, seconds] : due) handler_(attempt, seconds);
  is_ticking_ = !waited_.empty();
  if (is_ticking_) timer_.after(std::chrono::seconds(1), [this] { tick(); });
}

}  // namespace bulkhead::node::inline agent
