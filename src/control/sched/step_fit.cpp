#include "control/sched/step_fit.h"

#include <algorithm>
#include <map>

#include "control/sched/fit.h"
#include "model/distribution.h"
#include "model/gpu_request.h"
#include "model/lists.h"

namespace bulkhead::control::inline sched {
namespace {

uint64_t count_of(const std::vector<Counted>& gres, const Counted& kind) {
  uint64_t total = 0;
  for (const Counted& item : gres) {
    if (item.name == kind.name && (kind.type.empty() || item.type == kind.type))
      total += item.count;
  }
  return total;
}

// Of the job's share of one node, what the running steps have not taken.
struct Room {
  const NodeShare* whole;
  NodeShare free;
  std::vector<Counted> gres_in_use;
  uint32_t threads = 1;  // of a core
};

// A step holds all of its nodes until the last has reported, as in Slurm. Otherwise the next step's
// layout would depend on the order of the reports.
Room room_in(const NodeShare& whole, const std::vector<const Step*>& running) {
  Room room{&whole, whole};
  for (const Step* step : running) {
    for (const NodeShare& used : step->shares) {
      if (step->overlaps || used.node != whole.node) continue;
      for (const uint32_t cpu : used.cpus) std::erase(room.free.cpus, cpu);
      for (const uint32_t gpu : used.gpus) std::erase(room.free.gpus, gpu);
      room.free.memory_mb -= std::min(room.free.memory_mb, used.memory_mb);
      room.gres_in_use.insert(room.gres_in_use.end(), used.gres.begin(), used.gres.end());
    }
  }
  return room;
}

// A share lists its GPUs in the order of its kinds.
std::vector<uint32_t> free_gpus(const Room& room, const std::string& type) {
  std::vector<uint32_t> found;
  const std::vector<uint32_t>& all = room.whole->gpus;
  size_t next = 0;
  for (const Counted& kind : room.whole->gres) {
    for (uint64_t i = 0; kind.name == "gpu" && i < kind.count && next < all.size(); ++i, ++next) {
      if ((type.empty() || type == kind.type) && holds(room.free.gpus, all[next]))
        found.push_back(all[next]);
    }
  }
  return found;
}

class StepFitter {
 public:
  StepFitter(const Job& job, const CreateStep& request)
      : job_(job),
        asked_(request.resources),
        gpus_(asked_),
        cpus_per_task_(step_cpus_per_task(job, request)),
        exact_(!request.layout.whole &&
               (request.exact || asked_.exclusive || asked_.cpus_per_task != 0)),
        overcommit_(asked_.overcommit || job.spec->resources.overcommit) {}

  const GpuNeed& gpus() const { return gpus_; }

  // Where their number varies.
  uint32_t gpu_capacity(const Room& room) const {
    const uint64_t free = free_gpus(room, gpus_.kind->type).size();
    if (asked_.memory_per_gpu_mb == 0 || room.whole->memory_mb == 0) return free;
    return std::min(free, room.free.memory_mb / asked_.memory_per_gpu_mb);
  }

  uint32_t capacity(const Room& room) const {
    if (holds(asked_.excluded_nodes, room.free.node) || room.whole->released) return 0;
    if (!exact_ && room.free.cpus.size() < room.whole->cpus.size()) return 0;
    for (const Counted& wanted : asked_.gres) {
      if (count_of(room.gres_in_use, wanted) + wanted.count > count_of(room.whole->gres, wanted))
        return 0;
      if (wanted.name == "gpu" && free_gpus(room, wanted.type).size() < wanted.count) return 0;
    }
    const size_t cores = (room.free.cpus.size() + room.threads - 1) / room.threads;
    uint32_t tasks = std::min(room.free.cpus.size(), cores * used_threads(room)) / cpus_per_task_;
    if (overcommit_ && !room.free.cpus.empty()) tasks = kMostTasksPerNode;
    if (asked_.tasks_per_node != 0) tasks = std::min(tasks, asked_.tasks_per_node);
    // A job that reserved no memory has none to divide.
    while (tasks > 0 && room.whole->memory_mb > 0 &&
           memory_for(room, tasks) > room.free.memory_mb) {
      --tasks;
    }
    return gpus_.varies() ? gpus_.tasks_within(tasks, gpu_capacity(room)) : tasks;
  }

  NodeShare share(const Room& room, uint32_t tasks, uint32_t dealt_gpus) const {
    NodeShare share{room.free.node, tasks, room.free.cpus, memory_for(room, tasks), asked_.gres};
    share.cpus.resize(cpus_for(room, tasks));
    if (gpus_.varies()) {
      const uint64_t gpus = gpus_.on_node(tasks, dealt_gpus);
      share.gres[gpus_.kind - asked_.gres.data()].count = gpus;
      share.memory_mb = std::max(share.memory_mb, gpus * asked_.memory_per_gpu_mb);
    }
    // Those of a named type choose first.
    for (const bool is_typed : {true, false}) {
      for (const Counted& wanted : share.gres) {
        if (wanted.name != "gpu" || wanted.type.empty() == is_typed) continue;
        const size_t enough = share.gpus.size() + wanted.count;
        for (const uint32_t gpu : free_gpus(room, wanted.type)) {
          if (share.gpus.size() < enough && !holds(share.gpus, gpu)) share.gpus.push_back(gpu);
        }
      }
    }
    std::ranges::sort(share.gpus);
    return share;
  }

 private:
  size_t cpus_for(const Room& room, uint32_t tasks) const {
    if (!exact_) return room.free.cpus.size();
    const size_t used = size_t{tasks} * cpus_per_task_;
    const uint32_t threads = used_threads(room);
    // With a core, it takes the threads that it leaves idle.
    const size_t taken =
        threads == room.threads ? used : (used + threads - 1) / threads * room.threads;
    return std::min(room.free.cpus.size(), taken);
  }

  uint32_t used_threads(const Room& room) const {
    return asked_.threads_per_core != 0 ? std::min(asked_.threads_per_core, room.threads)
                                        : room.threads;
  }

  // 0 shares the job's memory with the other steps.
  uint64_t memory_for(const Room& room, uint32_t tasks) const {
    if (asked_.memory_per_node_mb) return *asked_.memory_per_node_mb;
    if (asked_.memory_per_cpu_mb) return *asked_.memory_per_cpu_mb * cpus_for(room, tasks);
    if (!job_.spec->resources.memory_per_cpu_mb) return 0;
    return room.whole->memory_mb * cpus_for(room, tasks) / room.whole->cpus.size();
  }

  const Job& job_;
  const Resources& asked_;
  GpuNeed gpus_;
  uint32_t cpus_per_task_;
  bool exact_;
  bool overcommit_;
};

// How many tasks each node gets. They add up to less than `tasks` if there is no room for all.
std::vector<uint32_t> count_tasks(uint32_t tasks, const std::vector<Room>& rooms,
                                  const std::vector<uint32_t>& capacities,
                                  const CreateStep& request, uint32_t group) {
  const Distribution distribution =
      parse_distribution(request.layout.distribution).value_or(Distribution());
  std::vector<uint32_t> counts(rooms.size());
  if (const std::vector<std::string>& hosts = request.layout.hosts; !hosts.empty()) {
    std::map<std::string_view, uint32_t> named;
    for (const std::string& host : hosts) ++named[host];
    for (size_t i = 0; i < rooms.size(); ++i)
      counts[i] = std::min(capacities[i], named[rooms[i].free.node]);
    return counts;
  }
  if (group > 1) {
    for (size_t i = 0; i < rooms.size(); ++i) counts[i] = capacities[i] / group;
    counts = deal_tasks(tasks / group, counts);
    for (uint32_t& count : counts) count *= group;
    return counts;
  }
  const uint32_t turn = distribution.packs == true ? UINT32_MAX : distribution.plane_size;
  if (turn <= 1) return deal_tasks(tasks, capacities);
  // The nodes that were asked for keep a task each.
  const size_t needed = std::min<size_t>(rooms.size(), least_nodes(request.resources));
  for (uint32_t before = 0; tasks > 0 && tasks != before;) {
    before = tasks;
    for (size_t i = 0; i < rooms.size(); ++i) {
      const uint32_t owed = counts[i] == 0 && i < needed ? needed - i - 1 : 0;
      const uint32_t dealt =
          std::min({turn, capacities[i] - counts[i], tasks - std::min(tasks, owed)});
      counts[i] += dealt;
      tasks -= dealt;
    }
  }
  return counts;
}

// Keeps the first `required`, and then those with the most GPUs to give, in their order.
void keep_richest(std::vector<Room>& rooms, size_t required, size_t most,
                  const StepFitter& fitter) {
  if (rooms.size() <= most) return;
  std::vector<std::pair<int64_t, size_t>> ranks;
  for (size_t i = 0; i < rooms.size(); ++i)
    ranks.emplace_back(i < required ? INT64_MIN : -int64_t{fitter.gpu_capacity(rooms[i])}, i);
  std::ranges::sort(ranks);
  for (size_t i = most; i < ranks.size(); ++i) rooms[ranks[i].second].whole = nullptr;
  std::erase_if(rooms, [](const Room& room) { return room.whole == nullptr; });
}

// Each node's part of a total. Nothing if the nodes that have tasks cannot give it.
std::optional<std::vector<uint32_t>> deal_gpus(const std::vector<Room>& rooms,
                                               const std::vector<uint32_t>& tasks,
                                               const StepFitter& fitter) {
  std::vector<uint32_t> capacities(rooms.size());
  const uint32_t total = fitter.gpus().total;
  if (total == 0) return capacities;
  uint64_t available = 0;
  for (size_t i = 0; i < rooms.size(); ++i) {
    if (tasks[i] > 0) available += capacities[i] = fitter.gpu_capacity(rooms[i]);
  }
  if (available < total) return std::nullopt;
  return deal_tasks(total, capacities);
}

}  // namespace

uint32_t step_cpus_per_task(const Job& job, const CreateStep& request) {
  const uint32_t asked = request.resources.cpus_per_task;
  return asked != 0 ? asked : std::max(1U, job.spec->resources.cpus_per_task);
}

std::optional<std::vector<NodeShare>> fit_step(const Job& job, const CreateStep& request,
                                               const std::vector<const Step*>& running,
                                               const ThreadCounter& threads_of) {
  const Resources& asked = request.resources;
  const StepFitter fitter(job, request);
  std::vector<Room> rooms;
  for (size_t i = request.layout.first_node; i < shares_of(job).size(); ++i) {
    const NodeShare& whole = shares_of(job)[i];
    Room room = room_in(whole, request.overlap ? std::vector<const Step*>() : running);
    if (threads_of && asked.threads_per_core != 0)
      room.threads = std::max(1U, threads_of(whole.node));
    if (fitter.capacity(room) > 0) rooms.push_back(std::move(room));
  }
  const auto optional = std::stable_partition(rooms.begin(), rooms.end(), [&](const Room& room) {
    return holds(asked.required_nodes, room.free.node);
  });
  if (optional - rooms.begin() != std::ssize(asked.required_nodes)) return std::nullopt;

  // Without a word about nodes, a step spreads over all of the job's.
  size_t most = std::max({asked.min_nodes, asked.max_nodes, uint32_t(asked.required_nodes.size())});
  if (most == 0) most = shares_of(job).size();
  if (asked.tasks != 0) most = std::min<size_t>(most, asked.tasks);
  if (rooms.size() < std::min<size_t>(least_nodes(asked), most)) return std::nullopt;
  if (asked.required_nodes.size() > fitter.gpus().most_nodes) return std::nullopt;
  most = std::min<size_t>(most, fitter.gpus().most_nodes);
  if (fitter.gpus().varies()) keep_richest(rooms, asked.required_nodes.size(), most, fitter);
  rooms.resize(std::min(rooms.size(), most));

  std::vector<uint32_t> capacities;
  for (const Room& room : rooms) capacities.push_back(fitter.capacity(room));
  uint32_t tasks =
      asked.tasks != 0 ? asked.tasks : rooms.size() * std::max(1U, asked.tasks_per_node);
  if (!request.layout.hosts.empty()) tasks = request.layout.hosts.size();
  const std::vector<uint32_t> counts =
      count_tasks(tasks, rooms, capacities, request, fitter.gpus().task_group());
  const auto gpus = deal_gpus(rooms, counts, fitter);
  if (!gpus) return std::nullopt;
  std::vector<NodeShare> shares;
  for (size_t i = 0; i < rooms.size(); ++i) {
    if (counts[i] > 0) shares.push_back(fitter.share(rooms[i], counts[i], (*gpus)[i]));
  }
  if (shares.empty() || total_tasks(shares) < tasks) return std::nullopt;
  return shares;
}

}  // namespace bulkhead::control::inline sched
