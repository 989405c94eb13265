// srun --pty: standard input's terminal passes every key on, and task 0's terminal does the
// editing.
#pragma once

#include <optional>
#include <string>

#include "wire/client_messages.h"

namespace bulkhead::front::inline cli {

// Nothing if standard input is no terminal.
std::optional<TerminalSettings> describe_terminal();
WindowSize terminal_size();
// If so, reading standard input would stop this process.
bool is_in_background();

// The terminal is put back as it was on every way out that a process can see.
class RawTerminal {
 public:
  RawTerminal();
  RawTerminal(const RawTerminal&) = delete;
  RawTerminal& operator=(const RawTerminal&) = delete;
  ~RawTerminal() { restore(); }

  // What was typed before it became raw.
  const std::string& typed_ahead() const { return typed_ahead_; }

  // While no task is there to take it, Ctrl-C must be a signal for this process.
  static void let_keys_signal(bool may_signal);
  // For SIGTSTP: gives the terminal back, and stops this process until the shell continues it.
  static void pause();
  static void restore();

 private:
  std::string typed_ahead_;
};

}  // namespace bulkhead::front::inline cli
