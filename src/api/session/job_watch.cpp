#include "api/session/job_watch.h"

#include <algorithm>

#include "wire/client_messages.h"
#include "wire/codec.h"

namespace bulkhead::api::inline session {

Request news_request(AttemptId attempt) {
  return ListJobs{.filter = {.jobs = {{.id = attempt.job}}}, .with_recently_ended = true};
}

AttemptNews read_news(const JobPage& page, AttemptId attempt) {
  const auto view =
      std::ranges::find(page.jobs, attempt.job, [](const JobView& it) { return it.job.id; });
  if (view == page.jobs.end()) return {};
  const Job& job = view->job;
  const bool is_same = job.attempt == attempt.number;
  AttemptNews news{.is_cut_short = !is_same || (job.outcome && !is_plain_exit(*job.outcome)),
                   .is_suspended = is_same && job.state == JobState::kSuspended};
  if (is_same && !is_final(job.state)) return news;
  news.end =
      Refusal{RefusalKind::kAlreadyEnded, kJobIsOver, job.outcome ? job.outcome->explanation : ""};
  return news;
}

Instant JobWatch::watch(PollSet& set) {
  constexpr std::chrono::milliseconds kLongestPause(2000);
  const Instant now = SteadyClock::now();
  if (call_ && call_->reply()) {
    if (const auto* page = std::get_if<JobPage>(&*call_->reply()))
      news_ = read_news(*page, attempt_);
    call_.reset();
    pause_ = std::min(2 * pause_, kLongestPause);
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
