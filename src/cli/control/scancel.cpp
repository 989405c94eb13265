#include "cli/commands.h"
#include "cli/console.h"
#include "cli/control/cancel_request.h"
#include "cli/listing/queries.h"

namespace bulkhead {
namespace {

constexpr Flag kFlags[] = {
    {'A', "account", "LIST", "only jobs of these accounts", "SCANCEL_ACCOUNT"},
    {'b', "batch", "", "signal the script, not the steps"},
    kClustersFlag,
    {0, "ctld", "", "leave the work to the controller, as always"},
    {'f', "full", "", "signal the script, its children and the steps"},
    {0, "me", "", "only my jobs"},
    {'n', "name jobname", "NAME", "only jobs with this name", "SCANCEL_NAME"},
    {'w', "nodelist", "HOSTS", "only jobs on these nodes"},
    {'p', "partition", "LIST", "only jobs in these partitions", "SCANCEL_PARTITION"},
    {'q', "qos", "LIST", "only jobs with these qualities of service", "SCANCEL_QOS"},
    {'Q', "quiet", "", "never report jobs that have ended"},
    {'s', "signal", "SIGNAL", "send this signal instead of cancelling"},
    {'t', "state", "LIST", "only jobs in these states", "SCANCEL_STATE"},
    {'u', "user", "LIST", "only jobs of these users", "SCANCEL_USER"},
    {'v', "verbose", "", "say what is done, and report jobs that have ended"},
};

constexpr CommandSyntax kSyntax = {
    .operands = "[JOB[_TASKS][.STEP]...]",
    .summary = "Cancels jobs, array tasks or steps, or sends them a signal.",
    .example = "scancel 1234 '1240_[3-9]'",
    .flags = kFlags,
    .unsupported = "cron hurry interactive reservation sibling wckey",
};

void announce(const SignalJobs& request) {
  for (const JobSelector& job : request.filter.jobs) {
    const std::string subject = format("{} {}", job.step ? "step" : "job", to_string(job));
    print_message(request.signal ? format("Signal {} to {}", *request.signal, subject)
                                 : "Terminating " + subject);
  }
}

Result<> run_scancel(const CommandLine& line) {
  BH_LET(const std::optional<SignalJobs> request, read_cancel_request(line));
  if (!request) return {};
  Session session;
  BH_TRY(check_clusters_flag(session, line));
  if (line.has("verbose")) announce(*request);
  const Answer<Changed> changed = session.ask<Changed>(*request);
  if (!changed) return report_refusal("", changed.error());

  Result<> outcome;
  for (const auto& [subject, refusal] : changed->exceptions) {
    const bool is_gone =
        refusal.kind == RefusalKind::kUnknownJob || refusal.kind == RefusalKind::kAlreadyEnded;
    // A job that is gone needs no cancelling, but a signal to it was not delivered.
    const bool is_harmless = is_gone && (!request->signal || line.has("quiet"));
    if (!is_harmless) outcome = already_reported();
    if (is_harmless && !line.has("verbose")) continue;
    print_refusal("Kill job error on job id " + subject, refusal);
  }
  return outcome;
}

}  // namespace

int scancel_main(int argc, char** argv) { return run_with_flags(kSyntax, argc, argv, run_scancel); }

}  // namespace bulkhead
