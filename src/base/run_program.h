// Runs a program to its end and waits for it: for processes that have nothing else to do meanwhile.
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "base/environment.h"
#include "base/result.h"

namespace bulkhead {

class PollSet;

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

// The program reads nothing, and whatever it leaves in its process group is killed, unless spared.
Result<ProgramEnd> run_program(const ProgramCall& call);

}  // namespace bulkhead
