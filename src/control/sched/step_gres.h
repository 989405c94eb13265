// The generic resources that a step needs.
#pragma once

#include <cstdint>
#include <vector>

#include "model/job.h"
#include "model/requests.h"

namespace bulkhead::control::inline sched {

// What a count is for.
enum class GresScope : uint8_t {
  kNode,
  kTask,
  kStep,        // dealt out among its nodes
  kNodeAtMost,  // or as many as the job has there
  kTaskGroup,   // turned round: one for so many tasks
};

struct GresNeed {
  Counted kind;
  GresScope scope = GresScope::kNode;

  bool is_gpu() const { return kind.name == "gpu"; }
};

// Its own, or if it names none, what its job asked for. Those of a named type come first.
std::vector<GresNeed> gres_needs(const Job& job, const CreateStep& request);

}  // namespace bulkhead::control::inline sched
