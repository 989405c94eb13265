// The readings for a job's timeline, beyond those that the meter and the guard take anyway.
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <vector>

#include "base/files.h"
#include "base/text.h"
#include "node/contain/compartment.h"
#include "node/contain/processes.h"

namespace bulkhead {
namespace {

using std::chrono::milliseconds;

// Counts grow rarer as the job ages and its points widen.
constexpr int kAgesInCountPause = 8;
constexpr milliseconds kCalmCountPause(8000);
// For a job of many processes and threads, they take at most this part of a core.
constexpr uint64_t kPausePerCost = 1000;
constexpr milliseconds kLongestCountPause(60'000);

uint64_t own_cpu_us() {
  timespec used{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  return used.tv_sec * 1'000'000 + used.tv_nsec / 1000;
}

bool kernel_counts_disk_traffic() {
  static const bool counts = exists("/proc/self/io");
  return counts;
}

}  // namespace

milliseconds Compartment::age() const {
  return std::chrono::duration_cast<milliseconds>(SteadyClock::now() - born_);
}

void Compartment::publish(UseReading reading) const {
  if (reading.age_ms == 0) reading.age_ms = age().count();
  if (on_use_) on_use_(reading);
}

void Compartment::publish_totals(const Totals& totals, uint64_t age_ms) const {
  UseReading reading{.age_ms = age_ms, .cpu_us = totals.cpu_us};
  if (kernel_counts_disk_traffic()) {
    reading.read_bytes = totals.read_bytes;
    reading.written_bytes = totals.written_bytes;
  }
  publish(reading);
}

void Compartment::publish_stalls() const {
  UseReading reading{.pressure_us = cgroup_.memory_wait_us()};
  if (plan_.guard_watches && cgroup_.has(kMemory)) reading.stalled_us = guard_.stalled_us();
  publish(reading);
}

void Compartment::publish_kill(const MemoryKill& kill) const {
  if (kill.at == LimitOwner::kInner) return;
  // The guard's figure has page cache in it.
  publish({.memory_bytes = kill.killer == Killer::kGuard ? meter_.need() : kill.usage,
           .is_kill = true});
}

void Compartment::glance() {
  if (!on_use_ || age() < kShortestRecorded) return;
  count_when_due();
  if (const auto memory = cgroup_.read_memory()) {
    publish({.memory_bytes = memory->need, .cache_bytes = memory->cache});
  } else if (cells_.empty() && cells_opened_ > 0 && !cgroup_.has(kMemory)) {
    publish({.memory_bytes = shared_memory_in_use(isolation_)});
  }
}

void Compartment::count_when_due() {
  const milliseconds now = age();
  const bool is_due =
      (on_use_ && now >= next_count_) || (suspects_spike_ && now >= kShortestRecorded);
  if (!is_due || counter_) return;
  next_count_ = now + std::min(now / kAgesInCountPause, kCalmCountPause);
  publish_stalls();
  count_began_ms_ = now.count();
  if (cells_.empty()) {
    settle_spikes(reaped_.read_bytes + reaped_.written_bytes, count_began_ms_);
    return publish_totals(reaped_, count_began_ms_);
  }
  start_child(counter_, [this] { return count_processes(); });
}

// In a child, since a process that hangs in exec() stalls whoever reads its counters. Parents come
// first, so that a process that is reaped meanwhile is missed once rather than counted twice.
// "AGE CPU READ WRITTEN COST"
std::string Compartment::count_processes() const {
  prctl(PR_SET_NAME, "bulkhead-meter");
  std::vector<pid_t> skipped = exempt_;
  skipped.push_back(getpid());
  Totals totals = reaped_;
  for (const pid_t pid : descendants_of(owner_, skipped)) {
    const ProcessInfo process = read_process(pid).value_or(ProcessInfo());
    const DiskTraffic traffic = read_disk_traffic(pid);
    totals.cpu_us += process.user_cpu_us + process.system_cpu_us;
    totals.read_bytes += traffic.read_bytes;
    totals.written_bytes += traffic.written_bytes;
  }
  totals.cpu_us = std::max(totals.cpu_us, cgroup_.cpu_us().value_or(0));
  return format("{} {} {} {} {}", age().count(), totals.cpu_us, totals.read_bytes,
                totals.written_bytes, own_cpu_us());
}

void Compartment::take_count(std::string_view figures) {
  const std::vector<std::string_view> words = split_words(figures);
  if (words.size() != 5) return;
  const auto number = [&](size_t i) { return parse_number<uint64_t>(words[i]).value_or(0); };
  publish_totals({number(1), number(2), number(3)}, number(0));
  settle_spikes(number(2) + number(3), count_began_ms_);
  const milliseconds earned(number(4) * kPausePerCost / 1000);
  next_count_ =
      std::max(next_count_, milliseconds(number(0)) + std::min(earned, kLongestCountPause));
}

void Compartment::finish_counting() {
  stop_child(counter_);
  if (on_use_ && age() >= kShortestRecorded) {
    if (const auto memory = cgroup_.read_memory()) look_for_spike(spikes_, cgroup_, *memory);
    settle_spikes(reaped_.read_bytes + reaped_.written_bytes, age().count());
    publish_stalls();
    publish_totals(reaped_, age().count());
  }
  on_use_ = nullptr;
}

}  // namespace bulkhead
