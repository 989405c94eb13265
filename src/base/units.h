// Durations and sizes, written as Slurm's users write them.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

namespace bulkhead::inline base {

inline constexpr uint64_t kMebibyte = uint64_t{1} << 20;
inline constexpr uint32_t kInfiniteMinutes = UINT32_MAX;

template <std::unsigned_integral Number>
constexpr Number divide_up(Number amount, std::type_identity_t<Number> unit) {
  return (amount + unit - 1) / unit;
}

// M, M:S, H:M:S, D-H, D-H:M or D-H:M:S, rounded up to minutes. "UNLIMITED", "INFINITE" and "-1"
// give kInfiniteMinutes.
std::optional<uint32_t> parse_minutes(std::string_view text);
// The same forms, kept to the second. None is infinite.
std::optional<uint32_t> parse_seconds(std::string_view text);
// 5:00, 1:05:00, 2-01:05:00
std::string format_short_duration(int64_t seconds);
// 00:05:00, 2-01:05:00
std::string format_long_duration(int64_t seconds);

// A whole number up to `largest`, with an optional K, M, G or T for a power of 1024.
std::optional<uint64_t> parse_scaled(std::string_view text, uint64_t largest);
// A whole number with an optional K, M, G or T and an optional B, rounded up to megabytes.
std::optional<uint64_t> parse_megabytes(std::string_view text);
// In the largest unit that divides it: 1500M, 2G.
std::string format_megabytes(uint64_t megabytes);
// For sentences: "312 kB", "127 MB", "1.5 GB".
std::string describe_bytes(uint64_t bytes);

}  // namespace bulkhead::inline base
