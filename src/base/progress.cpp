#include "base/progress.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <utility>

#include "base/fd.h"
#include "base/format.h"
#include "base/units.h"

namespace bulkhead::inline base {
namespace {

constexpr std::chrono::milliseconds kProgressDelay(500);
constexpr std::chrono::milliseconds kProgressPause(200);
constexpr size_t kProgressBarColumns = 20;
constexpr std::string_view kEraseLine = "\r\033[K";

ProgressLine* current_line = nullptr;
// Of the first line, so that each stage of a command does not begin with a gap.
Instant progress_began = kNever;
Instant progress_due;
volatile sig_atomic_t progress_is_shown = 0;

bool is_in_foreground() { return tcgetpgrp(STDERR_FILENO) == getpgrp(); }

void erase_and_obey(int number) {
  const int saved = errno;
  clear_progress();
  raise(number);
  errno = saved;
}

// Again before each drawing, as a process that was stopped has used its handler up.
void erase_on_signals() {
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGPIPE, SIGALRM, SIGUSR1,
                           SIGUSR2, SIGXCPU, SIGABRT}) {
    struct sigaction action {};
    if (sigaction(number, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
    action.sa_handler = erase_and_obey;
    action.sa_flags = SA_RESETHAND | SA_RESTART;
    sigaction(number, &action, nullptr);
  }
}

}  // namespace

Progress counted_progress(uint64_t done, uint64_t total, std::string_view what) {
  return {format("{} of {} {}", done, total, what),
          static_cast<double>(done) / static_cast<double>(std::max<uint64_t>(total, 1))};
}

ProgressLine::ProgressLine(std::function<Progress()> describe)
    : describe_(std::move(describe)), outer_(current_line) {
  if (!is_capable_terminal(STDERR_FILENO)) return;
  current_line = this;
  if (progress_began != kNever) return;
  progress_began = SteadyClock::now();
  progress_due = progress_began + kProgressDelay;
}

ProgressLine::ProgressLine(const std::string& text)
    : ProgressLine([text] { return Progress{text}; }) {}

ProgressLine::~ProgressLine() {
  if (current_line != this) return;
  current_line = outer_;
  clear_progress();
}

Instant refresh_progress() {
  if (current_line == nullptr) return kNever;
  if (SteadyClock::now() < progress_due) return progress_due;
  if (is_in_foreground()) {
    progress_due = kNever;  // describing may run a loop that calls this
    const Progress progress = current_line->describe_();
    const auto seconds = (SteadyClock::now() - progress_began) / std::chrono::seconds(1);
    const std::string line = lay_out_progress(progress, seconds, look_of(STDERR_FILENO));
    erase_on_signals();
    // It may have been sent to the background meanwhile.
    if (is_in_foreground()) {
      progress_is_shown = 1;
      (void)write_all(STDERR_FILENO, format("\r{}\033[K", line));
    }
  }
  return progress_due = SteadyClock::now() + kProgressPause;
}

void clear_progress() {
  if (progress_is_shown == 0) return;
  progress_is_shown = 0;
  if (is_in_foreground()) (void)!write(STDERR_FILENO, kEraseLine.data(), kEraseLine.size());
}

std::string lay_out_progress(const Progress& progress, int64_t seconds, const Look& look) {
  std::string text = format("{}  {}", format_short_duration(seconds), progress.text);
  // In plain ASCII each byte takes one column.
  std::ranges::replace_if(
      text, [](char c) { return c < ' ' || c > '~'; }, '?');
  const size_t room = std::max<size_t>(look.columns, 1) - 1;
  if (!progress.share) return text.substr(0, room);
  text = format("{:>3}%  {}", static_cast<int>(std::clamp(*progress.share, 0.0, 1.0) * 100), text);
  if (text.size() + 1 + kProgressBarColumns / 4 > room) return text.substr(0, room);
  const DrawnBar bar = draw_bar(
      *progress.share, std::min(kProgressBarColumns, room - text.size() - 1), look.unicode);
  return format("{}{} {}", bar.full, bar.empty, text);
}

}  // namespace bulkhead::inline base
