#pragma once

#include "model/hardware.h"
#include "model/observation.h"
#include "node/ledger/ledger.h"

namespace bulkhead::node::inline agent {

NodeReadings read_node_readings(UnixTime agent_start_time, const Ledger& ledger);
LedgerView view_ledger(const Ledger& ledger);

}  // namespace bulkhead::node::inline agent
