// Lines with emphasis, apart from the terminal that will show them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/terminal.h"

namespace bulkhead::api::inline views {

enum class Tone : uint8_t { kPlain, kFaint, kStrong, kGood, kWarning, kDanger, kAccent, kChosen };

struct TextSpan {
  std::string text;
  Tone tone = Tone::kPlain;
};

using TextLine = std::vector<TextSpan>;
using TextLines = std::vector<TextLine>;

// For a part of a limit.
Tone tone_of_share(double share);
// For the part of the time that a job waits for memory.
Tone tone_of_stall(double share);

// With control characters made harmless, and no spaces at the ends of lines.
std::string render(const TextLines& lines, const Look& look);

}  // namespace bulkhead::api::inline views
