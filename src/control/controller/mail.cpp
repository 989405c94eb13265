#include "control/controller/mail.h"

namespace bulkhead::control::inline controller {
namespace {

bool is_mailed_as_array(const Job& job) {
  return job.array && (job.spec->mail.events & kMailArrayTasks) == 0;
}

bool wants(const Job& job, MailEvent event) { return (job.spec->mail.events & event) != 0; }

}  // namespace

void send_mail(State& state, const Job& job, MailEvent event) {
  if (!wants(job, event)) return;
  state.batch.effects.emplace_back(
      SendMail{state.specs.whole(job), event, is_mailed_as_array(job)});
}

void mail_start(State& state, const Job& started) {
  if (is_mailed_as_array(started) && array_task(started) != started.array->min) return;
  send_mail(state, started, kMailBegin);
}

void mail_end(State& state, const Job& ended) {
  bool failed = ended.state != JobState::kCompleted;
  if (is_mailed_as_array(ended)) {
    if (failed && wants(ended, kMailFail)) state.failed_arrays.insert(ended.array->id);
    if (state.arrays.contains(ended.array->id)) return;
    failed = state.failed_arrays.erase(ended.array->id) > 0;
  }
  if (ended.state == JobState::kTimeout) send_mail(state, ended, kMailTimeLimit);
  send_mail(state, ended, failed && wants(ended, kMailFail) ? kMailFail : kMailEnd);
}

}  // namespace bulkhead::control::inline controller
