#include "model/hardware.h"

namespace bulkhead::inline model {

std::vector<HostCpu> number_cpus(const Hardware& hardware, uint32_t claimed) {
  if (claimed > hardware.usable_cpus || hardware.usable_cpus < hardware.threads.size()) return {};
  std::vector<HostCpu> firsts;
  for (const HostCpu& thread : hardware.threads) {
    if (firsts.empty() || firsts.back().core != thread.core) firsts.push_back(thread);
  }
  // A node that claims no more CPUs than it has cores gives each job whole cores' first threads.
  return claimed <= firsts.size() ? firsts : hardware.threads;
}

}  // namespace bulkhead::inline model
