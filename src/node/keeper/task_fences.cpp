#include "node/keeper/task_fences.h"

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

Failure fence_failure(const Error& cause) {
  return fail("cannot keep a task from the GPUs that it is not bound to: {}", cause.message);
}

}  // namespace

Result<> TaskFences::add(uint32_t local_task, const std::vector<std::string>& hidden_files) {
  const auto [entrance, is_new] = entrances_.try_emplace(hidden_files);
  if (is_new) {
    auto lists = make_fence(entrances_.size(), hidden_files);
    if (!lists) return fence_failure(lists.error());
    entrance->second = std::move(*lists);
  }
  for (const Fd& list : entrance->second) of_task_[local_task].push_back(list.get());
  return {};
}

Result<bool> TaskFences::enter(uint32_t local_task) const {
  const auto lists = of_task_.find(local_task);
  if (lists == of_task_.end()) return false;
  for (const int list : lists->second) {
    if (const Result<> joined = write_all(list, "0"); !joined) return fence_failure(joined.error());
  }
  return true;
}

}  // namespace bulkhead::node::inline keeper
