#include "front/cli/submit/wait_progress.h"

#include <algorithm>

#include "base/result.h"
#include "base/units.h"

namespace bulkhead::front::inline cli {
namespace {

constexpr std::chrono::seconds kShortestLookPause(1);
constexpr std::chrono::seconds kLongestLookPause(30);
// The failures of a large array take a while to count.
constexpr int kPauseToLook = 20;

std::string standing_of(const JobView& view, UnixTime now) {
  const Job& job = view.job;
  const std::string text = format("Job {} {}", job.id, state_name(job.state));
  if (!job.run) return view.wait_reason.empty() ? text : format("{} ({})", text, view.wait_reason);
  return format("{} for {} on {}", text, format_short_duration(elapsed_seconds(job, now)),
                job.run->allocation.node_list);
}

}  // namespace

WaitProgress::WaitProgress(const std::string& state_directory, JobId job)
    : session_(state_directory), job_(job) {
  session_.set_patience(std::chrono::seconds(0));
}

Progress WaitProgress::describe() {
  const Instant began = SteadyClock::now();
  if (began < next_look_) return latest_;
  latest_ = look().value_or(Progress{format("Job {}: the controller does not answer", job_)});
  const Instant now = SteadyClock::now();
  next_look_ = now + std::clamp<Instant::duration>((now - began) * kPauseToLook, kShortestLookPause,
                                                   kLongestLookPause);
  return latest_;
}

api::Answer<Progress> WaitProgress::look() {
  std::string standing = format("Job {} has ended", job_);
  uint64_t running = 0;
  uint64_t waiting = 0;
  BH_TRY(session_.for_each_page(ListJobs{.filter = {.jobs = {{.id = job_}}}}, [&](JobPage& page) {
    for (const JobView& view : page.jobs) {
      (view.job.run ? running : waiting) += tasks_in(view.job);
      if (view.job.array) {
        tasks_ = view.job.array->count;
      } else {
        standing = standing_of(view, page.now);
      }
    }
  }));
  if (tasks_ == 0) return Progress{standing};
  const uint64_t ended = tasks_ - std::min(tasks_, running + waiting);
  if (ended != ended_) BH_TRY(count_failures(ended));
  return Progress{
      format("Array {}: {} done, {} failed, {} running, {} waiting", job_,
             ended - std::min(ended, failed_), std::min(ended, failed_), running, waiting),
      static_cast<double>(ended) / static_cast<double>(tasks_)};
}

api::Answer<void> WaitProgress::count_failures(uint64_t ended) {
  ListHistory listing{.filter = {.jobs = {{.id = job_}}}};
  for (const JobState state : all_job_states()) {
    if (is_final(state) && state != JobState::kCompleted && state != JobState::kRequeued)
      listing.filter.states.push_back(state);
  }
  uint64_t failed = 0;
  BH_TRY(session_.for_each_page(listing, [&](JobPage& page) {
    for (const JobView& view : page.jobs) failed += tasks_in(view.job);
  }));
  ended_ = ended;
  failed_ = failed;
  return {};
}

}  // namespace bulkhead::front::inline cli
