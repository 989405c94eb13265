// scontrol notify.
#include "base/result.h"
#include "control/controller/handlers.h"
#include "control/controller/rights.h"
#include "control/controller/waiters.h"

namespace bulkhead::control::inline controller {
namespace {

constexpr size_t kLongestNotice = 4096;
constexpr size_t kMostUntakenNotices = 16;

Decision<> leave_for_salloc(State& state, const Job& job, const std::string& text) {
  if (!job.submitter) return refuse("The job has no salloc to show the message");
  std::erase_if(state.notices,
                [&](const auto& entry) { return state.find_job(entry.first) == nullptr; });
  std::vector<std::string>& untaken = state.notices[job.id];
  if (untaken.size() >= kMostUntakenNotices)
    return refuse("The job's salloc has not taken the earlier messages");
  untaken.push_back(text);
  answer_waiters(state, job.id);
  return {};
}

Decision<> deliver(State& state, const Job& job, const std::string& text) {
  if (job.spec->kind == JobKind::kAllocation) return leave_for_salloc(state, job, text);
  const std::string& node = batch_share_of(job).node;
  if (state.connection_of(node) == 0) return refuse("Node " + node + " is not responding");
  if (!keepers_have(job, kTakesNotices))
    return refuse("The job started under a release that cannot pass the message on");
  state.order(node, {attempt_of(job), NotifyAttempt{text}});
  return {};
}

}  // namespace

Decision<> handle(State& state, Asked& asked, NotifyJob& request) {
  if (request.text.size() > kLongestNotice)
    return refuse(format("A message has at most {} bytes", kLongestNotice));
  const Job* job = nullptr;
  if (!request.job.tasks) {
    job = state.find_job(request.job.id);
  } else if (const std::vector<JobId> records = state.select(request.job); records.size() == 1) {
    job = state.find_job(records.front());
  }
  if (job == nullptr) return tl::unexpected(state.absence_of(request.job.id));
  if (!JobRights(state, asked).may_manage(*job->spec)) return denied();
  if (!job->run || job->run->awaits_launch)
    return refuse("Requested operation is presently disabled");
  BH_TRY(deliver(state, *job, request.text));
  return state.answer(asked, Changed{});
}

}  // namespace bulkhead::control::inline controller
