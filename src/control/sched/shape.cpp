#include "control/sched/shape.h"

#include <algorithm>
#include <concepts>
#include <limits>

#include "base/format.h"
#include "base/text.h"
#include "control/sched/partition_terms.h"

namespace bulkhead::control::inline sched {
namespace {

class ShapeHasher {
 public:
  uint64_t value() const { return hash_; }
  void add_all(const auto&... values) { (add(values), ...); }

 private:
  void add(std::integral auto number) {
    hash_ = (hash_ ^ (hash_ >> 29) ^ static_cast<uint64_t>(number)) * 0x9E3779B97F4A7C15 + 1;
  }
  void add(const std::string& text) { add(text.empty() ? 0 : std::hash<std::string>()(text)); }
  void add(const Counted& item) { add_all(item.name, item.type, item.count); }
  void add(const AdjustableFigures& figures) {
    const auto& [a, b, c, d, e, f, g] = figures;
    add_all(a, b, c, d, e, f, g);
  }
  // By position, so that a new member fails to compile until it is here.
  void add(const Resources& request) {
    const auto& [a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, b0, b1, b2, b3, b4, b5, b6, b7, b8, b9, c0,
                 c1, c2, c3, c4, c5, c6, c7, c8, c9, d0, d1, d2, d3, d4, d5, d6, d7, d8, d9, e0] =
        request;
    add_all(a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, b0, b1, b2, b3, b4, b5, b6, b7, b8, b9, c0, c1,
            c2, c3, c4, c5, c6, c7, c8, c9, d0, d1, d2, d3, d4, d5, d6, d7, d8, d9, e0);
  }
  template <class T>
  void add(const std::optional<T>& value) {
    add(value.has_value());
    if (value) add(*value);
  }
  template <class T>
  void add(const std::vector<T>& list) {
    add(list.size());
    for (const T& item : list) add(item);
  }

  uint64_t hash_ = 0;
};

template <class Number>
Number at_most(uint64_t number) {
  return static_cast<Number>(std::min<uint64_t>(number, std::numeric_limits<Number>::max()));
}

}  // namespace

uint64_t hash_of_shape(const JobSpec& spec) {
  ShapeHasher hasher;
  hasher.add_all(spec.uid, spec.time_limit_minutes, spec.least_minutes, spec.deadline,
                 spec.host_ipc, spec.nice, spec.fixed_priority, spec.partition, spec.account,
                 spec.qos, spec.qos_choices, spec.site_factor, spec.reservation, spec.het.leader,
                 spec.resources, spec.launch.distribution, spec.takes_partition_time,
                 chooses_batch_host(spec));
  return hasher.value();
}

void JobSize::lower_to(const JobSize& other) {
  for (const auto figure :
       {&JobSize::minutes, &JobSize::tasks, &JobSize::task_memory_mb, &JobSize::node_memory_mb})
    this->*figure = std::min(this->*figure, other.*figure);
  for (const auto figure :
       {&JobSize::task_cpus, &JobSize::node_cpus, &JobSize::gpus, &JobSize::least_nodes})
    this->*figure = std::min(this->*figure, other.*figure);
  most_nodes = std::max(most_nodes, other.most_nodes);
}

JobSize size_of(const Demand& demand) {
  const Resources& request = demand.request();
  const uint32_t nodes = least_nodes(request);
  const bool counts_tasks = request.tasks != 0 && !request.overcommit;
  uint64_t task_cpus = std::max(1U, request.cpus_per_task);
  if (request.tasks == 0 && !request.overcommit) task_cpus *= std::max(1U, request.tasks_per_node);
  const Counted* gpus = gpu_entry(request);
  const uint64_t for_gpus = gpus != nullptr ? gpus->count * request.cpus_per_gpu : 0;
  // A deadline cuts the time limit.
  const uint32_t minutes = needed_minutes(*demand.spec);
  return {.minutes = demand.spec->deadline != 0 ? std::min(1U, minutes) : minutes,
          .tasks = counts_tasks ? request.tasks : nodes,
          .task_memory_mb = at_most<uint32_t>(request.memory_per_cpu_mb.value_or(0) * task_cpus),
          .node_memory_mb = at_most<uint32_t>(request.memory_per_node_mb.value_or(0)),
          .task_cpus = at_most<uint16_t>(task_cpus),
          .node_cpus = at_most<uint16_t>(
              std::max<uint64_t>({task_cpus, request.min_cpus_per_node, for_gpus})),
          .gpus = at_most<uint16_t>(gpus == nullptr ? 0 : least_gpus(request)),
          .least_nodes = at_most<uint16_t>(nodes),
          .most_nodes = at_most<uint16_t>(std::max(1U, node_range(demand).most))};
}

std::string NodeChoice::key() const {
  return format("{}\n{}\n{}\n{}\n{}\n{:d}{:d}{}", partitions, reservations, qos,
                to_string(request.gres), to_string(request.licenses), request.exclusive,
                request.oversubscribe, request.constraint);
}

NodeChoice node_choice_of(const JobSpec& spec, const ClusterConfig& config, bool is_exclusive) {
  const Resources& asked = spec.resources;
  NodeChoice choice{
      .partitions = spec.partition,
      .reservations = spec.reservation,
      .request = {
          .gres = asked.gres, .exclusive = is_exclusive, .oversubscribe = asked.oversubscribe}};
  if (config.preemption.by == PreemptBy::kQos)
    choice.qos = spec.qos_choices.empty() ? spec.qos : spec.qos_choices;
  if (asked.license_choices.empty()) choice.request.licenses = asked.licenses;
  // A preference stands in for the constraint.
  if (asked.preference.empty()) choice.request.constraint = asked.constraint;
  return choice;
}

}  // namespace bulkhead::control::inline sched
