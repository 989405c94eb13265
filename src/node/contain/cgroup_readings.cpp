#include "node/contain/cgroup_readings.h"

#include <fcntl.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <cstdlib>

#include "base/files.h"
#include "base/text.h"

namespace bulkhead::node::inline contain {
namespace {

constexpr uint64_t kV1Unlimited = uint64_t{1} << 62;

std::string text_of(const Cgroup& cgroup, Controllers controller, std::string_view v1_name,
                    std::string_view v2_name) {
  return cgroup.read(controller, v1_name, v2_name).value_or("");
}

std::optional<uint64_t> number_in(const Cgroup& cgroup, Controllers controller,
                                  std::string_view v1_name, std::string_view v2_name) {
  return parse_number<uint64_t>(trim(text_of(cgroup, controller, v1_name, v2_name)));
}

std::string v2_text(const Cgroup& cgroup, std::string_view name) {
  return cgroup.read_common(name).value_or("");
}

std::string pressure_after(const Cgroup& cgroup, std::string_view key) {
  const std::string text = v2_text(cgroup, "memory.pressure");
  const size_t at = text.find(key);
  if (at == std::string::npos) return "";
  const size_t start = at + key.size();
  return text.substr(start, text.find_first_of(" \n", start) - start);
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
  for (const auto& name : cgroup.child_names()) kills += oom_kills(cgroup.child(name, kMemory));
  return kills;
}

uint64_t count_cgroups(const Cgroup& cgroup) {
  uint64_t count = 1;
  for (const std::string& name : cgroup.child_names()) count += count_cgroups(cgroup.child(name));
  return count;
}

}  // namespace

std::optional<MemoryReading> read_memory(const Cgroup& cgroup) {
  const std::optional<uint64_t> usage = memory_usage(cgroup);
  const std::string stat = text_of(cgroup, kMemory, "memory.stat", "memory.stat");
  if (!usage || stat.empty()) return std::nullopt;
  const bool is_v1 = cgroup.version() == CgroupVersion::kV1;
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
  reading.kernel = is_v1 ? number_in(cgroup, kMemory, "memory.kmem.usage_in_bytes", "").value_or(0)
                         : find("kernel").value_or(value("slab") + value("kernel_stack"));
  if (const auto of_files = find("workingset_refault_file"))
    reading.refaults = *of_files + value("workingset_refault_anon");
  return reading;
}

std::optional<uint64_t> memory_usage(const Cgroup& cgroup) {
  return number_in(cgroup, kMemory, "memory.usage_in_bytes", "memory.current");
}

uint64_t memory_need(const Cgroup& cgroup) {
  return read_memory(cgroup).value_or(MemoryReading()).need;
}

std::optional<uint64_t> memory_peak(const Cgroup& cgroup) {
  return number_in(cgroup, kMemory, "memory.max_usage_in_bytes", "memory.peak");
}

std::optional<uint64_t> memory_limit(const Cgroup& cgroup) {
  const auto limit = number_in(cgroup, kMemory, "memory.limit_in_bytes", "memory.max");
  return limit < kV1Unlimited ? limit : std::nullopt;
}

std::optional<uint64_t> squeezing_limit(const Cgroup& cgroup) {
  const std::optional<uint64_t> most = memory_limit(cgroup);
  const auto high = parse_number<uint64_t>(trim(v2_text(cgroup, "memory.high")));
  return high ? std::min(*high, most.value_or(*high)) : most;
}

std::optional<double> cpu_time_limit(const Cgroup& cgroup) {
  std::string text = text_of(cgroup, kCpuQuota, "cpu.cfs_quota_us", "cpu.max");
  if (cgroup.version() == CgroupVersion::kV1)
    text += text_of(cgroup, kCpuQuota, "cpu.cfs_period_us", "");
  const auto words = split_words(text);
  if (words.size() != 2) return std::nullopt;
  const auto quota = parse_number<uint64_t>(words[0]);
  const auto period = parse_number<uint64_t>(words[1]);
  if (!quota || period.value_or(0) == 0) return std::nullopt;
  return static_cast<double>(*quota) / static_cast<double>(*period);
}

// The sum is exact. The kernel only samples its parts.
std::optional<CpuTime> read_cpu_time(const Cgroup& cgroup, uint64_t least_us) {
  const bool is_v2 = cgroup.version() == CgroupVersion::kV2;
  const std::string stat = v2_text(cgroup, "cpu.stat");
  const auto figure = [&](const char* v1_file, const char* v2_key) {
    return is_v2 ? keyed_number(stat, v2_key) : number_in(cgroup, kCpuTime, v1_file, "");
  };
  const std::optional<uint64_t> all = figure("cpuacct.usage", "usage_usec");
  const uint64_t all_us = all.value_or(0) / (is_v2 ? 1 : 1000);
  if (!all || all_us < least_us) return std::nullopt;
  const auto user = static_cast<double>(figure("cpuacct.usage_user", "user_usec").value_or(0));
  const auto system = static_cast<double>(figure("cpuacct.usage_sys", "system_usec").value_or(0));
  const double share = system > 0 ? system / (user + system) : 0;
  const uint64_t system_us =
      std::min(all_us, static_cast<uint64_t>(static_cast<double>(all_us) * share));
  return CpuTime{all_us - system_us, system_us};
}

uint64_t oom_kills(const Cgroup& cgroup) {
  const std::string events = text_of(cgroup, kMemory, "memory.oom_control", "memory.events");
  const uint64_t kills = keyed_number(events, "oom_kill").value_or(0);
  return cgroup.version() == CgroupVersion::kV1 ? kills + kills_below(cgroup) : kills;
}

bool had_oom_below(const Cgroup& cgroup) {
  if (cgroup.version() == CgroupVersion::kV1) return kills_below(cgroup) > 0;
  const auto events = [&](const char* name) {
    return keyed_number(text_of(cgroup, kMemory, "", name), "oom");
  };
  const auto local = events("memory.events.local");
  return local && events("memory.events") > local;
}

uint64_t refused_forks(const Cgroup& cgroup) {
  return keyed_number(text_of(cgroup, kPids, "pids.events", "pids.events"), "max").value_or(0);
}

std::optional<double> memory_pressure(const Cgroup& cgroup) {
  const std::string figure = pressure_after(cgroup, "full avg10=");
  return figure.empty() ? std::nullopt : std::optional(std::strtod(figure.c_str(), nullptr));
}

std::optional<uint64_t> memory_wait_us(const Cgroup& cgroup) {
  return parse_number<uint64_t>(pressure_after(cgroup, "total="));
}

Cgroup memory_root(const Cgroup& cgroup) {
  Cgroup top = cgroup.only(kMemory);
  for (Cgroup above = top; above.version() != CgroupVersion::kNone; above = above.parent())
    top = above;
  return top;
}

uint64_t dying_count(const Cgroup& cgroup) {
  if (cgroup.version() == CgroupVersion::kV2)
    return keyed_number(v2_text(cgroup, "cgroup.stat"), "nr_dying_descendants").value_or(0);
  if (!cgroup.has(kMemory)) return 0;
  const std::string table = read_file("/proc/cgroups").value_or("");
  for (const std::string_view line : split(table, '\n')) {
    const auto fields = split_words(line);
    if (fields.size() < 3 || fields[0] != "memory") continue;
    const uint64_t all = parse_number<uint64_t>(fields[2]).value_or(0);
    return all - std::min(all, count_cgroups(memory_root(cgroup)));
  }
  return 0;
}

OomCounter::OomCounter(const Cgroup& cgroup) {
  if (cgroup.version() == CgroupVersion::kV2) {
    v2_cgroup_ = cgroup;
    return;
  }
  const std::string control = cgroup.file(kMemory, "memory.oom_control", "");
  parent_notices_ = listen_for_oom(cgroup, parent_of(parent_of(control)) + "/memory.oom_control");
  own_notices_ = listen_for_oom(cgroup, control);
}

uint64_t OomCounter::read() {
  if (v2_cgroup_.version() == CgroupVersion::kV2) {
    std::optional<std::string> events = v2_cgroup_.read(kMemory, "", "memory.events.local");
    // Before that file came, memory.events itself counted locally.
    if (!events) events = v2_cgroup_.read(kMemory, "", "memory.events");
    return keyed_number(events.value_or(""), "oom").value_or(0);
  }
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

}  // namespace bulkhead::node::inline contain
