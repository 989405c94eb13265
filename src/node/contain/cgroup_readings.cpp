#include <fcntl.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <cstdlib>

#include "base/files.h"
#include "base/text.h"
#include "node/contain/cgroup.h"

namespace bulkhead {
namespace {

constexpr uint64_t kV1Unlimited = uint64_t{1} << 62;

std::string text_of(const std::string& path) {
  return path.empty() ? "" : read_file(path).value_or("");
}

std::optional<uint64_t> number_in(const std::string& path) {
  return parse_number<uint64_t>(trim(text_of(path)));
}

Fd listen_for_oom(const Cgroup& cgroup, const std::string& oom_control) {
  Fd notices(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  const auto source = open_file(oom_control, O_RDONLY);
  if (!cgroup.has(kMemory) || !notices || !source ||
      !write_kernel_file(parent_of(oom_control) + "/cgroup.event_control",
                         format("{} {}", notices.get(), source->get()))) {
    return {};
  }
  return notices;
}

int64_t take_notices(const Fd& notices) {
  eventfd_t count = 0;
  return notices && eventfd_read(notices.get(), &count) == 0 ? static_cast<int64_t>(count) : 0;
}

uint64_t kills_below(const Cgroup& cgroup) {
  uint64_t kills = 0;
  for (const std::string& name : cgroup.child_names())
    kills += cgroup.child(name, kMemory).oom_kills();
  return kills;
}

uint64_t count_cgroups(const Cgroup& cgroup) {
  uint64_t count = 1;
  for (const std::string& name : cgroup.child_names()) count += count_cgroups(cgroup.child(name));
  return count;
}

}  // namespace

std::optional<MemoryReading> Cgroup::read_memory() const {
  const std::optional<uint64_t> usage = memory_usage();
  const std::string stat = text_of(file(kMemory, "memory.stat", "memory.stat"));
  if (!usage || stat.empty()) return std::nullopt;
  const bool is_v1 = version_ == CgroupVersion::kV1;
  const auto find = [&](std::string_view key) {
    return keyed_number(stat, format("{}{}", is_v1 ? "total_" : "", key));
  };
  const auto value = [&](std::string_view key) { return find(key).value_or(0); };
  MemoryReading reading{.usage = *usage,
                        .need = value(is_v1 ? "rss" : "anon") + value("shmem"),
                        .major_faults = value("pgmajfault"),
                        .refaults = find("workingset_refault")};
  // The kernel counts tmpfs and segments among the file pages.
  const uint64_t files = value(is_v1 ? "cache" : "file");
  reading.cache = files - std::min(files, value("shmem"));
  reading.kernel = is_v1 ? number_in(file(kMemory, "memory.kmem.usage_in_bytes", "")).value_or(0)
                         : find("kernel").value_or(value("slab") + value("kernel_stack"));
  if (const auto of_files = find("workingset_refault_file")) {
    reading.refaults = *of_files + value("workingset_refault_anon");
  }
  return reading;
}

std::optional<uint64_t> Cgroup::memory_usage() const {
  return number_in(file(kMemory, "memory.usage_in_bytes", "memory.current"));
}

uint64_t Cgroup::memory_need() const { return read_memory().value_or(MemoryReading()).need; }

std::optional<uint64_t> Cgroup::memory_peak() const {
  return number_in(file(kMemory, "memory.max_usage_in_bytes", "memory.peak"));
}

std::optional<uint64_t> Cgroup::memory_limit() const {
  const auto limit = number_in(file(kMemory, "memory.limit_in_bytes", "memory.max"));
  return limit < kV1Unlimited ? limit : std::nullopt;
}

std::optional<double> Cgroup::cpu_time_limit() const {
  std::string text = text_of(file(kCpuQuota, "cpu.cfs_quota_us", "cpu.max"));
  if (version_ == CgroupVersion::kV1) text += text_of(file(kCpuQuota, "cpu.cfs_period_us", ""));
  const auto words = split_words(text);
  if (words.size() != 2) return std::nullopt;
  const auto quota = parse_number<uint64_t>(words[0]);
  const auto period = parse_number<uint64_t>(words[1]);
  if (!quota || period.value_or(0) == 0) return std::nullopt;
  return static_cast<double>(*quota) / static_cast<double>(*period);
}

std::optional<uint64_t> Cgroup::cpu_us() const {
  if (version_ == CgroupVersion::kV2)
    return keyed_number(text_of(tracker()->path + "/cpu.stat"), "usage_usec");
  const auto nanoseconds = number_in(file(kCpuTime, "cpuacct.usage", ""));
  return nanoseconds ? std::optional(*nanoseconds / 1000) : std::nullopt;
}

// The sum is exact. The kernel only samples its parts.
std::optional<CpuTime> Cgroup::cpu_time() const {
  const std::optional<uint64_t> all_us = cpu_us();
  if (!all_us) return std::nullopt;
  const bool is_v2 = version_ == CgroupVersion::kV2;
  const std::string stat = is_v2 ? text_of(tracker()->path + "/cpu.stat") : "";
  const auto part = [&](const char* v1_file, const char* v2_key) {
    const auto figure = is_v2 ? keyed_number(stat, v2_key) : number_in(file(kCpuTime, v1_file, ""));
    return static_cast<double>(figure.value_or(0));
  };
  const double user = part("cpuacct.usage_user", "user_usec");
  const double system = part("cpuacct.usage_sys", "system_usec");
  const double share = system > 0 ? system / (user + system) : 0;
  const uint64_t system_us =
      std::min(*all_us, static_cast<uint64_t>(static_cast<double>(*all_us) * share));
  return CpuTime{*all_us - system_us, system_us};
}

uint64_t Cgroup::oom_kills() const {
  const std::string events = text_of(file(kMemory, "memory.oom_control", "memory.events"));
  const uint64_t kills = keyed_number(events, "oom_kill").value_or(0);
  return version_ == CgroupVersion::kV1 ? kills + kills_below(*this) : kills;
}

bool Cgroup::had_oom_below() const {
  if (version_ == CgroupVersion::kV1) return kills_below(*this) > 0;
  const auto events = [&](const char* name) {
    return keyed_number(text_of(file(kMemory, "", name)), "oom");
  };
  const auto local = events("memory.events.local");
  return local && events("memory.events") > local;
}

uint64_t Cgroup::refused_forks() const {
  return keyed_number(text_of(file(kPids, "pids.events", "pids.events")), "max").value_or(0);
}

std::optional<double> Cgroup::memory_pressure() const {
  constexpr std::string_view kKey = "full avg10=";
  if (version_ != CgroupVersion::kV2) return std::nullopt;
  const std::string text = text_of(tracker()->path + "/memory.pressure");
  const size_t at = text.find(kKey);
  if (at == std::string::npos) return std::nullopt;
  return std::strtod(text.c_str() + at + kKey.size(), nullptr);
}

std::optional<uint64_t> Cgroup::memory_wait_us() const {
  constexpr std::string_view kKey = "total=";
  if (version_ != CgroupVersion::kV2) return std::nullopt;
  const std::string text = text_of(tracker()->path + "/memory.pressure");
  const size_t at = text.find(kKey);
  if (at == std::string::npos) return std::nullopt;
  return std::strtoull(text.c_str() + at + kKey.size(), nullptr, 10);
}

uint64_t Cgroup::dying_count() const {
  if (version_ == CgroupVersion::kV2) {
    return keyed_number(text_of(tracker()->path + "/cgroup.stat"), "nr_dying_descendants")
        .value_or(0);
  }
  if (!has(kMemory)) return 0;
  Cgroup top = from_paths({tracker()->path});
  for (Cgroup above = top; above.has(kMemory); above = above.parent()) top = above;
  const std::string table = text_of("/proc/cgroups");
  for (const std::string_view line : split(table, '\n')) {
    const auto fields = split_words(line);
    if (fields.size() < 3 || fields[0] != "memory") continue;
    const uint64_t all = parse_number<uint64_t>(fields[2]).value_or(0);
    return all - std::min(all, count_cgroups(top));
  }
  return 0;
}

OomCounter::OomCounter(const Cgroup& cgroup) {
  if (cgroup.version() == CgroupVersion::kV2) {
    events_file_ = cgroup.file(kMemory, "", "memory.events.local");
    // Before that file came, memory.events itself counted locally.
    if (!exists(events_file_)) events_file_ = cgroup.file(kMemory, "", "memory.events");
    return;
  }
  const std::string control = cgroup.file(kMemory, "memory.oom_control", "");
  parent_notices_ = listen_for_oom(cgroup, parent_of(parent_of(control)) + "/memory.oom_control");
  own_notices_ = listen_for_oom(cgroup, control);
}

uint64_t OomCounter::read() {
  if (!events_file_.empty()) return keyed_number(text_of(events_file_), "oom").value_or(0);
  // The parent is notified first, so in this order its notice is never the one still missing.
  balance_ += take_notices(own_notices_);
  balance_ -= take_notices(parent_notices_);
  return std::max<int64_t>(0, balance_);
}

void OomCounter::look() {
  const uint64_t count = read();
  if (count <= count_) return;
  count_ = count;
  last_hit_ = SteadyClock::now();
}

bool OomCounter::was_just_hit() const {
  // The kernel counts the event at the limit just before the kill, and one event may kill several.
  constexpr std::chrono::seconds kCountsFor(3);
  return last_hit_ != Instant() && SteadyClock::now() - last_hit_ < kCountsFor;
}

}  // namespace bulkhead
