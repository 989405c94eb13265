#include "control/sched/near_room.h"

#include <algorithm>
#include <map>

#include "base/units.h"
#include "model/gpu_request.h"

namespace bulkhead::control::inline sched {
namespace {

// Free GPUs that are near the same CPUs.
struct Neighbourhood {
  std::vector<uint32_t> cpus;  // the free ones
  std::vector<size_t> kinds;   // of each GPU, as a place in the node's generic resources
};

bool is_asked_for(const Counted& kind, const Resources& request) {
  return std::ranges::any_of(request.gres, [&](const Counted& wanted) {
    return wanted.name == kind.name && (wanted.type.empty() || wanted.type == kind.type);
  });
}

std::vector<Neighbourhood> find_neighbourhoods(const NodeStock& node, const Resources& request,
                                               const Vacancies& vacant) {
  const std::vector<Counted>& kinds = node.spec->gres;
  std::vector<Neighbourhood> found;
  size_t gpu = 0;
  for (size_t kind = 0; kind < kinds.size(); ++kind) {
    if (kinds[kind].name != "gpu") continue;
    for (uint64_t i = 0; i < kinds[kind].count && gpu < node.gpu_distances.size(); ++i, ++gpu) {
      if (holds(vacant.taken_gpus, gpu) || !is_asked_for(kinds[kind], request)) continue;
      const std::vector<uint8_t>& distances = node.gpu_distances[gpu];
      std::vector<uint32_t> cpus = vacant.cpus;
      // One whose place is not known may go with any.
      if (std::ranges::min(distances) < kOtherSocket)
        std::erase_if(cpus, [&](uint32_t cpu) { return distances[cpu] >= kOtherSocket; });
      if (cpus.empty()) continue;
      auto same = std::ranges::find(found, cpus, &Neighbourhood::cpus);
      if (same == found.end()) same = found.insert(same, {std::move(cpus)});
      same->kinds.push_back(kind);
    }
  }
  return found;
}

uint64_t most_cpus_on_a_node(const Resources& request, uint64_t gpus) {
  uint64_t tasks = request.tasks_per_node != 0 ? request.tasks_per_node : request.tasks;
  if (tasks == 0) tasks = request.gpus_per_task != 0 || request.tasks_per_gpu != 0 ? gpus : 1;
  return std::max({tasks * std::max(1U, request.cpus_per_task), gpus * request.cpus_per_gpu,
                   uint64_t{request.min_cpus_per_node}});
}

}  // namespace

Amounts keep_near(const NodeStock& node, const Resources& request, const Vacancies& vacant,
                  int64_t slots_per_cpu, Amounts room) {
  const uint64_t least_gpus = count_gpus(request.gres);
  if (least_gpus == 0) return room;
  uint64_t gpus = least_gpus;
  if (GpuNeed(request).varies())
    gpus = request.gpus != 0 ? request.gpus : node.gpu_distances.size();
  const uint64_t most = std::min(gpus, most_cpus_on_a_node(request, gpus));

  std::vector<Neighbourhood> best = find_neighbourhoods(node, request, vacant);
  const size_t fair_part = divide_up(least_gpus, most);
  std::ranges::stable_sort(best, std::greater(), [&](const Neighbourhood& each) {
    return std::pair(std::min(each.kinds.size(), fair_part), each.cpus.size());
  });
  best.resize(std::min<size_t>(best.size(), most));
  std::vector<uint32_t> cpus;
  std::map<size_t, int64_t> of_kind;
  for (const Neighbourhood& each : best) {
    cpus.insert(cpus.end(), each.cpus.begin(), each.cpus.end());
    for (const size_t kind : each.kinds) ++of_kind[kind];
  }
  sort_without_repeats(cpus);
  room.cpu_slots = std::min(room.cpu_slots, std::ssize(cpus) * slots_per_cpu);
  for (size_t kind = 0; kind < room.counted.size(); ++kind) {
    if (node.spec->gres[kind].name == "gpu")
      room.counted[kind] = std::min(room.counted[kind], of_kind[kind]);
  }
  return room;
}

}  // namespace bulkhead::control::inline sched
