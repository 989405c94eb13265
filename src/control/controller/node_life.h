// When a node is down: silence, reboots, faulty hardware, and the way back.
#pragma once

#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

// The host, a node or a login host, has no agent from now on.
void start_silence(State& state, const std::string& host);
// Gives up on the hosts that have had no agent for SlurmdTimeout.
void give_up_on_silent_hosts(State& state);
// Applies ReturnToService to a node that has connected. Call it before its record takes the new
// incarnation.
void judge_arrival(State& state, NodeIndex index, const Register& report);
// At every registration, since an agent registers again when a device goes or comes back.
void judge_hardware(State& state, NodeIndex index, const Hardware& found);

// For sreport: opens or closes the record's last outage, if it has gone down or come back.
void note_outage(NodeRecord& record, UnixTime now);
// For the nodes that the open batch changes.
void note_outages(State& state);

}  // namespace bulkhead::control::inline controller
