#include "control/server/request_traits.h"

namespace bulkhead::control::inline server {
namespace {

using enum Turns::Kind;

RequestTraits row(const Submit& it) {
  return {"SUBMIT_BATCH_JOB", kSubmission, it.test_only, it.spec.kind != JobKind::kBatch};
}
RequestTraits row(const SubmitHetJob& it) {
  RequestTraits traits = row(it.components.empty() ? Submit() : it.components.front());
  traits.name = "SUBMIT_BATCH_HET_JOB";
  return traits;
}
RequestTraits row(const ChangeJobs& it) {
  return {"UPDATE_JOB", it.action == JobAction::kUpdate ? kSubmission : kOther};
}
RequestTraits row(const ListJobs& it) { return {"JOB_INFO", kListing, it.with_estimates}; }
RequestTraits row(const ListHistory&) { return {"JOB_HISTORY", kListing}; }
RequestTraits row(const ListTrail&) { return {"AUDIT_TRAIL", kListing}; }
RequestTraits row(const AmendJobs&) { return {"MODIFY_JOB_RECORD", kListing}; }
RequestTraits row(const ShowCluster&) { return {"NODE_INFO", kListing}; }
RequestTraits row(const ReadScript&) { return {"BATCH_SCRIPT", kListing}; }
RequestTraits row(const ExplainJob&) { return {"EXPLAIN_JOB", kListing, true}; }
RequestTraits row(const ShowDiagnostics&) { return {"STATS_INFO", kListing}; }
RequestTraits row(const AccountsRequest&) { return {"ACCOUNTS", kListing}; }
RequestTraits row(const AwaitJob&) { return {"JOB_READY", kOther, true}; }
RequestTraits row(const CreateStep&) { return {"JOB_STEP_CREATE", kOther, true, true}; }
RequestTraits row(const CreateHetStep&) { return {"HET_JOB_STEP_CREATE", kOther, true, true}; }
RequestTraits row(const SignalJobs&) { return {"KILL_JOB"}; }
RequestTraits row(const ReleaseJob&) { return {"COMPLETE_JOB_ALLOCATION"}; }
RequestTraits row(const LoseNode&) { return {"LOSE_NODE"}; }
RequestTraits row(const NotifyJob&) { return {"JOB_NOTIFY"}; }
RequestTraits row(const ChangeNodes&) { return {"UPDATE_NODE"}; }
RequestTraits row(const ChangePartition&) { return {"UPDATE_PARTITION"}; }
RequestTraits row(const ChangeReservation&) { return {"UPDATE_RESERVATION"}; }
RequestTraits row(const UpkeepRequest&) { return {"RECONFIGURE"}; }
RequestTraits row(const IssueToken&) { return {"OBSERVATION", kListing}; }
RequestTraits row(const ReadTimeline&) { return {"OBSERVATION", kListing}; }
RequestTraits row(const ShowLedger&) { return {"OBSERVATION", kListing}; }
RequestTraits row(const ShowCaller&) { return {"OBSERVATION"}; }
RequestTraits row(const AwaitEvents&) { return {"OBSERVATION", kOther, true}; }
RequestTraits row(const Observation& it) {
  return std::visit([](const auto& body) { return row(body); }, it.body);
}

}  // namespace

RequestTraits traits_of(const Request& request) {
  return std::visit([](const auto& body) { return row(body); }, request);
}

}  // namespace bulkhead::control::inline server
