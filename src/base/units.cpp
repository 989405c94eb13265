#include "base/units.h"

#include "base/format.h"
#include "base/text.h"

namespace bulkhead::inline base {
namespace {

std::optional<uint64_t> finite_seconds(std::string_view text) {
  uint64_t seconds = 0;
  const size_t dash = text.find('-');
  if (dash != std::string_view::npos) {
    const auto days = parse_number<uint32_t>(text.substr(0, dash));
    if (!days) return std::nullopt;
    seconds = uint64_t{*days} * 86400;
    text.remove_prefix(dash + 1);
  }
  const auto fields = split(text, ':');
  if (fields.empty() || fields.size() > 3) return std::nullopt;
  uint64_t unit = dash != std::string_view::npos || fields.size() == 3 ? 3600 : 60;
  for (const std::string_view field : fields) {
    const auto count = parse_number<uint32_t>(field);
    if (!count) return std::nullopt;
    seconds += *count * unit;
    unit /= 60;
  }
  return seconds;
}

}  // namespace

std::optional<uint32_t> parse_minutes(std::string_view text) {
  if (text == "-1" || equals_ignoring_case(text, "unlimited") ||
      equals_ignoring_case(text, "infinite")) {
    return kInfiniteMinutes;
  }
  const std::optional<uint64_t> seconds = finite_seconds(text);
  if (!seconds || *seconds > uint64_t{INT32_MAX} * 60) return std::nullopt;
  return static_cast<uint32_t>((*seconds + 59) / 60);
}

std::optional<uint32_t> parse_seconds(std::string_view text) {
  const std::optional<uint64_t> seconds = finite_seconds(text);
  if (!seconds || *seconds > UINT32_MAX) return std::nullopt;
  return static_cast<uint32_t>(*seconds);
}

std::string format_short_duration(int64_t seconds) {
  if (seconds >= 86400) return format_long_duration(seconds);
  if (seconds < 3600) return format("{}:{:02}", seconds / 60, seconds % 60);
  return format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

std::string format_long_duration(int64_t seconds) {
  std::string time =
      format("{:02}:{:02}:{:02}", seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
  if (seconds < 86400) return time;
  return format("{}-{}", seconds / 86400, time);
}

std::optional<uint64_t> parse_scaled(std::string_view text, uint64_t largest) {
  const size_t unit = text.empty() ? text.npos : std::string_view("kKmMgGtT").find(text.back());
  if (unit != text.npos) text.remove_suffix(1);
  const size_t shift = unit == text.npos ? 0 : (unit / 2 + 1) * 10;
  const auto count = parse_number<uint64_t>(text);
  return count && *count <= largest >> shift ? std::optional(*count << shift) : std::nullopt;
}

std::optional<uint64_t> parse_megabytes(std::string_view text) {
  constexpr uint64_t kLargest = uint64_t{1} << 40;  // an exabyte, so that sums cannot overflow
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const auto count = parse_number<uint64_t>(text.substr(0, digits));
  if (!count || *count > kLargest) return std::nullopt;
  std::string unit = to_upper(text.substr(digits));
  if (unit.size() == 2 && unit.back() == 'B') unit.pop_back();
  if (unit.empty() || unit == "M") return count;
  if (unit == "K") return (*count + 1023) / 1024;
  if (unit != "G" && unit != "T") return std::nullopt;
  const uint64_t megabytes = *count << (unit == "G" ? 10 : 20);
  return megabytes <= kLargest ? std::optional(megabytes) : std::nullopt;
}

std::string format_megabytes(uint64_t megabytes) {
  if (megabytes == 0) return "0";
  const char* unit = "MGTP";
  for (; megabytes % 1024 == 0 && unit[1] != '\0'; ++unit) megabytes /= 1024;
  return format("{}{}", megabytes, *unit);
}

std::string describe_bytes(uint64_t bytes) {
  if (bytes < kMebibyte) return format("{} kB", (bytes + 1023) / 1024);
  const uint64_t megabytes = (bytes + kMebibyte / 2) / kMebibyte;
  if (megabytes < 10240) return format("{} MB", megabytes);
  return format("{}.{} GB", megabytes / 1024, megabytes % 1024 * 10 / 1024);
}

}  // namespace bulkhead::inline base
