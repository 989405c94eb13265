#include "api/views/styled_text.h"

#include "base/format.h"
#include "base/text.h"

namespace bulkhead::api::inline views {
namespace {

// By Tone.
constexpr std::string_view kToneCodes[] = {"0", "2", "1", "32", "33", "31", "36", "7"};

}  // namespace

Tone tone_of_share(double share) {
  return share >= 0.9 ? Tone::kDanger : share >= 0.75 ? Tone::kWarning : Tone::kGood;
}

Tone tone_of_stall(double share) {
  return share >= 0.4 ? Tone::kDanger : share >= 0.1 ? Tone::kWarning : Tone::kPlain;
}

std::string render(const TextLines& lines, const Look& look) {
  std::string text;
  for (const TextLine& line : lines) {
    Tone tone = Tone::kPlain;
    for (const TextSpan& span : line) {
      if (look.colour && span.tone != tone) {
        tone = span.tone;
        text += format("\033[0;{}m", kToneCodes[static_cast<size_t>(tone)]);
      }
      text += printable(span.text);
    }
    while (text.ends_with(' ')) text.pop_back();
    text += tone == Tone::kPlain ? "\n" : "\033[0m\n";
  }
  return text;
}

}  // namespace bulkhead::api::inline views
