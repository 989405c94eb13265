// Puts the spikes that only the kernel's peak has seen into the meters and the timeline.
#include "node/contain/compartment.h"

namespace bulkhead {

void Compartment::look_for_spike(SpikeFinder& spikes, const Cgroup& cgroup,
                                 const MemoryReading& memory) {
  spikes.observe(memory, peak_of(cgroup).value_or(0), age().count(), earlier_disk_bytes_);
  suspects_spike_ |= spikes.has_suspect();
}

void Compartment::settle_spikes(uint64_t disk_bytes, uint64_t age_ms) {
  counted_disk_bytes_ = disk_bytes;
  // The disk traffic of logins is not in the count.
  if (const auto spike = spikes_.settle(disk_bytes, age_ms); spike && !has_had_login_) {
    meter_.raise_to(spike->bytes);
    publish({.age_ms = spike->age_ms, .spike_bytes = spike->bytes});
  }
  suspects_spike_ = spikes_.has_suspect();
  for (auto& [id, cell] : cells_) {
    if (const auto spike = cell.spikes.settle(disk_bytes, age_ms))
      cell.usage.memory.raise_to(spike->bytes);
    suspects_spike_ |= cell.spikes.has_suspect();
  }
}

void Compartment::settle_last_spike(Cell& cell, const MemoryReading& memory) {
  // Of a run this short, the meter knows as much.
  if (SteadyClock::now() - cell.opened < kShortestRecorded) return;
  look_for_spike(cell.spikes, cell.cgroup, memory);
  // While other cells have processes, the job's count is not at hand. All of this one's may be new.
  const uint64_t disk_bytes =
      cells_.size() == 1 ? reaped_.read_bytes + reaped_.written_bytes
                         : counted_disk_bytes_ + cell.usage.read_bytes + cell.usage.written_bytes;
  if (const auto spike = cell.spikes.settle(disk_bytes, age().count()))
    cell.usage.memory.raise_to(spike->bytes);
}

}  // namespace bulkhead
