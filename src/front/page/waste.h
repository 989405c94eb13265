// How much of what ended jobs held they used, by user.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "front/page/job_list.h"

namespace bulkhead::front::inline page {

// In byte-seconds, CPU-seconds, seconds and GPU-seconds.
inline constexpr std::array<std::string_view, 4> kWasteKinds = {"memory", "cpu", "time", "gpu"};

struct Waste {
  // Of the jobs whose use is known.
  double held = 0;
  double used = 0;
  uint64_t jobs = 0;
  uint64_t unmeasured_jobs = 0;
  const JobLine* worst = nullptr;  // it left the most unused
  double worst_unused = 0;
};

struct UserWaste {
  std::string_view user;
  uint64_t jobs = 0;
  std::array<Waste, kWasteKinds.size()> kinds;

  void add(const JobLine& line);
};

struct WasteTable {
  UserWaste everyone;
  std::vector<UserWaste> users;  // who left the most of the chosen kind unused comes first
};

// It points into `lines`.
WasteTable tally_waste(const std::vector<JobLine>& lines, size_t sorting_kind);

}  // namespace bulkhead::front::inline page
