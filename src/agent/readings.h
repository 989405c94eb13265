#pragma once

#include "model/node_readings.h"

namespace bulkhead {

NodeReadings read_node_readings(UnixTime agent_start_time);

}  // namespace bulkhead
