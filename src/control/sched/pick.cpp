#include "control/sched/pick.h"

#include <algorithm>
#include <utility>

#include "model/lists.h"

namespace bulkhead::control::inline sched {
namespace {

constexpr uint8_t kOtherSocket = 2;

// Between the nearest two.
uint8_t distance_between(std::span<const uint32_t> gpus, std::span<const uint32_t> cpus,
                         const GpuDistances& distances) {
  uint8_t least = kOtherSocket;
  for (const uint32_t gpu : gpus) {
    if (gpu >= distances.size()) continue;
    for (const uint32_t cpu : cpus) least = std::min(least, distances[gpu][cpu]);
  }
  return least;
}

template <class Distance>
void nearest_first(std::vector<uint32_t>& parts, Distance distance_of) {
  std::stable_sort(parts.begin(), parts.end(),
                   [&](uint32_t a, uint32_t b) { return distance_of(a) < distance_of(b); });
}

}  // namespace

GpuDistances gpu_distances(const NodeSpec& node, const Hardware& hardware) {
  const std::vector<HostCpu> cpus = number_cpus(hardware, node.cpus);
  if (cpus.size() < node.cpus) return {};
  GpuDistances distances;
  for (const int32_t domain : hardware.gpu_domains) {
    const auto is_beside = [&](const HostCpu& cpu) { return int64_t{cpu.domain} == domain; };
    const auto beside = std::find_if(cpus.begin(), cpus.end(), is_beside);
    std::vector<uint8_t>& row = distances.emplace_back(node.cpus, kOtherSocket);
    for (uint32_t cpu = 0; beside != cpus.end() && cpu < node.cpus; ++cpu) {
      if (cpus[cpu].socket == beside->socket) row[cpu] = is_beside(cpus[cpu]) ? 0 : 1;
    }
  }
  return distances;
}

NodeShare pick(const NodeSpec& node, const GpuDistances& distances, Vacancies vacant, uint32_t cpus,
               std::span<const int64_t> counts) {
  NodeShare share{node.name};
  uint64_t next_gpu = 0;  // a node numbers its GPUs kind after kind
  for (size_t i = 0; i < counts.size(); ++i) {
    const Counted& kind = node.gres[i];
    const auto count = static_cast<uint64_t>(counts[i]);
    if (count > 0) share.gres.push_back({kind.name, kind.type, count});
    if (kind.name != "gpu") continue;
    std::vector<uint32_t> gpus;
    const uint64_t first = std::exchange(next_gpu, next_gpu + kind.count);
    for (uint32_t gpu = first; gpu < next_gpu && gpus.size() < count + distances.size(); ++gpu) {
      if (!holds(vacant.taken_gpus, gpu)) gpus.push_back(gpu);
    }
    if (gpus.size() > count) {
      nearest_first(gpus, [&](uint32_t gpu) {
        return distance_between({&gpu, 1}, vacant.cpus, distances);
      });
    }
    gpus.resize(std::min(gpus.size(), count));
    share.gpus.insert(share.gpus.end(), gpus.begin(), gpus.end());
  }
  if (!share.gpus.empty() && !distances.empty()) {
    nearest_first(vacant.cpus, [&](uint32_t cpu) {
      const uint32_t first_of_unit = cpu - cpu % vacant.unit;
      return distance_between(share.gpus, {&first_of_unit, 1}, distances);
    });
  }
  share.cpus.assign(vacant.cpus.begin(),
                    vacant.cpus.begin() + std::min<ssize_t>(std::ssize(vacant.cpus), cpus));
  std::sort(share.cpus.begin(), share.cpus.end());
  std::sort(share.gpus.begin(), share.gpus.end());
  return share;
}

}  // namespace bulkhead::control::inline sched
