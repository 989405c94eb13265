// Keeps with each node when it was down or drained, for sreport.
#pragma once

#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

// Opens or closes the record's last outage, if its state has changed.
void note_outage(NodeRecord& record, UnixTime now);
// For the nodes that the open batch changes.
void note_outages(State& state);

}  // namespace bulkhead::control::inline controller
