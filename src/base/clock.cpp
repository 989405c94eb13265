#include "base/clock.h"

#include <algorithm>
#include <climits>
#include <ctime>

namespace bulkhead::inline base {

int64_t unix_now() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::seconds(1);
}

int64_t uptime_seconds() {
  timespec uptime{};
  clock_gettime(CLOCK_BOOTTIME, &uptime);
  return uptime.tv_sec;
}

int milliseconds_until(Instant deadline) {
  if (deadline == kNever) return -1;
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - SteadyClock::now());
  return static_cast<int>(std::clamp<int64_t>(left.count(), 0, INT_MAX));
}

std::string format_timestamp(int64_t unix_time) {
  // A listing has the same time many times over.
  thread_local time_t time = 0;
  thread_local char text[64];
  thread_local size_t length = 0;
  if (length == 0 || time != unix_time) {
    time = unix_time;
    tm local{};
    const bool is_known = localtime_r(&time, &local) != nullptr;
    length = is_known ? strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", &local) : 0;
  }
  return length != 0 ? std::string(text, length) : "Unknown";
}

std::string sentence_time(int64_t unix_time) {
  const time_t time = unix_time;
  tm parts{};
  char text[64];
  if (gmtime_r(&time, &parts) == nullptr) return "an unknown time";
  return {text, strftime(text, sizeof text, kSentenceTimeFormat, &parts)};
}

int64_t add_local_days(int64_t unix_time, int days) {
  const time_t time = unix_time;
  tm parts{};
  localtime_r(&time, &parts);
  parts.tm_mday += days;
  parts.tm_isdst = -1;
  return mktime(&parts);
}

bool is_local_weekend(int64_t unix_time) {
  const time_t time = unix_time;
  tm parts{};
  localtime_r(&time, &parts);
  return parts.tm_wday == 0 || parts.tm_wday == 6;
}

}  // namespace bulkhead::inline base
