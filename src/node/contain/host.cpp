#include "node/contain/host.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>

#include "base/fd.h"
#include "base/files.h"
#include "base/text.h"
#include "node/contain/cgroup_readings.h"

namespace bulkhead::node::inline contain {
namespace {

constexpr const char* kOomScore = "/proc/self/oom_score_adj";
constexpr size_t kMostCpus = 8192;

uint64_t kernel_setting(const std::string& path) {
  return parse_number<uint64_t>(trim(read_file(path).value_or(""))).value_or(32768);
}

}  // namespace

HostMemory read_host_memory() {
  const std::string text = read_file("/proc/meminfo").value_or("");
  const auto bytes = [&](std::string_view key) {
    return keyed_number(text, key).value_or(0) * 1024;
  };
  return {bytes("MemTotal"), bytes("MemAvailable"), bytes("SUnreclaim"), bytes("SReclaimable")};
}

HostMemory read_memory_within(const Cgroup& cgroup) {
  HostMemory memory = read_host_memory();
  for (Cgroup level = cgroup; level.has(kMemory); level = level.parent()) {
    const std::optional<uint64_t> limit = memory_limit(level);
    if (!limit) continue;
    const MemoryReading reading = read_memory(level).value_or(MemoryReading());
    const uint64_t held = reading.usage - std::min(reading.usage, reading.cache);
    memory.total = std::min(memory.total, *limit);
    memory.available = std::min(memory.available, *limit - std::min(*limit, held));
  }
  return memory;
}

std::optional<double> cpu_time_within(const Cgroup& cgroup) {
  std::optional<double> least;
  for (Cgroup level = cgroup; level.version() != CgroupVersion::kNone; level = level.parent()) {
    if (const auto limit = cpu_time_limit(level)) least = std::min(least.value_or(*limit), *limit);
  }
  return least;
}

uint64_t read_host_system_us() {
  const std::string stat = read_file("/proc/stat").value_or("");
  // "cpu USER NICE SYSTEM ..."
  const auto words = split_words(std::string_view(stat).substr(0, stat.find('\n')));
  const uint64_t ticks = words.size() > 3 ? parse_number<uint64_t>(words[3]).value_or(0) : 0;
  return ticks * (1'000'000 / sysconf(_SC_CLK_TCK));
}

std::vector<uint32_t> allowed_cpus() {
  std::vector<cpu_set_t> mask(kMostCpus / CPU_SETSIZE);
  const size_t size = mask.size() * sizeof(cpu_set_t);
  std::vector<uint32_t> cpus;
  if (sched_getaffinity(0, size, mask.data()) != 0) return {0};
  for (uint32_t cpu = 0; cpu < kMostCpus; ++cpu) {
    if (CPU_ISSET_S(cpu, size, mask.data())) cpus.push_back(cpu);
  }
  return cpus;
}

std::string with_commas(const std::vector<uint32_t>& numbers) {
  std::vector<std::string> words;
  for (const uint32_t number : numbers) words.push_back(std::to_string(number));
  return join(words, ",");
}

uint64_t processes_for_all_jobs() {
  const uint64_t table = std::min(kernel_setting("/proc/sys/kernel/pid_max"),
                                  kernel_setting("/proc/sys/kernel/threads-max"));
  return table - std::min<uint64_t>(table / 8, 16384);
}

std::string boot_id() {
  return std::string(trim(read_file("/proc/sys/kernel/random/boot_id").value_or("")));
}

bool shield_from_oom_killer() { return write_kernel_file(kOomScore, "-900").has_value(); }

void expose_to_oom_killer() {
  const Fd score(open(kOomScore, O_RDWR | O_CLOEXEC));
  char sign = 0;
  if (read(score.get(), &sign, 1) != 1 || sign != '-') return;
  [[maybe_unused]] const ssize_t written = write(score.get(), "0", 1);
}

}  // namespace bulkhead::node::inline contain
