#include "api/views/styled_text.h"

#include <algorithm>

#include "base/enum_words.h"
#include "base/format.h"
#include "base/text.h"

namespace bulkhead::api::inline views {
namespace {

// Of a terminal's escape sequences.
constexpr EnumWord<Tone> kToneCodes[] = {
    {Tone::kPlain, "0"},    {Tone::kFaint, "2"},   {Tone::kStrong, "1"},  {Tone::kGood, "32"},
    {Tone::kWarning, "33"}, {Tone::kDanger, "31"}, {Tone::kAccent, "36"}, {Tone::kChosen, "7"},
};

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
        text +=
            format("\033[0;{}m", std::ranges::find(kToneCodes, tone, &EnumWord<Tone>::value)->word);
      }
      text += printable(span.text);
    }
    while (text.ends_with(' ')) text.pop_back();
    text += tone == Tone::kPlain ? "\n" : "\033[0m\n";
  }
  return text;
}

}  // namespace bulkhead::api::inline views
