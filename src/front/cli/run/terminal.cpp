#include "front/cli/run/terminal.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <csignal>

namespace bulkhead::front::inline cli {
namespace {

constexpr size_t kMostTypedAhead = 4096;

// A signal handler needs these.
termios ordinary_modes;
volatile sig_atomic_t is_raw = 0;

void restore_and_die(int signal) {
  RawTerminal::restore();
  raise(signal);
}

void restore_on_fatal_signals() {
  struct sigaction action {};
  action.sa_handler = restore_and_die;
  action.sa_flags = SA_RESETHAND;
  for (int number = 1; number <= SIGRTMAX; ++number) {
    const bool is_harmless = (number >= SIGCHLD && number <= SIGURG) || number == SIGWINCH;
    struct sigaction before {};
    if (!is_harmless && sigaction(number, nullptr, &before) == 0 && before.sa_handler == SIG_DFL)
      sigaction(number, &action, nullptr);
  }
}

// In raw mode, the kernel would turn a Ctrl-D that was typed before into a null byte.
std::string take_finished_lines() {
  termios quiet = ordinary_modes;
  quiet.c_lflag &= ~ECHO;
  quiet.c_cc[VEOF] = _POSIX_VDISABLE;
  tcsetattr(STDIN_FILENO, TCSANOW, &quiet);
  std::string lines;
  pollfd input{STDIN_FILENO, POLLIN, 0};
  while (lines.size() < kMostTypedAhead && poll(&input, 1, 0) > 0 && input.revents == POLLIN) {
    char block[kMostTypedAhead];
    const ssize_t count = read(STDIN_FILENO, block, sizeof block);
    if (count < 0) break;
    lines.append(block, count);
    if (count == 0) lines += static_cast<char>(ordinary_modes.c_cc[VEOF]);
  }
  return lines;
}

void make_raw(bool keys_signal = false) {
  termios raw = ordinary_modes;
  cfmakeraw(&raw);
  if (keys_signal) raw.c_lflag |= ordinary_modes.c_lflag & ISIG;
  is_raw = 1;
  tcsetattr(STDIN_FILENO, TCSANOW, &raw);
}

}  // namespace

WindowSize terminal_size() {
  winsize window{};
  ioctl(STDIN_FILENO, TIOCGWINSZ, &window);
  return {window.ws_row, window.ws_col};
}

bool is_in_background() {
  const pid_t foreground = tcgetpgrp(STDIN_FILENO);
  return foreground > 0 && foreground != getpgrp();
}

std::optional<TerminalSettings> describe_terminal() {
  // From the background this waits to be brought forward, since the modes are a shell's till then.
  tcdrain(STDIN_FILENO);
  termios modes{};
  if (tcgetattr(STDIN_FILENO, &modes) != 0) return std::nullopt;
  return TerminalSettings{terminal_size(), {reinterpret_cast<const char*>(&modes), sizeof modes}};
}

RawTerminal::RawTerminal() {
  if (tcgetattr(STDIN_FILENO, &ordinary_modes) != 0) return;
  is_raw = 1;
  restore_on_fatal_signals();
  if ((ordinary_modes.c_lflag & ICANON) != 0) typed_ahead_ = take_finished_lines();
  make_raw();
}

void RawTerminal::let_keys_signal(bool may_signal) {
  if (is_raw != 0) make_raw(may_signal);
}

void RawTerminal::pause() {
  restore();
  raise(SIGSTOP);
  make_raw();
}

void RawTerminal::restore() {
  if (is_raw != 0) tcsetattr(STDIN_FILENO, TCSANOW, &ordinary_modes);
  is_raw = 0;
}

}  // namespace bulkhead::front::inline cli
