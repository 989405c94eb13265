#include "api/views/timeline_chart.h"

#include <algorithm>
#include <array>
#include <functional>
#include <optional>

#include "base/format.h"
#include "base/units.h"

namespace bulkhead::api::inline views {
namespace {

constexpr size_t kScaleColumns = 12;  // with the axis
constexpr size_t kNoteColumns = 18;
constexpr size_t kFewestPlotColumns = 20;
constexpr size_t kMostPlotColumns = 96;
constexpr uint64_t kChartRows = 6;
constexpr uint64_t kEighths = 8;
// Against a limit that is this many times its peak, memory would be a flat line.
constexpr uint64_t kFarLimit = 10;

struct FrameGlyphs {
  std::string_view axis, mark, corner, base, tick, limit;
};

struct ChartGlyphs {
  std::array<std::string_view, kEighths + 1> stacked;  // by eighths, in the chart
  std::array<std::string_view, kEighths + 1> single;   // in a line of one row
  FrameGlyphs frame;
};

constexpr ChartGlyphs kBlockGlyphs{{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"},
                                   {"·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "▇"},
                                   {"│", "┤", "└", "─", "┬", "╌"}};
constexpr ChartGlyphs kAsciiGlyphs{{" ", ".", ".", ".", ":", ":", ":", "#", "#"},
                                   {"_", ".", ":", "-", "=", "+", "*", "#", "#"},
                                   {"|", "+", "+", "-", "+", "-"}};

using Reading = std::optional<uint64_t>;
using Readings = std::vector<Reading>;

double ratio_of(uint64_t part, uint64_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<uint64_t>(whole, 1));
}

// From 0 to `steps`, and 0 only for nothing at all.
uint64_t height_of(uint64_t value, uint64_t top, uint64_t steps) {
  const auto halves = static_cast<uint64_t>(std::min(ratio_of(value, top), 1.0) * 2 * steps);
  return value == 0 ? 0 : std::max<uint64_t>(1, (halves + 1) / 2);
}

// Seconds between the labels of the time axis.
uint64_t label_step(uint64_t least) {
  for (const uint64_t step :
       {1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200}) {
    if (step >= least) return step;
  }
  return (least + 86399) / 86400 * 86400;
}

class TimelineChart {
 public:
  TimelineChart(const UseTimeline& timeline, const Look& look)
      : timeline_(timeline),
        glyphs_(look.unicode ? kBlockGlyphs : kAsciiGlyphs),
        has_notes_(look.columns >= kScaleColumns + kFewestPlotColumns + kNoteColumns),
        width_(std::clamp(look.columns - std::min(look.columns, margins()), kFewestPlotColumns,
                          kMostPlotColumns)),
        interval_ms_(std::max<uint64_t>(timeline.interval_ms, 1)),
        length_ms_(std::clamp(timeline.length_ms, interval_ms_ * (timeline.points.size() - 1) + 1,
                              interval_ms_ * timeline.points.size())) {}

  // One for each column. `figure` is a member of UsePoint, or a function of one.
  Readings sample(auto figure) const {
    Readings readings(width_);
    for (size_t column = 0; column < width_; ++column) {
      const uint64_t first = column * length_ms_ / width_ / interval_ms_;
      const uint64_t last = ((column + 1) * length_ms_ - 1) / width_ / interval_ms_;
      for (uint64_t point = first; point <= last; ++point)
        readings[column] =
            std::max<Reading>(readings[column], std::invoke(figure, timeline_.points[point]));
    }
    return readings;
  }

  void add_memory() {
    const Readings readings = sample(&UsePoint::memory_bytes);
    const Reading peak = std::ranges::max(readings);
    if (!peak) return add_unknown("Memory");
    const uint64_t limit = timeline_.memory_limit_bytes.value_or(0);
    const bool shows_limit = limit != 0 && *peak >= limit / kFarLimit;
    const uint64_t top = shows_limit ? limit : *peak;
    TextLine& ceiling = begin_line(describe_bytes(top), glyphs_.frame.mark);
    if (shows_limit) {
      ceiling.push_back({repeated(glyphs_.frame.limit, width_), Tone::kDanger});
      add_note("memory limit");
    } else {
      ceiling.push_back({repeated(" ", width_)});
      add_note(limit != 0 ? "limit " + describe_bytes(limit) : "no memory limit");
    }
    const uint64_t peak_row =
        (std::max<uint64_t>(height_of(*peak, top, kChartRows * kEighths), 1) - 1) / kEighths;
    for (uint64_t row = kChartRows; row-- > 0;) {
      const bool is_half = row == kChartRows / 2;
      TextLine& line = begin_line(is_half ? describe_bytes(top / 2) : "",
                                  is_half ? glyphs_.frame.mark : glyphs_.frame.axis);
      for (const Reading& bytes : readings) line.push_back(memory_cell(bytes, row, top, limit));
      if (row == peak_row) add_note("peak " + describe_bytes(*peak));
    }
  }

  void add_time_axis() {
    const size_t label_columns = format_short_duration(length_ms_ / 1000).size() + 4;
    const uint64_t step = label_step((length_ms_ * label_columns / width_ + 999) / 1000);
    std::string base;
    std::string labels;
    uint64_t second = 0;
    for (size_t column = 0; column < width_; ++column) {
      const bool is_tick = second * 1000 * width_ / length_ms_ == column;
      base += is_tick ? glyphs_.frame.tick : glyphs_.frame.base;
      if (!is_tick) continue;
      const std::string label = format_short_duration(static_cast<int64_t>(second));
      if (column + label.size() <= width_ + margins() - kScaleColumns)
        labels += repeated(" ", column - labels.size()) + label;
      second += step;
    }
    begin_line("0", glyphs_.frame.corner).push_back({base, Tone::kFaint});
    begin_line("", " ").push_back({labels, Tone::kFaint});
  }

  // Its top is the peak, or `least_top` if that is more.
  void add_line(std::string_view name, const Readings& readings, uint64_t least_top,
                std::string (*text_of)(uint64_t), Tone (*tone_of)(double) = nullptr) {
    const Reading peak = std::ranges::max(readings);
    if (!peak) return add_unknown(name);
    const uint64_t top = std::max(*peak, least_top);
    TextLine& line = begin_line(name, " ");
    for (const Reading& value : readings) {
      if (value.value_or(0) == 0) {
        line.push_back({std::string(value ? glyphs_.single[0] : "?"), Tone::kFaint});
      } else {
        line.push_back({std::string(glyphs_.single[height_of(*value, top, kEighths)]),
                        tone_of != nullptr ? tone_of(ratio_of(*value, top)) : Tone::kAccent});
      }
    }
    add_note(*peak == 0 ? "none" : "peak " + text_of(*peak));
  }

  TextLines take() { return std::move(lines_); }

 private:
  size_t margins() const { return kScaleColumns + (has_notes_ ? kNoteColumns : 0); }

  TextLine& begin_line(std::string_view label, std::string_view axis) {
    return lines_.emplace_back(
        TextLine{{format("{:>{}} ", label, kScaleColumns - 2)}, {std::string(axis), Tone::kFaint}});
  }

  void add_note(const std::string& note) {
    if (has_notes_) lines_.back().push_back({(" " + note).substr(0, kNoteColumns)});
  }

  void add_unknown(std::string_view name) {
    begin_line(name, " ").push_back({"unknown", Tone::kFaint});
  }

  TextSpan memory_cell(Reading bytes, uint64_t row, uint64_t top, uint64_t limit) const {
    if (!bytes) return {row == 0 ? "?" : " ", Tone::kFaint};
    const uint64_t height = height_of(*bytes, top, kChartRows * kEighths);
    const uint64_t eighths = std::min(height - std::min(height, row * kEighths), kEighths);
    return {std::string(glyphs_.stacked[eighths]),
            tone_of_share(limit != 0 ? ratio_of(*bytes, limit) : 0)};
  }

  const UseTimeline& timeline_;
  const ChartGlyphs& glyphs_;
  bool has_notes_;
  size_t width_;
  uint64_t interval_ms_;
  uint64_t length_ms_;
  TextLines lines_;
};

Reading transfer_of(const UsePoint& point) {
  if (!point.read_bytes_per_second || !point.written_bytes_per_second) return std::nullopt;
  return *point.read_bytes_per_second + *point.written_bytes_per_second;
}

std::string permille_text(uint64_t permille) {
  return permille < 10 ? format("0.{}%", permille) : format("{}%", (permille + 5) / 10);
}

}  // namespace

TextLines draw_timeline(const UseTimeline& timeline, uint64_t cpus, uint64_t gpus,
                        const Look& look) {
  if (timeline.points.empty()) return {};
  TimelineChart chart(timeline, look);
  chart.add_memory();
  chart.add_time_axis();
  chart.add_line("Cache", chart.sample(&UsePoint::cache_bytes),
                 timeline.memory_limit_bytes.value_or(0) / kFarLimit, describe_bytes);
  chart.add_line("CPU", chart.sample(&UsePoint::cpu_permille), cpus * 1000, permille_text);
  chart.add_line("Stall", chart.sample(&UsePoint::stall_permille), 1000, permille_text,
                 tone_of_stall);
  chart.add_line("I/O", chart.sample(transfer_of), kMebibyte,
                 [](uint64_t bytes) { return describe_bytes(bytes) + "/s"; });
  if (gpus == 0) return chart.take();
  chart.add_line("GPU", chart.sample(&UsePoint::gpu_permille), gpus * 1000, permille_text);
  chart.add_line("GPU memory", chart.sample(&UsePoint::gpu_memory_bytes), 0, describe_bytes);
  return chart.take();
}

}  // namespace bulkhead::api::inline views
