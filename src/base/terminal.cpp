#include "base/terminal.h"

#include <langinfo.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>

#include "base/environment.h"
#include "base/text.h"

namespace bulkhead::inline base {
namespace {

bool locale_is_utf8() {
  const locale_t locale = newlocale(LC_CTYPE_MASK, "", nullptr);
  if (locale == nullptr) return false;
  const bool is_utf8 = std::string_view(nl_langinfo_l(CODESET, locale)) == "UTF-8";
  freelocale(locale);
  return is_utf8;
}

size_t terminal_columns(int fd) {
  winsize size{};
  if (ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) return size.ws_col;
  const uint16_t asked = parse_number<uint16_t>(get_variable("COLUMNS").value_or("")).value_or(0);
  return asked > 0 ? asked : Look().columns;
}

}  // namespace

Look look_of(int fd) {
  static const bool unicode = locale_is_utf8();
  return {terminal_columns(fd), unicode,
          is_capable_terminal(fd) && get_variable("NO_COLOR").value_or("").empty()};
}

bool is_capable_terminal(int fd) { return isatty(fd) != 0 && get_variable("TERM") != "dumb"; }

std::string repeated(std::string_view piece, size_t count) {
  std::string text;
  for (; count > 0; --count) text += piece;
  return text;
}

DrawnBar draw_bar(double share, size_t columns, bool unicode) {
  const auto halves = static_cast<size_t>(std::clamp(share, 0.0, 1.0) * 2 * columns);
  const size_t full = (halves + 1) / 2;
  return {repeated(unicode ? "━" : "#", full), repeated(unicode ? "┄" : ".", columns - full)};
}

}  // namespace bulkhead::inline base
