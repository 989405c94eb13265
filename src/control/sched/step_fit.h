// Finds room for a step inside its job: chooses its nodes, and deals out its tasks.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "control/sched/step_room.h"

namespace bulkhead::control::inline sched {

using NodeDescriber = std::function<StepNode(const std::string& node)>;

// A step with its shares and how it holds them, and nothing else filled in. Nothing if what the
// `running` steps leave of the job is not enough.
std::optional<Step> fit_step(const Job& job, const CreateStep& request,
                             const std::vector<const Step*>& running, const ClusterConfig& site,
                             const NodeDescriber& describe = nullptr);

// Where among its job's nodes the search for the next step starts.
uint32_t node_after(const Job& job, const Step& step);

}  // namespace bulkhead::control::inline sched
