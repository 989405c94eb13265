#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace bulkhead::inline base {

using SteadyClock = std::chrono::steady_clock;
using Instant = SteadyClock::time_point;
inline constexpr Instant kNever = Instant::max();

int64_t unix_now();
// Since this host was booted. Nobody can set it.
int64_t uptime_seconds();
// For poll(): -1 for kNever, else rounded up so that the caller wakes after the instant.
int milliseconds_until(Instant deadline);
// Local time, as in 2026-03-01T14:05:00.
std::string format_timestamp(int64_t unix_time);
inline constexpr const char* kSentenceTimeFormat = "%Y-%m-%dT%H:%M:%SZ";
// In UTC, for a sentence whose writer does not know the reader's time zone. `bulkhead why` and the
// page find it by its form, and show it in their reader's zone.
std::string sentence_time(int64_t unix_time);
// The same local time of day, across a change to or from summer time too.
int64_t add_local_days(int64_t unix_time, int days);
bool is_local_weekend(int64_t unix_time);

}  // namespace bulkhead::inline base
