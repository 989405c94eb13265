// A time inside a sentence, whose writer does not know the reader's time zone.
#pragma once

#include <ctime>
#include <string>

#include "model/ids.h"

namespace bulkhead::inline model {

inline constexpr const char* kSentenceTimeFormat = "%Y-%m-%dT%H:%M:%SZ";

// In UTC. `bulkhead why` and the page find it by its form, and show it in their reader's zone.
inline std::string sentence_time(UnixTime unix_time) {
  const time_t time = unix_time;
  tm parts{};
  char text[64];
  if (gmtime_r(&time, &parts) == nullptr) return "an unknown time";
  return {text, strftime(text, sizeof text, kSentenceTimeFormat, &parts)};
}

}  // namespace bulkhead::inline model
