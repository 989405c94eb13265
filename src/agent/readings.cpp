#include "agent/readings.h"

#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/format.h"
#include "base/units.h"

namespace bulkhead {

NodeReadings read_node_readings(UnixTime agent_start_time) {
  NodeReadings readings{.agent_start_time = agent_start_time};
  if (struct sysinfo host{}; sysinfo(&host) == 0) {
    readings.load = static_cast<double>(host.loads[1]) / (1 << SI_LOAD_SHIFT);
    readings.free_memory_mb = uint64_t{host.freeram} * host.mem_unit / kMebibyte;
    readings.boot_time = unix_now() - host.uptime;
  }
  if (utsname kernel{}; uname(&kernel) == 0) {
    readings.architecture = kernel.machine;
    readings.system = format("{} {} {}", kernel.sysname, kernel.release, kernel.version);
  }
  return readings;
}

Hardware read_hardware(std::string fault) {
  struct sysinfo host {};
  sysinfo(&host);
  return {static_cast<uint32_t>(sysconf(_SC_NPROCESSORS_ONLN)),
          uint64_t{host.totalram} * host.mem_unit / kMebibyte, std::move(fault)};
}

}  // namespace bulkhead
