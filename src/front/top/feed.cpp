#include "front/top/feed.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "api/session/session.h"
#include "api/views/job_report.h"
#include "api/views/report.h"
#include "api/views/why.h"
#include "base/poll_set.h"

namespace bulkhead::front::inline top {
namespace {

// On a large cluster, a viewer is asking for only a tenth of the time. A slow answer may also come
// from a controller that was stalled, so the pause has a bound.
constexpr int kPauseToWork = 9;
constexpr std::chrono::seconds kLongestPause(15);
constexpr std::chrono::seconds kPauseAfterTrouble(1);

void ring(const Pipe& pipe) { (void)!write(pipe.write_end.get(), "", 1); }

void drain(const Pipe& pipe) {
  for (char bytes[64]; read(pipe.read_end.get(), bytes, sizeof bytes) > 0;) {
  }
}

Result<JobDetail> fetch_detail(api::Session& session, const std::string& job, const Look& look) {
  BH_LET(std::vector<std::string> why, api::explain_job(session, job));
  BH_LET(const api::JobReport report, api::read_job_report(session, job));
  return JobDetail{job, std::move(why), api::report_lines(report, look)};
}

template <class T>
Feed::News as_news(Result<T> fetched) {
  if (fetched) return std::move(*fetched);
  return std::move(fetched.error());
}

}  // namespace

Feed::Feed(std::string state, std::chrono::milliseconds interval, Pipe nudges, Pipe arrivals)
    : state_(std::move(state)),
      interval_(interval),
      nudges_(std::move(nudges)),
      arrivals_(std::move(arrivals)) {
  for (const Pipe* pipe : {&nudges_, &arrivals_}) {
    set_nonblocking(pipe->read_end.get());
    set_nonblocking(pipe->write_end.get());
  }
  worker_ = std::thread([this] { work(); });
}

Feed::~Feed() {
  {
    const std::lock_guard lock(mutex_);
    is_over_ = true;
    ring(nudges_);
  }
  worker_.join();
}

void Feed::follow(const std::string& job, const Look& look) {
  const std::lock_guard lock(mutex_);
  if (job == job_ && (job.empty() || look.columns == look_.columns)) return;
  job_ = job;
  look_ = look;
  has_changed_ = true;
  news_.reset();
  ring(nudges_);
}

std::optional<Feed::News> Feed::take() {
  drain(arrivals_);
  const std::lock_guard lock(mutex_);
  return std::exchange(news_, std::nullopt);
}

void Feed::work() {
  api::Session session(state_);
  session.set_patience(std::chrono::seconds(0));
  session.interrupt_on(nudges_.read_end.get());
  for (std::unique_lock lock(mutex_); !is_over_; lock.lock()) {
    drain(nudges_);
    has_changed_ = false;
    const std::string job = job_;
    const Look look = look_;
    lock.unlock();

    const Instant began = SteadyClock::now();
    News news =
        job.empty() ? as_news(fetch_overview(session)) : as_news(fetch_detail(session, job, look));
    const Instant ended = SteadyClock::now();
    const Instant next = std::holds_alternative<Error>(news)
                             ? ended + kPauseAfterTrouble
                             : std::max(began + interval_, ended + (ended - began) * kPauseToWork);
    lock.lock();
    if (!has_changed_) news_ = std::move(news);
    lock.unlock();
    ring(arrivals_);

    PollSet set;
    set.add(nudges_.read_end.get(), POLLIN, [] {});
    set.wait(std::min(next, ended + std::max<std::chrono::milliseconds>(interval_, kLongestPause)));
  }
}

}  // namespace bulkhead::front::inline top
