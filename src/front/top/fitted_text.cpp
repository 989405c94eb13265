#include "front/top/fitted_text.h"

#include <algorithm>
#include <cwchar>

namespace bulkhead::front::inline top {
namespace {

// A cell of curses holds a few, and a pile of them would spill into other lines.
constexpr size_t kMostCombining = 2;
constexpr size_t kWidestMeasured = 1000;

// These take no room, but turn the direction of text, or join or restyle their neighbours.
bool steers_neighbours(wchar_t code) {
  return code == 0x061C || (code >= 0x200B && code <= 0x200F) ||
         (code >= 0x2028 && code <= 0x202E) || (code >= 0x2060 && code <= 0x206F) ||
         (code >= 0xFE00 && code <= 0xFE0F) || code == 0xFEFF || code >= 0xE0000;
}

struct Character {
  size_t bytes = 1;
  int columns = -1;  // negative: it must not be shown
};

Character first_character(std::string_view text) {
  if (text[0] >= ' ' && text[0] <= '~') return {1, 1};
  std::mbstate_t state{};
  wchar_t code = 0;
  const size_t bytes = std::mbrtowc(&code, text.data(), text.size(), &state);
  if (bytes == 0 || bytes > text.size()) return {};
  return {bytes, steers_neighbours(code) ? -1 : wcwidth(code)};
}

}  // namespace

FittedText fit_text(std::string_view text, size_t columns) {
  FittedText fitted;
  for (size_t room_for_marks = 0; fitted.bytes_taken < text.size();) {
    const std::string_view rest = text.substr(fitted.bytes_taken);
    const Character next = first_character(rest);
    const bool is_shown = next.columns > 0 || (next.columns == 0 && room_for_marks > 0);
    const size_t width = is_shown ? next.columns : 1;
    if (fitted.columns + width > columns) break;
    room_for_marks = width == 0 ? room_for_marks - 1 : kMostCombining;
    fitted.text += is_shown ? rest.substr(0, next.bytes) : "?";
    fitted.columns += width;
    fitted.bytes_taken += next.bytes;
  }
  return fitted;
}

std::string padded_text(std::string_view text, size_t columns, bool to_the_right) {
  FittedText fitted = fit_text(text, columns);
  if (fitted.bytes_taken < text.size() && columns > 0) {
    fitted = fit_text(text, columns - 1);
    fitted.text += '~';
    ++fitted.columns;
  }
  const std::string padding(columns - fitted.columns, ' ');
  return to_the_right ? padding + fitted.text : fitted.text + padding;
}

api::TextLine clip_line(const api::TextLine& line, size_t columns) {
  api::TextLine clipped;
  for (const api::TextSpan& span : line) {
    FittedText fitted = fit_text(span.text, columns);
    columns -= fitted.columns;
    clipped.push_back({std::move(fitted.text), span.tone});
    if (fitted.bytes_taken < span.text.size()) break;
  }
  return clipped;
}

size_t columns_of(const api::TextLine& line) {
  size_t columns = 0;
  for (const api::TextSpan& span : line) columns += fit_text(span.text, kWidestMeasured).columns;
  return columns;
}

std::vector<std::string> wrap_text(std::string_view text, size_t columns) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    size_t taken = fit_text(text, std::max<size_t>(columns, 2)).bytes_taken;
    const size_t space = text.rfind(' ', taken);
    if (taken < text.size() && space != std::string_view::npos && space > 0) taken = space;
    lines.emplace_back(text.substr(0, taken));
    text.remove_prefix(std::min(text.find_first_not_of(' ', taken), text.size()));
  }
  return lines;
}

}  // namespace bulkhead::front::inline top
