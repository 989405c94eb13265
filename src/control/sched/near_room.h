// --gres-flags=enforce-binding: the part of a node in which CPUs and GPUs share sockets.
#pragma once

#include "control/sched/inventory.h"

namespace bulkhead::control::inline sched {

// `room`, cut down to the best sockets among which the job can keep each CPU beside one of its
// GPUs. It has at most as many sockets as it has GPUs, or CPUs.
Amounts keep_near(const NodeStock& node, const Resources& request, const Vacancies& vacant,
                  int64_t slots_per_cpu, Amounts room);

}  // namespace bulkhead::control::inline sched
