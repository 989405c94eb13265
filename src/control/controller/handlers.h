// One function for each request and report. Each lives in the file named beside it.
#pragma once

#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

// A request handler replies, or arranges for a reply. A refusal that it returns is the reply.

Decision<> handle(State& state, Asked& asked, Submit& request);             // submit.cpp
Decision<> handle(State& state, Asked& asked, ListJobs& request);           // listing.cpp
Decision<> handle(State& state, Asked& asked, ListHistory& request);        // listing.cpp
Decision<> handle(State& state, Asked& asked, ReadScript& request);         // listing.cpp
Decision<> handle(State& state, Asked& asked, ShowCluster& request);        // cluster_view.cpp
Decision<> handle(State& state, Asked& asked, ShowDiagnostics& request);    // cluster_view.cpp
Decision<> handle(State& state, Asked& asked, ExplainJob& request);         // explain.cpp
Decision<> handle(State& state, Asked& asked, ChangePartition& request);    // partitions.cpp
Decision<> handle(State& state, Asked& asked, ChangeReservation& request);  // reservations.cpp
Decision<> handle(State& state, Asked& asked, AccountsRequest& request);    // account_requests.cpp
Decision<> handle(State& state, Asked& asked, SignalJobs& request);         // cancel.cpp
Decision<> handle(State& state, Asked& asked, ReleaseJob& request);         // cancel.cpp
Decision<> handle(State& state, Asked& asked, ChangeJobs& request);         // change_jobs.cpp
Decision<> handle(State& state, Asked& asked, ChangeNodes& request);        // nodes.cpp
Decision<> handle(State& state, Asked& asked, AwaitJob& request);           // waiters.cpp
Decision<> handle(State& state, Asked& asked, CreateStep& request);         // steps.cpp
Decision<> handle(State& state, Asked& asked, LoseNode& request);           // steps.cpp

void handle(State& state, NodeIndex node, ConnectionId from, const Register& report);  // nodes.cpp
void handle(State& state, NodeIndex node, const NodeHealth& report);                   // nodes.cpp

void handle(State& state, NodeIndex node, const StepEnded& report);     // steps.cpp
void handle(State& state, NodeIndex node, const AttemptEnded& report);  // lifecycle.cpp
void handle(State& state, const SubmitterGone& report);                 // cancel.cpp

}  // namespace bulkhead::control::inline controller
