#include "sched/queue.h"

#include <algorithm>
#include <queue>

#include "sched/fit.h"

namespace bulkhead {
namespace {

constexpr int64_t kFirstPriority = 0xF0000000;

std::string shape_key(const JobSpec& spec) {
  const Resources& request = spec.resources;
  std::string key = spec.partition;
  const auto add = [&](std::string_view text) { key.append(1, '\0').append(text); };
  for (const uint64_t number : std::initializer_list<uint64_t>{
           request.min_nodes, request.max_nodes, request.tasks, request.tasks_per_node,
           request.cpus_per_task, request.min_cpus_per_node,
           request.memory_per_node_mb.value_or(UINT64_MAX),
           request.memory_per_cpu_mb.value_or(UINT64_MAX), request.exclusive, request.overcommit,
           request.required_nodes.size(), spec.time_limit_minutes.value_or(kNoTimeLimit)}) {
    add(std::to_string(number));
  }
  add(to_string(request.gres));
  add(to_string(request.licenses));
  add(request.constraint);
  for (const std::string& node : request.required_nodes) add(node);
  for (const std::string& node : request.excluded_nodes) add(node);
  return key;
}

// Empty if the partition would run such a job.
std::string_view partition_objection(const Partition& partition, const JobSpec& spec) {
  if (partition.state == PartitionState::kDown) return "PartitionDown";
  if (partition.state == PartitionState::kInactive) return "PartitionInactive";
  if (spec.time_limit_minutes.value_or(0) > partition.max_minutes) return "PartitionTimeLimit";
  return {};
}

}  // namespace

uint32_t priority_of(const Job& job) {
  if (job.hold != Hold::kNone) return 0;
  const int64_t order = job.array ? job.array->id : job.id;
  return std::clamp<int64_t>(kFirstPriority - order - job.spec->nice, 1, UINT32_MAX);
}

Queue::Rank Queue::rank_of(const Job& job) { return {UINT32_MAX - priority_of(job), job.id}; }

void Queue::add(const Job& job) {
  Group& group = groups_[shape_key(*job.spec)];
  if (!group.shape) group.shape = job.spec;
  group.jobs.insert(rank_of(job));
}

void Queue::remove(const Job& job) {
  // An empty group stays until the next pass, which may be holding on to it now.
  const auto group = groups_.find(shape_key(*job.spec));
  if (group != groups_.end()) group->second.jobs.erase(rank_of(job));
}

std::optional<Placement> Queue::place(Group& group, const Inventory& inventory,
                                      std::vector<bool>& reserved) {
  const Resources& request = group.shape->resources;
  group.reason = "PartitionConfig";
  std::vector<const PartitionStock*> partitions = inventory.find_partitions(group.shape->partition);
  std::erase_if(partitions, [&](const PartitionStock* partition) {
    const std::string_view objection = partition_objection(*partition->spec, *group.shape);
    if (!objection.empty()) group.reason = objection;
    return !objection.empty();
  });
  if (partitions.empty()) return std::nullopt;
  if (!inventory.has_free(request.licenses)) {
    group.reason = "Licenses";
    return std::nullopt;
  }
  for (const PartitionStock* partition : partitions) {
    if (auto shares = fit(inventory, *partition, request, Horizon::kNow, reserved)) {
      group.reason = "None";
      return Placement{group.jobs.begin()->job, partition->spec->name, std::move(*shares)};
    }
  }
  group.reason = "ReqNodeNotAvail";
  for (const PartitionStock* partition : partitions) {
    if (const auto shares = fit(inventory, *partition, request, Horizon::kWhenIdle, reserved)) {
      for (const NodeShare& share : *shares) reserved[*inventory.find_node(share.node)] = true;
      group.reason = "Resources";
      break;
    }
    if (fit(inventory, *partition, request, Horizon::kWhenIdle)) group.reason = "Priority";
  }
  return std::nullopt;
}

void Queue::schedule(const Inventory& inventory, const std::function<void(Placement)>& start) {
  std::erase_if(groups_, [](const auto& entry) { return entry.second.jobs.empty(); });
  using Turn = std::tuple<int64_t, Rank, Group*>;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
  const auto line_up = [&](Group& group) {
    if (group.jobs.empty()) return;
    const auto partitions = inventory.find_partitions(group.shape->partition);
    const int64_t tier = partitions.empty() ? 0 : partitions.front()->spec->priority_tier;
    turns.emplace(-tier, *group.jobs.begin(), &group);
  };
  for (auto& [key, group] : groups_) line_up(group);

  std::vector<bool> reserved(inventory.nodes().size());
  while (!turns.empty()) {
    Group& group = *std::get<Group*>(turns.top());
    turns.pop();
    if (group.jobs.empty()) continue;
    if (auto placement = place(group, inventory, reserved)) {
      start(std::move(*placement));
      line_up(group);
    }
  }
}

std::string_view Queue::reason(const Job& job) const {
  const auto found = groups_.find(shape_key(*job.spec));
  if (found == groups_.end() || found->second.jobs.empty()) return "None";
  const Group& group = found->second;
  const bool is_behind = group.reason == "Resources" && group.jobs.begin()->job != job.id;
  return is_behind ? "Priority" : group.reason;
}

}  // namespace bulkhead
