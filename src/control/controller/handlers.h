// One function for each request and report.
#pragma once

#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

// A request handler replies, or arranges for a reply. A refusal that it returns is the reply.
Decision<> handle(State& state, Asked& asked, Submit& request);
Decision<> handle(State& state, Asked& asked, SubmitHetJob& request);
Decision<> handle(State& state, Asked& asked, CreateHetStep& request);
Decision<> handle(State& state, Asked& asked, ListJobs& request);
Decision<> handle(State& state, Asked& asked, ListHistory& request);
Decision<> handle(State& state, Asked& asked, ListTrail& request);
Decision<> handle(State& state, Asked& asked, AmendJobs& request);
Decision<> handle(State& state, Asked& asked, ReadScript& request);
Decision<> handle(State& state, Asked& asked, ShowCluster& request);
Decision<> handle(State& state, Asked& asked, ShowDiagnostics& request);
Decision<> handle(State& state, Asked& asked, ExplainJob& request);
Decision<> handle(State& state, Asked& asked, ChangePartition& request);
Decision<> handle(State& state, Asked& asked, ChangeReservation& request);
Decision<> handle(State& state, Asked& asked, AccountsRequest& request);
Decision<> handle(State& state, Asked& asked, SignalJobs& request);
Decision<> handle(State& state, Asked& asked, ReleaseJob& request);
Decision<> handle(State& state, Asked& asked, ChangeJobs& request);
Decision<> handle(State& state, Asked& asked, ChangeNodes& request);
Decision<> handle(State& state, Asked& asked, AwaitJob& request);
Decision<> handle(State& state, Asked& asked, CreateStep& request);
Decision<> handle(State& state, Asked& asked, LoseNode& request);
Decision<> handle(State& state, Asked& asked, NotifyJob& request);

void handle(State& state, NodeIndex node, const StepEnded& report);
void handle(State& state, NodeIndex node, const AttemptEnded& report);
void handle(State& state, const SubmitterGone& report);
// A node that was given up on has returned with the exit record of an attempt that has ended since.
// The history is put right, and a new attempt that proves needless is withdrawn if it still waits.
void correct_record(State& state, NodeIndex node, JobView stored, const AttemptEnded& report);

}  // namespace bulkhead::control::inline controller
