// A keeper's life, and the way in which its parts have it wait without waiting themselves.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/clock.h"

namespace bulkhead::node::inline keeper {

// Each with what it waits for.
enum class Phase : uint8_t {
  kStarting,   // the Prolog, and the end of a suspension that began during it
  kRunning,    // the script's end or the order to end, and the steps that this has stopped
  kTeardown,   // the job's processes, cgroups and files to be gone
  kEpilog,     // the Epilog, and what it or the Prolog has left running
  kReporting,  // the exit record to be sent
  kLingering,  // processes that could not be killed
  kLeaving,    // the acknowledgement of a record that the spool could not take
};

struct Wait {
  std::function<bool()> is_over;  // asked at once, and after each wake-up; empty: there is no wait
  Instant deadline = kNever;
  std::function<void()> at_deadline;               // if that comes first
  std::optional<std::chrono::milliseconds> pause;  // between looks, if no event announces the end
};

// A phase is a list of stages. Each does what needs no waiting, and returns what to wait for then.
using Stages = std::vector<std::function<Wait()>>;

}  // namespace bulkhead::node::inline keeper
