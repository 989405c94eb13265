// What an event needs to know of jobs that are no longer live. The controller reads no store.
#pragma once

#include <array>

#include "control/controller/controller.h"
#include "control/store/history.h"

namespace bulkhead::control::inline server {

struct KnownRecords {
  History& history;
  const Controller& controller;
  // What the store does not have yet: the batch that is being committed, then the open one.
  std::array<const Changes*, 2> batches;
};

// The most jobs that a request has looked up. job_submit.lua is shown those of an update.
size_t count_look_ups(const Request& request, bool is_filtered);
Result<> gather_facts(const KnownRecords& known, Asked& asked);
// For the exit record of an attempt that is no longer live.
Result<> look_up_record(const KnownRecords& known, Reported& report);

}  // namespace bulkhead::control::inline server
