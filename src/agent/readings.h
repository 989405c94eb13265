#pragma once

#include "model/node_life.h"
#include "model/node_readings.h"

namespace bulkhead {

NodeReadings read_node_readings(UnixTime agent_start_time);

Hardware read_hardware(std::string fault);

}  // namespace bulkhead
