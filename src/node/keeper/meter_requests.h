// Answers sstat and scontrol listpids. A process can block whoever reads its counters, so a child
// reads them, for one step at a time.
#pragma once

#include <deque>

#include "node/keeper/steps.h"

namespace bulkhead::node::inline keeper {

class MeterRequests {
 public:
  MeterRequests(const JobSetting& setting, Compartment& compartment, Steps& steps, Uplink& uplink)
      : setting_(setting), compartment_(compartment), steps_(steps), uplink_(uplink) {}

  void take(const MeterFor& request);
  void watch(PollSet& set);
  // Does what is due. Call it after any event, and at next_due().
  void advance();
  Instant next_due() const { return give_up_; }

 private:
  const StepRun* running(StepId step) const;
  void start_count();
  // `figures` is empty if the child has given none.
  void finish_count(std::string_view figures);
  Metered read(const StepRun& run, std::string_view figures);

  const JobSetting& setting_;
  Compartment& compartment_;
  Steps& steps_;
  Uplink& uplink_;
  std::deque<MeterFor> waiting_;
  std::vector<MeterFor> counted_;  // those that the child works for, all of one step
  std::optional<ChildProcess> counter_;
  Instant give_up_ = kNever;
};

}  // namespace bulkhead::node::inline keeper
