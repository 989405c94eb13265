#include "control/sched/pick.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "base/units.h"
#include "model/lists.h"

namespace bulkhead::control::inline sched {
namespace {

constexpr uint8_t kOtherSocket = 2;

// Takes a job's GPUs one by one, each with an equal part of the job's CPUs.
class NearChoice {
 public:
  // The CPUs that are taken move to the front of the vacant ones.
  NearChoice(const GpuDistances& distances, Vacancies& vacant, uint64_t cpus, uint64_t gpus)
      : distances_(distances), vacant_(vacant), cpus_(cpus), gpus_(gpus) {}

  uint32_t take_one_of(std::vector<uint32_t>& free) {
    const uint64_t units = divide_up(cpus_ * (gpus_taken_ + 1), gpus_ * vacant_.unit);
    const size_t due = std::min<size_t>(units * vacant_.unit, vacant_.cpus.size());
    std::vector<Cost> costs;
    for (const uint32_t gpu : free) costs.push_back(cost_of(gpu, due, free));
    const auto best = free.begin() + (std::ranges::min_element(costs) - costs.begin());
    const uint32_t gpu = *best;
    free.erase(best);
    std::ranges::stable_sort(std::span(vacant_.cpus).subspan(cpus_taken_), {},
                             [&](uint32_t cpu) { return distance(gpu, cpu); });
    cpus_taken_ = due;
    ++gpus_taken_;
    return gpu;
  }

 private:
  // The distances to its own CPUs, the distance to those taken so far, and whether too few free
  // GPUs sit beside it for the rest of the job.
  using Cost = std::tuple<uint64_t, uint8_t, bool>;

  uint8_t distance(uint32_t gpu, uint32_t cpu) const {
    return gpu < distances_.size() ? distances_[gpu][cpu - cpu % vacant_.unit] : kOtherSocket;
  }

  Cost cost_of(uint32_t gpu, size_t due, const std::vector<uint32_t>& free) const {
    uint8_t to_taken = kOtherSocket;
    std::array<size_t, kOtherSocket> within{};  // how many CPUs are left, at most that far
    for (size_t i = 0; i < vacant_.cpus.size(); ++i) {
      const uint8_t far = distance(gpu, vacant_.cpus[i]);
      if (i < cpus_taken_) to_taken = std::min(to_taken, far);
      for (uint8_t most = far; i >= cpus_taken_ && most < kOtherSocket; ++most) ++within[most];
    }
    const size_t own = due - cpus_taken_;
    uint64_t to_own = 0;
    for (const size_t near : within) to_own += own - std::min(own, near);
    const auto is_beside = [&](uint32_t other) {
      return std::max(gpu, other) < distances_.size() && distances_[gpu] == distances_[other];
    };
    return {to_own, to_taken,
            std::cmp_less(std::ranges::count_if(free, is_beside), gpus_ - gpus_taken_)};
  }

  const GpuDistances& distances_;
  Vacancies& vacant_;
  uint64_t cpus_;
  uint64_t gpus_;
  size_t cpus_taken_ = 0;
  uint64_t gpus_taken_ = 0;
};

}  // namespace

GpuDistances gpu_distances(const NodeSpec& node, const Hardware& hardware) {
  const std::vector<HostCpu> cpus = number_cpus(hardware, node.cpus);
  const auto is_known = [](int32_t domain) { return domain != kUnknownDomain; };
  if (cpus.size() < node.cpus || std::ranges::none_of(hardware.gpu_domains, is_known)) return {};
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
  uint64_t all_gpus = 0;
  for (size_t i = 0; i < counts.size(); ++i) all_gpus += node.gres[i].name == "gpu" ? counts[i] : 0;
  NearChoice choice(distances, vacant, cpus, all_gpus);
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
    if (distances.empty()) {
      share.gpus.insert(share.gpus.end(), gpus.begin(), gpus.end());
      continue;
    }
    for (size_t taken = 0; taken < count && !gpus.empty(); ++taken)
      share.gpus.push_back(choice.take_one_of(gpus));
  }
  share.cpus.assign(vacant.cpus.begin(),
                    vacant.cpus.begin() + std::min<ssize_t>(std::ssize(vacant.cpus), cpus));
  std::sort(share.cpus.begin(), share.cpus.end());
  std::sort(share.gpus.begin(), share.gpus.end());
  return share;
}

}  // namespace bulkhead::control::inline sched
