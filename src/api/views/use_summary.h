// What a job or the tasks of an array used, and what to ask for next time.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/views/job_row.h"

namespace bulkhead::api::inline views {

// One figure over the tasks in which it was measured.
struct Spread {
  uint64_t count = 0;
  uint64_t least = 0;
  uint64_t most = 0;
  uint64_t sum = 0;

  void add(Measured figure);
  Measured highest() const { return count != 0 ? Measured(most) : std::nullopt; }
  uint64_t mean() const { return sum / count; }
};

struct InDisplayOrder {
  bool operator()(JobState a, JobState b) const { return display_rank(a) < display_rank(b); }
};

struct UseSummary {
  std::map<JobState, uint64_t, InDisplayOrder> states;  // how many tasks are in each
  // Of those that have started.
  Spread peak_bytes;  // on a task's fullest node
  Spread seconds;
  Spread cpu_us;
  uint64_t held_cpu_seconds = 0;  // by those whose CPU time is known
  Spread gpu_peak_bytes;
  Spread gpu_busy_us;
  uint64_t held_gpu_seconds = 0;  // by those whose busy time is known
  // The most that any of them was given.
  Measured memory_bytes;
  std::optional<uint32_t> limit_minutes;
  uint32_t cpus = 0;
  uint64_t gpus = 0;

  // Nothing if no task says what is enough. One that failed early or still runs does not say so,
  // but the suggestion covers what it has used.
  Measured suggested_memory_mb;
  std::optional<uint32_t> suggested_minutes;

  void add(const JobRow& row);
  bool has_ended() const;

 private:
  void suggest(const JobRow& row);

  Measured enough_mb_;
  std::optional<uint32_t> enough_minutes_;
  uint64_t needed_mb_ = 0;
  uint32_t needed_minutes_ = 0;
  bool has_unmeasured_run_ = false;
};

// What was used, as a part of what was given. Nothing if either is unknown.
std::optional<double> memory_share(const UseSummary& use);
std::optional<double> time_share(const UseSummary& use);
std::optional<double> cpu_share(const UseSummary& use);
std::optional<double> gpu_share(const UseSummary& use);
// "--mem=2G" and "--time=00:30:00", or those of them that the runs give grounds for.
std::vector<std::string> suggested_options(const UseSummary& use);

}  // namespace bulkhead::api::inline views
