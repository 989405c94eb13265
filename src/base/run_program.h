// Starts programs, all but the tasks of jobs.
#pragma once

#include <sys/types.h>

#include <array>
#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "base/environment.h"
#include "base/result.h"

namespace bulkhead::inline base {

class PollSet;

inline constexpr int kDevNull = -1;

struct ProgramStart {
  std::vector<std::string> words;  // from argv[0] on
  Environment environment = current_environment();
  std::array<int, 3> streams{0, 1, 2};  // the descriptors for its input, output and errors
  // Runs in the child, just before the program. It may share the caller's memory: only system
  // calls.
  void (*prepare)() = [] {};
  std::string path;             // if that is not words[0]
  bool blocks_signals = false;  // all of them; else it has none blocked, ignored or handled
  // For a program that may be on a dead file server: the caller does not wait until it is loaded.
  // If it cannot be, the child writes errno to `exec_error`, as one byte, and exits with
  // kCannotRun.
  bool may_stall = false;
  int exec_error = -1;
};

inline constexpr int kCannotRun = 127;

// The caller reaps it.
Result<pid_t> start_program(const ProgramStart& start);
// Leaves the child a zombie, so that its process group keeps its number.
bool child_has_ended(pid_t pid);
// Searches the caller's PATH, and returns only on failure.
Error replace_process(const std::vector<std::string>& command,
                      const Environment& environment = current_environment());

enum class ProgramOutput : uint8_t { kShown, kCaptured, kDropped };

struct ProgramCall {
  std::string path;
  std::vector<std::string> arguments;  // from argv[0] on; empty: the path alone
  Environment environment;
  ProgramOutput output = ProgramOutput::kDropped;  // its errors are shown unless this drops them
  std::chrono::seconds limit{0};                   // 0: none
  int interrupt = -1;                              // it is killed when this becomes readable
  bool spares_group = false;                       // if it ends by itself
  std::function<void(PollSet&)> also_watch;        // while it runs
};

struct ProgramEnd {
  int wait_status = 0;
  bool was_killed = false;  // at its limit, or by the interrupt
  std::string output;       // up to 4 MB
};

// Waits for its end: for processes that have nothing else to do meanwhile.
// The program reads nothing, and whatever it leaves in its process group is killed, unless spared.
Result<ProgramEnd> run_program(const ProgramCall& call);

}  // namespace bulkhead::inline base
