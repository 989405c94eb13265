// What all models of one fault simulation share: the seed's dice, the true time and the log.
#pragma once

#include <string>

#include "base/format.h"
#include "control/controller/events.h"
#include "tools/sim/dice.h"
#include "tools/sim/faults/faults.h"

namespace bulkhead::tools::inline sim {

struct FaultRun {
  const FaultOptions& options;
  FaultCounts& counts;
  Dice dice;
  UnixTime now = 0;

  bool breaks(Sabotage rule) const { return options.sabotage == rule; }
  template <class... Args>
  void log(fmt::format_string<Args...> pattern, Args&&... arguments) const {
    if (options.log) options.log(format_erased(pattern, fmt::make_format_args(arguments...)));
  }
};

// For the log.
std::string describe(const control::Event& event);
std::string describe(const control::Effect& effect);
std::string describe(const Job& job);

}  // namespace bulkhead::tools::inline sim
