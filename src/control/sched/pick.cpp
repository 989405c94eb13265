#include "control/sched/pick.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "base/units.h"
#include "model/lists.h"
#include "model/system_cpus.h"

namespace bulkhead::control::inline sched {
namespace {

// Takes a job's GPUs one by one, each with an equal part of the job's CPUs.
class NearChoice {
 public:
  // The CPUs that are taken move to the front of the vacant ones.
  NearChoice(const GpuDistances& distances, Vacancies& vacant, uint64_t cpus, uint64_t gpus)
      : distances_(distances), vacant_(vacant), cpus_(cpus), gpus_(gpus) {}

  uint32_t take_one_of(std::vector<uint32_t>& free) {
    const uint64_t units = divide_up(cpus_ * (taken_.size() + 1), gpus_ * vacant_.unit);
    const size_t due = std::min<size_t>(units * vacant_.unit, vacant_.cpus.size());
    std::vector<Cost> costs;
    for (const uint32_t gpu : free) costs.push_back(cost_of(gpu, due, free));
    const auto best = free.begin() + (std::ranges::min_element(costs) - costs.begin());
    const uint32_t gpu = *best;
    free.erase(best);
    // The order so far settles ties, so the CPUs of the job's other GPUs come next.
    std::ranges::stable_sort(std::span(vacant_.cpus).subspan(cpus_taken_), {},
                             [&](uint32_t cpu) { return distance(gpu, cpu); });
    cpus_taken_ = due;
    taken_.push_back(gpu);
    return gpu;
  }

 private:
  // Whether the job has enough of its socket, the distances to its own CPUs, the distance to those
  // taken so far, and whether too few free GPUs sit beside it for the rest of the job.
  using Cost = std::tuple<bool, uint64_t, uint8_t, bool>;

  uint8_t distance(uint32_t gpu, uint32_t cpu) const {
    return gpu < distances_.size() ? distances_[gpu][cpu - cpu % vacant_.unit] : kOtherSocket;
  }

  bool is_in_full_socket(uint32_t gpu) const {
    if (vacant_.gpus_per_socket == 0 || gpu >= distances_.size()) return false;
    const uint32_t nearest = std::ranges::min_element(distances_[gpu]) - distances_[gpu].begin();
    const auto shares_it = [&](uint32_t other) { return distance(other, nearest) < kOtherSocket; };
    return std::cmp_greater_equal(std::ranges::count_if(taken_, shares_it),
                                  vacant_.gpus_per_socket);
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
    return {is_in_full_socket(gpu), to_own, to_taken,
            std::cmp_less(std::ranges::count_if(free, is_beside), gpus_ - taken_.size())};
  }

  const GpuDistances& distances_;
  Vacancies& vacant_;
  uint64_t cpus_;
  uint64_t gpus_;
  size_t cpus_taken_ = 0;
  std::vector<uint32_t> taken_;
};

std::vector<GpuPlace> places_by_domain(const std::vector<HostCpu>& threads,
                                       const std::vector<int32_t>& domains) {
  std::vector<GpuPlace> places(domains.size());
  for (size_t gpu = 0; gpu < domains.size(); ++gpu) {
    for (uint32_t cpu = 0; cpu < threads.size(); ++cpu) {
      if (int64_t{threads[cpu].domain} == domains[gpu]) places[gpu].near_cpus.push_back(cpu);
    }
  }
  return places;
}

bool has_whole_cores(const std::vector<uint32_t>& cpus, uint32_t threads) {
  for (size_t i = 0; i < cpus.size(); ++i) {
    if (cpus[i] % threads != i % threads || (i % threads != 0 && cpus[i] != cpus[i - 1] + 1))
      return false;
  }
  return cpus.size() % threads == 0;
}

}  // namespace

GpuDistances gpu_distances(const NodeSpec& node, const Hardware& hardware,
                           std::vector<GpuPlace> places) {
  std::vector<HostCpu> threads = number_cpus(hardware, node.cpus);
  threads.resize(threads.size() < node.cpus ? 0 : node.cpus);
  if (places.empty()) places = places_by_domain(threads, hardware.gpu_domains);
  if (std::ranges::all_of(places, [](const GpuPlace& it) { return it.near_cpus.empty(); }))
    return {};
  const auto socket_of = [&](uint32_t cpu) {
    return threads.empty() ? socket_of_cpu(node, cpu) : threads[cpu].socket;
  };
  GpuDistances distances;
  for (const GpuPlace& place : places) {
    std::vector<uint8_t>& row = distances.emplace_back(node.cpus, kOtherSocket);
    std::vector<uint32_t> sockets;
    for (const uint32_t cpu : place.near_cpus) {
      if (cpu >= node.cpus) continue;
      row[cpu] = 0;
      if (!holds(sockets, socket_of(cpu))) sockets.push_back(socket_of(cpu));
    }
    for (uint32_t cpu = 0; cpu < node.cpus; ++cpu) {
      if (row[cpu] != 0 && holds(sockets, socket_of(cpu))) row[cpu] = 1;
    }
  }
  return distances;
}

void order_for_tasks(const NodeSpec& node, uint32_t cpus_per_task, bool takes_turns,
                     Vacancies& vacant) {
  if (node.sockets == 1 || node.cpus <= node.sockets * vacant.unit) return;
  const uint32_t task = std::max(1U, cpus_per_task);
  const uint32_t turn = divide_up(task, vacant.unit) * vacant.unit;
  std::vector<uint32_t> free(node.sockets);
  std::vector<uint32_t> seen(node.sockets);
  for (const uint32_t cpu : vacant.cpus) ++free[socket_of_cpu(node, cpu)];
  std::vector<std::pair<uint32_t, uint32_t>> rounds;
  rounds.reserve(vacant.cpus.size());
  for (const uint32_t cpu : vacant.cpus) {
    const uint32_t socket = socket_of_cpu(node, cpu);
    const uint32_t place = seen[socket]++;
    const bool is_left_over = place - place % vacant.unit >= free[socket] - free[socket] % task;
    rounds.emplace_back(is_left_over ? UINT32_MAX : takes_turns ? place / turn : 0, cpu);
  }
  std::ranges::sort(rounds);
  std::ranges::transform(rounds, vacant.cpus.begin(), [](const auto& it) { return it.second; });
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

void pick_for_step(const NodeSpec& node, const GpuDistances& distances, const Resources& of_job,
                   const Resources& request, uint32_t cpus_per_task, const NodeShare& free,
                   NodeShare& share) {
  const bool has_choice =
      share.cpus.size() < free.cpus.size() || (!share.gpus.empty() && share.gpus != free.gpus);
  // A restart may have left the node with fewer CPUs than the job has.
  if (!has_choice || free.cpus.empty() || free.cpus.back() >= node.cpus) return;
  Vacancies vacant{free.cpus};
  const uint32_t threads = cpus_per_core(node);
  if (share.cpus.size() % threads == 0 && has_whole_cores(free.cpus, threads) &&
      (of_job.tasks_per_socket != 1 || share.cpus.size() >= size_t{share.tasks} * threads))
    vacant.unit = threads;
  order_for_tasks(node, cpus_per_task,
                  !request.fills_sockets.value_or(of_job.fills_sockets == true), vacant);

  const bool goes_by_gpus =
      !distances.empty() && request.stays_near_gpus.value_or(of_job.stays_near_gpus != false);
  std::vector<int64_t> counts;
  uint32_t gpu = 0;
  for (size_t kind = 0; goes_by_gpus && kind < node.gres.size(); ++kind) {
    int64_t& count = counts.emplace_back();
    if (node.gres[kind].name != "gpu") continue;
    for (const uint64_t end = gpu + node.gres[kind].count; gpu < end; ++gpu) {
      if (holds(share.gpus, gpu)) ++count;
      if (!holds(free.gpus, gpu)) vacant.taken_gpus.push_back(gpu);
    }
  }
  NodeShare best = pick(node, distances, std::move(vacant), share.cpus.size(), counts);
  share.cpus = std::move(best.cpus);
  if (best.gpus.size() == share.gpus.size()) share.gpus = std::move(best.gpus);
}

}  // namespace bulkhead::control::inline sched
