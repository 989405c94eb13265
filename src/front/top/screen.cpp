#include "front/top/screen.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <utility>

#include "front/top/board.h"

#define NCURSES_NOMACROS
#include <curses.h>

namespace bulkhead::front::inline top {
namespace {

constexpr int kEscapeDelayMs = 50;

constexpr std::pair<api::Tone, short> kToneColours[] = {{api::Tone::kGood, COLOR_GREEN},
                                                        {api::Tone::kWarning, COLOR_YELLOW},
                                                        {api::Tone::kDanger, COLOR_RED},
                                                        {api::Tone::kAccent, COLOR_CYAN}};

constexpr std::pair<int, int> kKeyNames[] = {{KEY_UP, kKeyUp},
                                             {KEY_DOWN, kKeyDown},
                                             {KEY_LEFT, kKeyLeft},
                                             {KEY_RIGHT, kKeyRight},
                                             {KEY_PPAGE, kKeyPageUp},
                                             {KEY_NPAGE, kKeyPageDown},
                                             {KEY_HOME, kKeyHome},
                                             {KEY_END, kKeyEnd},
                                             {KEY_BTAB, kKeyLeft},
                                             {KEY_ENTER, '\n'},
                                             {'\r', '\n'}};

int attributes_of(api::Tone tone, bool colour) {
  if (tone == api::Tone::kPlain) return A_NORMAL;
  if (tone == api::Tone::kFaint) return A_DIM;
  if (tone == api::Tone::kChosen) return A_REVERSE;
  if (tone != api::Tone::kStrong && colour) return COLOR_PAIR(static_cast<int>(tone));
  return tone == api::Tone::kGood ? A_NORMAL : A_BOLD;
}

void restore_and_crash(int number) {
  endwin();
  raise(number);
}

}  // namespace

std::unique_ptr<Screen> Screen::open(bool colour) {
  // Curses would take this signal for its own, and drop it whenever it is drawing.
  const sighandler_t on_stop = signal(SIGTSTP, SIG_IGN);
  const bool is_known = newterm(nullptr, stdout, stdin) != nullptr;
  signal(SIGTSTP, on_stop);
  if (!is_known) return nullptr;
  std::unique_ptr<Screen> screen(new Screen(colour));
  if (tigetstr("cup") == nullptr) return nullptr;
  return screen;
}

Screen::Screen(bool colour)
    : colour_(colour && has_colors() && start_color() == OK && use_default_colors() == OK) {
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS, SIGXFSZ}) {
    struct sigaction action {};
    action.sa_handler = restore_and_crash;
    action.sa_flags = SA_RESETHAND;
    sigaction(number, &action, nullptr);
  }
  for (const auto& [tone, shade] : kToneColours) {
    if (colour_) init_pair(static_cast<short>(tone), shade, -1);
  }
  cbreak();
  noecho();
  keypad(stdscr, true);
  nodelay(stdscr, true);
  set_escdelay(kEscapeDelayMs);
  curs_set(0);
  start_afresh();
}

Screen::~Screen() { endwin(); }

size_t Screen::rows() const { return getmaxy(stdscr); }
size_t Screen::columns() const { return getmaxx(stdscr); }

void Screen::start_afresh() {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 && size.ws_col > 0)
    resize_term(size.ws_row, size.ws_col);
  clearok(curscr, true);
}

void Screen::suspend() {
  endwin();
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTSTP);
  raise(SIGTSTP);
  sigprocmask(SIG_UNBLOCK, &stop, nullptr);
  sigprocmask(SIG_BLOCK, &stop, nullptr);
  start_afresh();
}

void Screen::paint(const api::TextLines& lines) {
  werase(stdscr);
  for (int row = 0; const api::TextLine& line : lines) {
    wmove(stdscr, row++, 0);
    for (const api::TextSpan& span : line) {
      wattrset(stdscr, attributes_of(span.tone, colour_));
      waddstr(stdscr, span.text.c_str());
    }
  }
  wrefresh(stdscr);
}

std::optional<int> Screen::take_key() {
  const int key = wgetch(stdscr);
  if (key == ERR) return std::nullopt;
  for (const auto& [code, name] : kKeyNames) {
    if (key == code) return name;
  }
  return key;
}

}  // namespace bulkhead::front::inline top
