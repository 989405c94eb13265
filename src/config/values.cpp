#include "config/values.h"

#include <algorithm>

#include "base/text.h"
#include "base/units.h"

namespace bulkhead::inline config {

bool is_one_of(std::string_view text, std::string_view words) {
  return std::ranges::any_of(
      split_words(words), [&](std::string_view word) { return equals_ignoring_case(text, word); });
}

Result<> parse_value(std::string_view text, bool& value) {
  value = is_one_of(text, "yes true on up 1");
  if (value || is_one_of(text, "no false off down 0")) return {};
  return fail("expected YES or NO");
}

Result<> parse_value(std::string_view text, uint32_t& value) {
  const auto number = parse_number<uint32_t>(text);
  if (!number) return fail("expected a whole number up to {}", UINT32_MAX);
  value = *number;
  return {};
}

Result<> parse_value(std::string_view text, uint64_t& megabytes) {
  // Slurm reads "64K" here as 65536 megabytes, and sbatch reads it as kilobytes.
  const auto size = text.find_first_of("kK") == text.npos ? parse_megabytes(text) : std::nullopt;
  if (!size) return fail("expected a whole number of megabytes");
  megabytes = *size;
  return {};
}

Result<> parse_value(std::string_view text, double& percent) {
  constexpr double kLargest = 100'000;
  if (text.ends_with('%')) text.remove_suffix(1);
  const auto number = parse_number<double>(text);
  if (!number || !(*number >= 0 && *number <= kLargest)) return fail("expected a percentage");
  percent = *number;
  return {};
}

Result<uint32_t> parse_duration(std::string_view text) {
  if (const auto seconds = parse_seconds(text)) return *seconds;
  return fail("expected minutes or [DAYS-]HH:MM:SS");
}

Result<> parse_value(std::string_view text, std::string& value) {
  value = text;
  return {};
}

Result<> parse_value(std::string_view text, std::vector<std::string>& list) {
  list.clear();
  for (const std::string_view item : split(text, ',')) {
    if (!trim(item).empty()) list.emplace_back(trim(item));
  }
  return {};
}

}  // namespace bulkhead::inline config
