#include "node/keeper/task_fences.h"

#include <algorithm>

#include "base/format.h"
#include "node/contain/cgroup.h"
#include "node/contain/cgroup_limits.h"

namespace bulkhead::node::inline keeper {
namespace {

Result<std::vector<Fd>> make_fence(size_t number, const std::vector<std::string>& hidden_files) {
  const Cgroup fence = Cgroup::own().only(kDevices).child(format("gpus{}", number));
  BH_TRY(fence.make());
  BH_TRY(deny_devices(fence, hidden_files));
  return fence.open_process_lists();
}

}  // namespace

void TaskFences::add(uint32_t local_task, const std::vector<std::string>& hidden_files) {
  const auto [entrance, is_new] = entrances_.try_emplace(hidden_files);
  if (is_new) {
    if (auto lists = make_fence(entrances_.size(), hidden_files))
      entrance->second = std::move(*lists);
  }
  for (const Fd& list : entrance->second) of_task_[local_task].push_back(list.get());
}

bool TaskFences::enter(uint32_t local_task) const {
  const auto lists = of_task_.find(local_task);
  return lists != of_task_.end() && std::ranges::all_of(lists->second, [](int list) {
           return write_all(list, "0").has_value();
         });
}

}  // namespace bulkhead::node::inline keeper
