#include "node/contain/gpu_meter.h"

#include <sys/prctl.h>

#include <algorithm>
#include <csignal>
#include <set>
#include <thread>

#include "base/text.h"

namespace bulkhead::node::inline contain {
namespace {

constexpr std::chrono::seconds kGpuSampleInterval(1);
// One sample says little about a step that has only just begun, unless it finds the step at work.
constexpr uint64_t kLeastSampledUs = 500'000;

template <class Number>
std::string figure_or_dash(std::optional<Number> figure) {
  return figure ? std::to_string(*figure) : "-";
}

// Writes a line to `output` each second, for as long as that and the library allow.
void sample_gpus(const std::vector<std::string>& uuids, int output) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const Result<Nvml> nvml = Nvml::load();
  if (!nvml) return;
  std::vector<Nvml::Handle> gpus = nvml->gpus();
  std::erase_if(gpus, [&](Nvml::Handle gpu) {
    return std::ranges::find(uuids, nvml->identify(gpu).uuid) == uuids.end();
  });
  if (gpus.size() != uuids.size()) return;
  for (Instant last = SteadyClock::now();;) {
    std::this_thread::sleep_for(kGpuSampleInterval);
    GpuSample sample;
    for (Nvml::Handle gpu : gpus) {
      if (auto load = nvml->read_load(gpu)) sample.loads.push_back(std::move(*load));
    }
    if (sample.loads.size() != gpus.size()) continue;
    const Instant now = SteadyClock::now();
    sample.interval_us = std::chrono::duration_cast<std::chrono::microseconds>(now - last).count();
    last = now;
    if (!write_all(output, sample.to_line() + "\n")) return;
  }
}

}  // namespace

// "INTERVAL;PERCENT PID BYTES PID BYTES;PERCENT"
std::string GpuSample::to_line() const {
  std::string line = std::to_string(interval_us);
  for (const GpuLoad& load : loads) {
    line += ";" + figure_or_dash(load.busy_percent);
    for (const GpuUser& user : load.users)
      line += format(" {} {}", user.pid, figure_or_dash(user.memory_bytes));
  }
  return line;
}

std::optional<GpuSample> GpuSample::from_line(std::string_view line) {
  const std::vector<std::string_view> parts = split(line, ';');
  const auto interval = parts.empty() ? std::nullopt : parse_number<uint64_t>(parts[0]);
  if (!interval) return std::nullopt;
  GpuSample sample{*interval};
  for (size_t part = 1; part < parts.size(); ++part) {
    const std::vector<std::string_view> words = split_words(parts[part]);
    if (words.size() % 2 == 0) return std::nullopt;
    GpuLoad& load = sample.loads.emplace_back(GpuLoad{parse_number<uint32_t>(words[0])});
    for (size_t i = 1; i < words.size(); i += 2) {
      load.users.push_back(
          {parse_number<pid_t>(words[i]).value_or(0), parse_number<uint64_t>(words[i + 1])});
    }
  }
  return sample;
}

void GpuMeter::observe(const GpuSample& sample, const std::function<GpuUserKind(pid_t)>& kind_of) {
  has_samples_ = true;
  uint64_t bytes = 0;
  for (const GpuLoad& load : sample.loads) {
    uint64_t own = 0;
    uint64_t of_job = 0;
    for (const GpuUser& user : load.users) {
      const GpuUserKind kind = kind_of(user.pid);
      has_seen_strangers_ |= kind == GpuUserKind::kStranger;
      of_job += kind != GpuUserKind::kStranger ? 1 : 0;
      if (kind != GpuUserKind::kOwn) continue;
      ++own;
      bytes += user.memory_bytes.value_or(0);
      memory_is_hidden_ |= !user.memory_bytes;
    }
    if (own == 0) continue;
    has_seen_own_ = true;
    busy_is_hidden_ |= !load.busy_percent;
    busy_us_ += sample.interval_us * load.busy_percent.value_or(0) / 100 * own / of_job;
  }
  latest_bytes_ = bytes;
  memory_bytes_ = std::max(memory_bytes_, bytes);
}

void GpuSampler::start(const std::vector<std::string>& uuids) {
  if (uuids.empty() || child_) return;
  child_.emplace(ChildProcess::Streaming(), [&](int output) { sample_gpus(uuids, output); });
  if (child_->pid() != 0) cells_.exempt(child_->pid());
}

void GpuSampler::watch(PollSet& set) {
  if (!child_) return;
  set.add(child_->fd(), POLLIN, [this] {
    const std::string lines = child_->take_lines();
    for (const std::string_view line : split(lines, '\n')) {
      if (auto sample = GpuSample::from_line(line)) take(std::move(*sample));
    }
    // Once for all: lines that have piled up were not measured in this instant.
    if (!lines.empty()) feed_.publish({.gpu_busy_us = of_job_.busy_us()});
  });
}

void GpuSampler::take(GpuSample sample) {
  std::map<pid_t, CellId> cell_of;
  if (std::ranges::any_of(sample.loads, [](const GpuLoad& load) { return !load.users.empty(); })) {
    for (const auto& [id, cell] : cells_.all()) {
      for (const pid_t pid : cells_.processes(id)) cell_of[pid] = id;
    }
  }
  std::set<CellId> at_work;
  of_job_.observe(sample, [&](pid_t pid) {
    if (!cell_of.contains(pid)) return GpuUserKind::kStranger;
    at_work.insert(cell_of[pid]);
    return GpuUserKind::kOwn;
  });
  feed_.publish({.gpu_memory_bytes = of_job_.latest_bytes()});
  const uint64_t interval_us = sample.interval_us;
  for (const auto& entry : cells_.all()) {
    const auto age = SteadyClock::now() - entry.second.opened;
    const uint64_t age_us = std::chrono::duration_cast<std::chrono::microseconds>(age).count();
    if (age_us < kLeastSampledUs && !at_work.contains(entry.first)) continue;
    sample.interval_us = std::min(interval_us, age_us);
    of_cells_[entry.first].observe(sample, [&](pid_t pid) {
      if (!cell_of.contains(pid)) return GpuUserKind::kStranger;
      return cell_of[pid] == entry.first ? GpuUserKind::kOwn : GpuUserKind::kSibling;
    });
  }
}

}  // namespace bulkhead::node::inline contain
