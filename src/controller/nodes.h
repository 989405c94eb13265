#pragma once

#include "controller/state.h"

namespace bulkhead {

// A reason that the node already has stays.
void drain_for_fault(State& state, NodeIndex node, std::string_view reason);

}  // namespace bulkhead
