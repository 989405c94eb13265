#include "node/contain/job_meter.h"

#include <sys/prctl.h>

#include <algorithm>
#include <ctime>

#include "base/files.h"
#include "base/scanning.h"
#include "base/text.h"
#include "node/contain/processes.h"

namespace bulkhead::node::inline contain {
namespace {

using std::chrono::milliseconds;

constexpr uint64_t kBlockBytes = 512;
constexpr uint64_t kCpuTimeNoiseUs = 5000;  // what processes use after they have been reaped
constexpr std::chrono::seconds kShortRun(2);
// Counts grow rarer as the job ages and its points widen.
constexpr int kAgesInCountPause = 8;
constexpr milliseconds kCalmCountPause(8000);
// For a job of many processes and threads, they take at most this part of a core.
constexpr uint64_t kPausePerCost = 1000;
constexpr milliseconds kLongestCountPause(60'000);

constexpr uint64_t CellUsage::*kCellCounters[] = {
    &CellUsage::user_cpu_us, &CellUsage::system_cpu_us, &CellUsage::read_bytes,
    &CellUsage::written_bytes, &CellUsage::major_faults};

uint64_t microseconds(const timeval& time) { return time.tv_sec * 1'000'000 + time.tv_usec; }

uint64_t own_cpu_us() {
  timespec used{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  return used.tv_sec * 1'000'000 + used.tv_nsec / 1000;
}

void add_processes(CellUsage& usage, const std::vector<pid_t>& pids) {
  for (const pid_t pid : pids) {
    const ProcessInfo process = read_process(pid).value_or(ProcessInfo());
    const DiskTraffic traffic = read_disk_traffic(pid);
    usage.user_cpu_us += process.user_cpu_us;
    usage.system_cpu_us += process.system_cpu_us;
    usage.major_faults += process.major_faults;
    usage.read_bytes += traffic.read_bytes;
    usage.written_bytes += traffic.written_bytes;
  }
}

// Takes the cgroup's CPU time if it knows of more. Returns how much that adds.
uint64_t complete_cpu_time(CellUsage& usage, const Cgroup& cgroup, uint64_t noise_us) {
  const uint64_t waited_us = usage.cpu_us();
  if (const auto time = read_cpu_time(cgroup, waited_us + noise_us + 1)) {
    usage.user_cpu_us = time->user_us;
    usage.system_cpu_us = time->system_us;
  }
  return usage.cpu_us() - waited_us;
}

}  // namespace

void JobMeter::note_exit(CellId id, const rusage& used) {
  for (CellUsage* usage : {&metered_[id].usage, &reaped_}) {
    usage->user_cpu_us += microseconds(used.ru_utime);
    usage->system_cpu_us += microseconds(used.ru_stime);
    usage->read_bytes += used.ru_inblock * kBlockBytes;
    usage->written_bytes += used.ru_oublock * kBlockBytes;
    usage->major_faults += used.ru_majflt;
  }
  // Polling tells little of a short run. The kernel's figure has mapped files in it, but is nearer.
  if (!job_.has(kMemory) && SteadyClock::now() - cells_.at(id).opened < kShortRun)
    memory_.note_spike(id, used.ru_maxrss * 1024);
}

CpuTime JobMeter::reaped_cpu_time() const {
  CpuTime time;
  for (const auto& [id, metered] : metered_) {
    time.user_us += metered.usage.user_cpu_us;
    time.system_us += metered.usage.system_cpu_us;
  }
  return time;
}

std::string JobMeter::count_cell(CellId id) {
  const Cells::Cell& cell = cells_.at(id);
  std::vector<pid_t> pids = cells_.processes(id);
  if (cell.adopts_orphans) pids.push_back(cell.first);
  CellUsage usage = metered_[id].usage;
  add_processes(usage, pids);
  std::string line;
  for (const auto counter : kCellCounters) line += format("{} ", usage.*counter);
  return line;
}

CellUsage JobMeter::read_cell(CellId id, std::string_view count) {
  CellUsage usage = metered_[id].usage;
  const bool is_counted = !count.empty();
  for (const auto counter : kCellCounters)
    usage.*counter = parse_number<uint64_t>(take_piece(count, " ")).value_or(usage.*counter);
  complete_cpu_time(usage, cells_.at(id).cgroup, kCpuTimeNoiseUs);
  usage.memory =
      memory_.read_step(id, is_counted ? std::optional(usage.disk_bytes()) : std::nullopt);
  return usage;
}

CellUsage JobMeter::close_cell(CellId id, const StepMemory& memory) {
  const Cells::Cell& cell = cells_.at(id);
  auto [usage, spikes] = metered_[id];
  metered_.erase(id);
  usage.memory = memory.meter;
  reaped_.user_cpu_us += complete_cpu_time(usage, cell.cgroup, kCpuTimeNoiseUs);
  // Of a run this short, the meter knows as much.
  if (!memory.last_reading || SteadyClock::now() - cell.opened < kShortestRecorded) return usage;
  look_for_spike(spikes, cell.cgroup, *memory.last_reading);
  // While other cells have processes, the job's count is not at hand. All of this one's may be new.
  const uint64_t disk_bytes =
      cells_.all().size() == 1 ? reaped_.disk_bytes() : counted_disk_bytes_ + usage.disk_bytes();
  if (const auto spike = spikes.settle(disk_bytes, feed_.age().count())) {
    usage.memory.raise_to(spike->bytes);
    memory_.note_spike(spike->bytes);
  }
  return usage;
}

void JobMeter::look_for_spike(SpikeFinder& spikes, const Cgroup& cgroup,
                              const MemoryReading& memory) const {
  spikes.observe(memory, memory_.peak_of(cgroup).value_or(0), feed_.age().count(),
                 earlier_disk_bytes_);
}

void JobMeter::look_for_spikes(const MemorySnapshot& snapshot) {
  look_for_spike(spikes_, job_, snapshot.job);
  for (const auto& [id, reading] : snapshot.steps) {
    if (id != kLoginCell) look_for_spike(metered_[id].spikes, cells_.at(id).cgroup, reading);
  }
  earlier_disk_bytes_ = counted_disk_bytes_;
}

bool JobMeter::suspects_spike() const {
  return spikes_.has_suspect() ||
         std::ranges::any_of(metered_, [](auto& each) { return each.second.spikes.has_suspect(); });
}

void JobMeter::publish_stalls() const {
  feed_.publish({.pressure_us = memory_wait_us(job_),
                 .stalled_us = job_.has(kMemory) ? memory_.stalled_us() : std::nullopt});
}

void JobMeter::count_when_due() {
  const milliseconds now = feed_.age();
  const bool is_due =
      (feed_.is_wanted() && now >= next_count_) || (now >= kShortestRecorded && suspects_spike());
  if (!is_due || counter_) return;
  next_count_ = now + std::min(now / kAgesInCountPause, kCalmCountPause);
  publish_stalls();
  count_began_ms_ = now.count();
  if (cells_.all().empty()) return take_totals(reaped_, count_began_ms_, count_began_ms_);
  if (start_child(counter_, [this] { return count_processes(); })) cells_.exempt(counter_->pid());
}

void JobMeter::watch(PollSet& set) {
  watch_for_result(set, counter_, [this](const std::string& figures) { take_count(figures); });
}

// In a child, since a process that hangs in exec() stalls whoever reads its counters. Parents come
// first, so that a process that is reaped meanwhile is missed once rather than counted twice.
// "AGE CPU READ WRITTEN COST", and from the next line on the extra figures.
std::string JobMeter::count_processes() const {
  prctl(PR_SET_NAME, "bulkhead-meter");
  CellUsage all = reaped_;
  add_processes(all, cells_.descendants());
  complete_cpu_time(all, job_, 0);
  const auto age_ms = feed_.age().count();
  const std::string extra = extra_.read ? extra_.read() : "";
  return format("{} {} {} {} {}\n{}", age_ms, all.cpu_us(), all.read_bytes, all.written_bytes,
                own_cpu_us(), extra);
}

void JobMeter::take_count(std::string_view figures) {
  const std::vector<std::string_view> words = split_words(take_until(figures, "\n"));
  if (words.size() != 5) return;
  if (extra_.take) extra_.take(figures);
  const auto number = [&](size_t i) { return parse_number<uint64_t>(words[i]).value_or(0); };
  take_totals({.user_cpu_us = number(1), .read_bytes = number(2), .written_bytes = number(3)},
              count_began_ms_, number(0));
  const milliseconds earned(number(4) * kPausePerCost / 1000);
  next_count_ =
      std::max(next_count_, milliseconds(number(0)) + std::min(earned, kLongestCountPause));
}

void JobMeter::take_totals(const CellUsage& totals, uint64_t began_ms, uint64_t ended_ms) {
  static const bool kernel_counts_disk_traffic = exists("/proc/self/io");
  UseReading reading{.age_ms = ended_ms, .cpu_us = totals.cpu_us()};
  if (kernel_counts_disk_traffic) {
    reading.read_bytes = totals.read_bytes;
    reading.written_bytes = totals.written_bytes;
  }
  feed_.publish(reading);
  counted_disk_bytes_ = totals.disk_bytes();
  const auto of_job = spikes_.settle(counted_disk_bytes_, began_ms);
  // The disk traffic of logins is not in the count.
  if (of_job && !cells_.has_had_login()) {
    memory_.note_spike(of_job->bytes);
    feed_.publish({.age_ms = of_job->age_ms, .spike_bytes = of_job->bytes});
  }
  for (auto& [id, metered] : metered_) {
    if (const auto spike = metered.spikes.settle(counted_disk_bytes_, began_ms))
      memory_.note_spike(id, spike->bytes);
  }
}

void JobMeter::finish() {
  cells_.kill_exempt(counter_);
  if (!feed_.is_recording()) return;
  if (const auto memory = read_memory(job_)) look_for_spike(spikes_, job_, *memory);
  publish_stalls();
  take_totals(reaped_, feed_.age().count(), feed_.age().count());
}

}  // namespace bulkhead::node::inline contain
