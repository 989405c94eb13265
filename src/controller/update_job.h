#pragma once

#include "controller/rights.h"

namespace bulkhead {

// scontrol update: all of the edits, or none.
Decision<> update_job(State& state, const Asked& asked, const JobRights& rights,
                      const JobEdits& edits, Job& job);
// Ahead of its owner's other waiting jobs in the same partition, account and QOS, and of no others.
Decision<> put_on_top(State& state, Job& job);

}  // namespace bulkhead
