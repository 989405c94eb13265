#include "node/keeper/use_recorder.h"

#include <algorithm>
#include <utility>

namespace bulkhead::node::inline keeper {
namespace {

// A size stands for this long in points that have no reading of their own.
constexpr uint64_t kSizeHoldsMs = 3000;
// Processes count their CPU time in hundredths of a second, so a rate needs longer than this.
constexpr float kLeastRateMs = 250;
// A job that ends this soon after a kill has ended by it.
constexpr uint64_t kDyingMs = 900;

// llround() would load libm, whose mappings every fork of a keeper would then copy.
uint64_t rounded(double not_negative) { return (static_cast<uint64_t>(2 * not_negative) + 1) / 2; }

}  // namespace

void UseRecorder::Slot::absorb(const Slot& other) {
  for (size_t i = 0; i < kSizes; ++i) sizes[i] = std::max(sizes[i], other.sizes[i]);
  for (size_t i = 0; i < kCounts; ++i) {
    growths[i].amount += other.growths[i].amount;
    growths[i].known_ms += other.growths[i].known_ms;
  }
}

UsePoint UseRecorder::to_point(const Slot& slot) {
  const auto rate = [&](Count which, double per_ms, double most) -> std::optional<uint64_t> {
    const Growth& growth = slot.growths[which];
    if (growth.known_ms <= 0) return std::nullopt;
    return rounded(std::min(most, per_ms * growth.amount / growth.known_ms));
  };
  // Microseconds in a millisecond are thousandths.
  const auto permille = [&](Count which, double most) -> std::optional<uint32_t> {
    return rate(which, 1, most);
  };
  constexpr double kMostBytes = 1e18;
  // The kernel's figure misses a job that waits for its own code to be read in again.
  return {.memory_bytes = slot.sizes[kNeed],
          .cache_bytes = slot.sizes[kCache],
          .cpu_permille = permille(kCpu, UINT32_MAX),
          .stall_permille = std::max(permille(kPressure, 1000), permille(kStalled, 1000)),
          .read_bytes_per_second = rate(kRead, 1000, kMostBytes),
          .written_bytes_per_second = rate(kWritten, 1000, kMostBytes),
          .gpu_permille = permille(kGpuBusy, UINT32_MAX),
          .gpu_memory_bytes = slot.sizes[kGpuMemory]};
}

void UseRecorder::reach(uint64_t age_ms) {
  length_ms_ = std::max({length_ms_, age_ms, uint64_t{1}});
  for (; slot_at(length_ms_) >= kMostUsePoints; interval_ms_ *= 2) {
    for (size_t i = 1; i < slots_.size(); ++i) {
      if (i % 2 == 0) slots_[i / 2] = {};
      slots_[i / 2].absorb(slots_[i]);
    }
    slots_.resize((slots_.size() + 1) / 2);
  }
  slots_.resize(slot_at(length_ms_) + 1);
}

// In the slots before `end`.
void UseRecorder::hold_size(Size which, size_t end) {
  end = std::min(end, slot_at(sized_at_ms_[which] + kSizeHoldsMs) + 1);
  for (size_t i = slot_at(sized_at_ms_[which]) + 1; i < end; ++i)
    slots_[i].sizes[which] = std::max(slots_[i].sizes[which], latest_.sizes[which]);
}

void UseRecorder::note_size(Size which, std::optional<uint64_t> bytes, uint64_t age_ms) {
  if (!bytes) return;
  hold_size(which, slot_at(age_ms));
  std::optional<uint64_t>& most = slots_[slot_at(age_ms)].sizes[which];
  most = std::max(most, bytes);
  latest_.sizes[which] = bytes;
  sized_at_ms_[which] = age_ms;
}

void UseRecorder::note_count(Count which, std::optional<uint64_t> value, uint64_t age_ms) {
  Counter& counter = counters_[which];
  if (!value || age_ms <= counter.age_ms) return;
  // Once, a process was missed as it was being reaped. Twice, its count has gone with it, and what
  // the others did meanwhile is unknown.
  if (*value < counter.value && !std::exchange(counter.went_back, true)) return;
  const Counter before = std::exchange(counter, {*value, age_ms});
  Growth& whole = latest_.growths[which] = {};
  if (*value < before.value) return;
  whole = {static_cast<float>(*value - before.value), static_cast<float>(age_ms - before.age_ms)};
  for (size_t i = before.age_ms / interval_ms_; i <= slot_at(age_ms); ++i) {
    const auto overlap_ms = static_cast<float>(std::min(age_ms, (i + 1) * interval_ms_) -
                                               std::max(before.age_ms, i * interval_ms_));
    slots_[i].growths[which].amount += whole.amount * (overlap_ms / whole.known_ms);
    slots_[i].growths[which].known_ms += overlap_ms;
  }
}

void UseRecorder::note(const UseReading& reading) {
  reach(reading.age_ms);
  note_size(kNeed, reading.memory_bytes, reading.age_ms);
  note_size(kCache, reading.cache_bytes, reading.age_ms);
  note_size(kGpuMemory, reading.gpu_memory_bytes, reading.age_ms);
  note_count(kCpu, reading.cpu_us, reading.age_ms);
  note_count(kRead, reading.read_bytes, reading.age_ms);
  note_count(kWritten, reading.written_bytes, reading.age_ms);
  note_count(kPressure, reading.pressure_us, reading.age_ms);
  note_count(kStalled, reading.stalled_us, reading.age_ms);
  note_count(kGpuBusy, reading.gpu_busy_us, reading.age_ms);
  std::optional<uint64_t>& most = slots_[slot_at(reading.age_ms)].sizes[kNeed];
  most = std::max(most, reading.spike_bytes);
  if (reading.is_kill) last_kill_ = reading;
}

UseTimeline UseRecorder::timeline() const {
  if (slots_.empty()) return {};
  UseRecorder until_now = *this;
  std::vector<Slot>& slots = until_now.slots_;
  for (const Size which : {kNeed, kCache, kGpuMemory}) until_now.hold_size(which, slots.size());
  Slot& last = slots.back();
  if (last_kill_ && length_ms_ <= last_kill_->age_ms + kDyingMs)
    last.sizes[kNeed] = std::max(last.sizes[kNeed], last_kill_->memory_bytes);
  if (slots.size() > 1) {
    Slot last_two = last;
    last_two.absorb(slots[slots.size() - 2]);
    for (size_t i = 0; i < kCounts; ++i) {
      const float known_ms = last.growths[i].known_ms;
      if (known_ms > 0 && known_ms < kLeastRateMs) last.growths[i] = last_two.growths[i];
    }
  }
  UseTimeline timeline{static_cast<uint32_t>(interval_ms_), length_ms_};
  for (const Slot& slot : slots) timeline.points.push_back(to_point(slot));
  return timeline;
}

}  // namespace bulkhead::node::inline keeper
