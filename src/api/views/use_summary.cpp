#include "api/views/use_summary.h"

#include <algorithm>

#include "api/views/job_use.h"
#include "base/memory_advice.h"
#include "base/units.h"
#include "model/resizes.h"

namespace bulkhead::api::inline views {
namespace {

uint64_t round_up(uint64_t amount, uint64_t unit) { return divide_up(amount, unit) * unit; }

uint64_t megabytes_with_margin(uint64_t peak) {
  const uint64_t megabytes = divide_up(peak + peak / 5, kMebibyte);
  return round_up(megabytes, megabytes > 8192 ? 1024 : megabytes > 1024 ? 256 : 50);
}

uint32_t round_minutes(uint64_t minutes) {
  const uint64_t unit = minutes > 120 ? 15 : minutes > 10 ? 5 : 1;
  return std::min<uint64_t>(round_up(minutes, unit), INT32_MAX);
}

uint32_t minutes_with_margin(uint64_t seconds) {
  return round_minutes(divide_up(seconds + seconds / 4 + 1, 60));
}

// The figures of its other steps are then only a part of what the job has used.
bool has_unmetered_step(const JobRow& row) {
  return !is_final(row.job().state) && std::ranges::any_of(row.view->steps, [](const Step& step) {
    return step.end_time == 0 && !step.usage.user_cpu_us;
  });
}

// A fifth above the peak, or after a kill, twice what was too little.
Measured enough_megabytes(const JobRow& row) {
  const Job& job = row.job();
  const uint64_t peak = peak_memory_bytes(row).value_or(0);
  if (job.state == JobState::kOutOfMemory || job.run->step_memory_kill) {
    const uint64_t advised = megabytes_after_kill(node_memory_bytes(row).value_or(peak), peak);
    return advised != 0 ? Measured(advised) : std::nullopt;
  }
  const bool ran_in_full = job.state == JobState::kCompleted || job.state == JobState::kTimeout;
  if (!ran_in_full || peak == 0) return std::nullopt;
  return megabytes_with_margin(peak);
}

// A quarter above the time taken, or twice a limit that was too short.
std::optional<uint32_t> enough_minutes(const JobRow& row) {
  const JobState state = row.job().state;
  if (state != JobState::kCompleted && state != JobState::kTimeout) return std::nullopt;
  if (state == JobState::kTimeout && row.time_limit() != kNoTimeLimit)
    return round_minutes(uint64_t{2} * row.time_limit());
  return minutes_with_margin(row.elapsed());
}

std::optional<double> share_of(Measured used, Measured given) {
  if (!used || given.value_or(0) == 0) return std::nullopt;
  return static_cast<double>(*used) / static_cast<double>(*given);
}

}  // namespace

void Spread::add(Measured figure) {
  if (!figure) return;
  least = count++ == 0 ? *figure : std::min(least, *figure);
  most = std::max(most, *figure);
  sum += *figure;
}

void UseSummary::add(const JobRow& row) {
  const Job& job = row.job();
  states[row.recorded_state()] += job.array ? std::max(1U, job.array->tasks.size()) : 1;
  if (!job.run) return;
  peak_bytes.add(peak_memory_bytes(row));
  seconds.add(row.elapsed());
  const bool is_metered = !has_unmetered_step(row);
  const Measured used_us = is_metered ? row.total_cpu_us() : std::nullopt;
  cpu_us.add(used_us);
  if (used_us)
    held_cpu_seconds += row.elapsed() * row.cpu_count() + returned_cpu_seconds(row.job());
  memory_bytes = std::max(memory_bytes, node_memory_bytes(row));
  if (row.time_limit() != kNoTimeLimit)
    limit_minutes = std::max(limit_minutes.value_or(0), row.time_limit());
  cpus = std::max(cpus, row.cpu_count());
  gpus = std::max(gpus, gpu_count(row));
  gpu_peak_bytes.add(gpu_memory_bytes(row));
  const Measured busy = is_metered ? api::gpu_busy_us(row) : std::nullopt;
  gpu_busy_us.add(busy);
  if (busy) held_gpu_seconds += std::max<int64_t>(1, row.elapsed()) * gpu_count(row);
  suggest(row);
}

bool UseSummary::has_ended() const {
  return std::ranges::all_of(states, [](const auto& entry) { return is_final(entry.first); });
}

void UseSummary::suggest(const JobRow& row) {
  const Measured peak = peak_memory_bytes(row);
  if (const Measured enough = enough_megabytes(row)) {
    enough_mb_ = std::max(enough_mb_, enough);
  } else {
    needed_mb_ = std::max(needed_mb_, megabytes_with_margin(peak.value_or(0)));
    const bool is_measured = peak && (row.view->sample || !has_unmetered_step(row));
    if (!is_final(row.job().state) && !is_measured) has_unmeasured_run_ = true;
  }
  if (const std::optional<uint32_t> enough = enough_minutes(row)) {
    enough_minutes_ = std::max(enough_minutes_, enough);
  } else {
    needed_minutes_ = std::max(needed_minutes_, minutes_with_margin(row.elapsed()));
  }
  suggested_memory_mb.reset();
  if (enough_mb_ && !has_unmeasured_run_) suggested_memory_mb = std::max(*enough_mb_, needed_mb_);
  if (enough_minutes_) suggested_minutes = std::max(*enough_minutes_, needed_minutes_);
}

std::optional<double> memory_share(const UseSummary& use) {
  return share_of(use.peak_bytes.highest(), use.memory_bytes);
}
std::optional<double> time_share(const UseSummary& use) {
  return share_of(use.seconds.highest(), uint64_t{use.limit_minutes.value_or(0)} * 60);
}
std::optional<double> cpu_share(const UseSummary& use) {
  return share_of(use.cpu_us.sum, use.held_cpu_seconds * 1'000'000);
}

std::optional<double> gpu_share(const UseSummary& use) {
  const uint64_t held_us = use.held_gpu_seconds * 1'000'000;
  return share_of(std::min(use.gpu_busy_us.sum, held_us), held_us);
}

std::vector<std::string> suggested_options(const UseSummary& use) {
  std::vector<std::string> options;
  if (use.suggested_memory_mb)
    options.push_back("--mem=" + format_megabytes(*use.suggested_memory_mb));
  if (use.suggested_minutes)
    options.push_back("--time=" + format_long_duration(int64_t{*use.suggested_minutes} * 60));
  return options;
}

}  // namespace bulkhead::api::inline views
