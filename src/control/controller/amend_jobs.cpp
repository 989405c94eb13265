// sacctmgr modify job.
#include <map>
#include <memory>
#include <utility>

#include "base/format.h"
#include "base/result.h"
#include "control/controller/handlers.h"
#include "control/controller/request_checks.h"
#include "control/controller/rights.h"
#include "control/controller/update_job.h"

namespace bulkhead::control::inline controller {
namespace {

// All are changed in one batch, while other requests wait.
constexpr size_t kMostAmendedAtOnce = 1000;
constexpr size_t kLongestAmendedText = size_t{64} << 10;

bool is_too_long(const std::optional<std::string>& text) {
  return text && text->size() > kLongestAmendedText;
}

Decision<> amend_live_job(State& state, const Asked& asked, const JobRights& rights,
                          const AmendJobs& request, Job& job) {
  if (!rights.may_manage(*job.spec)) return denied();
  const Amendment& given = request.amendment;
  if (given.derived_status || given.system_comment || given.extra)
    return refuse("DerivedExitCode, Extra and SystemComment can be set once the job has ended");
  JobEdits edits;
  edits.comment = request.comment;
  edits.admin_comment = request.admin_comment;
  edits.wckey = request.wckey;
  std::optional<DependencyEdit> none;
  return update_job(state, asked, rights, edits, none, job);
}

Decision<> amend_ended_job(State& state, const JobRights& rights, const AmendJobs& request,
                           Job job) {
  if (!rights.may_manage(*job.spec)) return denied();
  if (!job.outcome || job.outcome->cause == Cause::kDamagedRecord)
    return refuse("The job's record is damaged");
  JobSpec spec = *job.spec;
  spec.comment = request.comment.value_or(spec.comment);
  spec.admin_comment = request.admin_comment.value_or(spec.admin_comment);
  spec.wckey = request.wckey.value_or(spec.wckey);
  BH_TRY(check_lengths(spec));
  job.spec = std::make_shared<const JobSpec>(std::move(spec));
  Boxed<Amendment>& kept = job.outcome->amendment;
  if (!kept) kept.emplace();
  const Amendment& given = request.amendment;
  if (given.derived_status) kept->derived_status = given.derived_status;
  if (given.system_comment) kept->system_comment = given.system_comment;
  if (given.extra) kept->extra = given.extra;
  Changes& changes = state.batch.changes;
  changes.amended.push_back(changes.jobs.size());
  changes.jobs.push_back(std::move(job));
  return {};
}

}  // namespace

// A selector names one record: a job, or an array's task by the task's own id.
Decision<> handle(State& state, Asked& asked, AmendJobs& request) {
  const JobRights rights(state, asked);
  const Amendment& given = request.amendment;
  if (request.jobs.size() > kMostAmendedAtOnce)
    return refuse(format("At most {} jobs can be modified at once", kMostAmendedAtOnce));
  if ((request.admin_comment || given.system_comment || request.wckey) && !rights.is_operator())
    return denied("only an operator may set AdminComment, SystemComment or NewWCKey");
  if (is_too_long(given.system_comment) || is_too_long(given.extra))
    return refuse(format("Extra and SystemComment take at most {} bytes", kLongestAmendedText));
  std::map<JobId, Job> ended;
  for (Job& job : asked.facts.ended_records) ended[job.id] = std::move(job);
  Changed changed;
  for (const JobSelector& named : request.jobs) {
    Decision<> done = refuse(kInvalidJobId, "", RefusalKind::kUnknownJob);
    if (Job* live = state.find_job(named.id)) {
      done = amend_live_job(state, asked, rights, request, *live);
    } else if (const Job* record = find_in(ended, named.id)) {
      done = amend_ended_job(state, rights, request, *record);
    }
    if (!done) changed.exceptions.push_back({to_string(named), done.error()});
  }
  return state.answer(asked, std::move(changed));
}

}  // namespace bulkhead::control::inline controller
