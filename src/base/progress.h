// A line on standard error that says how far a long command has come. It appears after half a
// second, and only while the process is in the foreground of a terminal there.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/clock.h"
#include "base/terminal.h"

namespace bulkhead::inline base {

struct Progress {
  std::string text;
  std::optional<double> share;  // of the whole, if that is known
};

// "12 of 40 jobs", with the share.
Progress counted_progress(uint64_t done, uint64_t total, std::string_view what);

// While it lives, it is the line. `describe` is called only when the line is about to be drawn.
// For a command's one thread.
class ProgressLine {
 public:
  explicit ProgressLine(std::function<Progress()> describe);
  explicit ProgressLine(const std::string& text);
  ProgressLine(const ProgressLine&) = delete;
  ~ProgressLine();

 private:
  friend Instant refresh_progress();

  std::function<Progress()> describe_;
  ProgressLine* outer_;
};

// For loops to call often: it costs a look at the clock, or nothing if there is no line. Returns
// when it should be called next.
Instant refresh_progress();
// Before other output. The line comes back at a later refresh.
void clear_progress();

// It leaves the last column free, where some terminals would wrap.
std::string lay_out_progress(const Progress& progress, int64_t seconds, const Look& look);

}  // namespace bulkhead::inline base
