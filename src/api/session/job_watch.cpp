#include "api/session/job_watch.h"

#include <algorithm>

#include "wire/client_messages.h"
#include "wire/codec.h"

namespace bulkhead::api::inline session {
namespace {

constexpr std::chrono::milliseconds kLongestWatchPause(2000);

}  // namespace

Request news_request(AttemptId attempt) {
  return ListJobs{.filter = {.jobs = {{.id = attempt.job}}}, .with_recently_ended = true};
}

AttemptNews read_news(const JobPage& page, AttemptId attempt) {
  AttemptNews news;
  for (const JobView& view : page.jobs) {
    const Job& job = view.job;
    if (job.id != attempt.job) continue;
    const bool is_same = job.attempt == attempt.number;
    news.is_suspended = is_same && job.state == JobState::kSuspended;
    news.is_cut_short = !is_same || (job.outcome && !is_plain_exit(*job.outcome));
    if (is_same && !is_final(job.state)) break;
    news.end = Refusal{RefusalKind::kAlreadyEnded, kJobIsOver,
                       job.outcome ? job.outcome->explanation : ""};
    break;
  }
  return news;
}

Instant JobWatch::watch(PollSet& set) {
  const Instant now = SteadyClock::now();
  if (call_ && call_->reply()) {
    if (const auto* page = std::get_if<JobPage>(&*call_->reply()))
      news_ = read_news(*page, attempt_);
    call_.reset();
    pause_ = std::min(2 * pause_, kLongestWatchPause);
    next_call_ = now + pause_;
    return now;
  }
  if (now < next_call_) return next_call_;
  if (!call_) {
    call_.emplace(
        AgentCall::Terms{paths_, paths_.client_socket(),
                         encode(FromClient{.body = Opaque{encode(news_request(attempt_))}})});
  }
  return call_->watch(set);
}

}  // namespace bulkhead::api::inline session
