// Times, sizes and names as the listings write them.
#pragma once

#include <concepts>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/text.h"
#include "model/ids.h"
#include "model/resources.h"

namespace bulkhead::api::inline views {

// A field's value. Cells sort by rank, then by text.
struct Cell {
  int64_t rank = 0;
  std::string text;

  Cell() = default;
  Cell(std::string value, int64_t order = 0) : rank(order), text(std::move(value)) {}
  Cell(std::string_view value) : text(value) {}
  Cell(const char* value) : text(value) {}
  template <std::integral Number>
  Cell(Number value) : rank(static_cast<int64_t>(value)), text(std::to_string(value)) {}

  bool operator<(const Cell& other) const {
    return rank != other.rank ? rank < other.rank : text < other.text;
  }
};

// Follows $SLURM_TIME_FORMAT. The time 0 is `unset`, and sorts last.
Cell time_cell(UnixTime time, std::string_view unset);
// "Mon Mar 02 14:05:00 2026"
std::string date_text(UnixTime time);

Cell short_duration_cell(int64_t seconds);
Cell long_duration_cell(int64_t seconds);
Cell short_limit_cell(uint32_t minutes, std::string_view infinite = "UNLIMITED");
Cell long_limit_cell(uint32_t minutes);
// 01:02.345 below an hour, else as a long duration.
std::string format_cpu_time(uint64_t microseconds);

// --units and --noconvert.
struct SizeStyle {
  char unit = 0;  // one of KMGTP, or 0 for the largest that loses nothing
  bool converts = true;
};

// `count` is in `unit`, one of KMGTP: 1536 M gives 1.50G, and 1500 M gives 1500M.
Cell size_cell(uint64_t count, char unit, SizeStyle style = {});

// Each id is looked up once. One without a name is shown as its number.
const std::string& cached_user_name(UserId uid);
const std::string& cached_group_name(GroupId gid);

std::string text_or(std::string text, std::string_view fallback = "(null)");
Cell count_or(uint32_t count, std::string_view unset);

// As a part of the highest: 0.00000024129501.
Cell priority_fraction(uint32_t priority);
// Of a number that is not negative. llround() would make every command load libm.
int64_t nearest_whole(double number);
// "gpu:a100:4" or "scratch:800G"
std::string short_gres_text(Counted item);
// "gres/gpu:2,gres/widget:1"
std::string gres_text(const std::vector<Counted>& gres);
// For each share, "gpu:a100:2(IDX:0-1),widget(CNT:1)". See JobView::gpu_numbers.
std::vector<std::string> gres_details(const std::vector<NodeShare>& shares,
                                      std::span<const uint32_t> gpu_numbers);
// "matlab,fluent:2"
std::string licenses_text(const std::vector<Counted>& licenses);
std::string folded_nodes(const std::vector<NodeShare>& shares);

}  // namespace bulkhead::api::inline views
