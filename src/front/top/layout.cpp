#include "front/top/layout.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "base/clock.h"
#include "base/units.h"
#include "front/top/fitted_text.h"
#include "front/top/panes.h"

namespace bulkhead::front::inline top {
namespace {

constexpr Pane kAllPanes[] = {Pane::kRunning, Pane::kWaiting, Pane::kNodes};
constexpr size_t kPaneHeadRows = 2;
constexpr size_t kFewestRowsWithSummary = 12;
constexpr size_t kFocusRowsAtATime = 3;

void append_lines(api::TextLines& lines, api::TextLines more) {
  for (api::TextLine& line : more) lines.push_back(std::move(line));
}

api::TextLines clip_lines(api::TextLines lines, const Look& look) {
  for (api::TextLine& line : lines) line = clip_line(line, look.columns);
  return lines;
}

// "3 idle, 1 drained", the most first.
std::string tally_text(const std::map<std::string, uint64_t>& counts) {
  std::vector<std::pair<std::string, uint64_t>> items(counts.begin(), counts.end());
  std::ranges::stable_sort(items, std::greater(), [](const auto& item) { return item.second; });
  std::string text;
  for (const auto& [name, count] : items)
    text += format("{}{} {}", text.empty() ? "" : ", ", count, name);
  return text;
}

api::TextLine title_line(const Board& board) {
  const Overview& overview = board.overview();
  api::TextLine line{{"bulkhead top", api::Tone::kStrong}};
  if (overview.now != 0)
    line.push_back(
        {format("  {}  {}", overview.cluster, format_timestamp(overview.now).substr(11))});
  if (board.own_only) line.push_back({"  own jobs only", api::Tone::kAccent});
  if (!board.trouble.empty()) {
    line.push_back({"  No answer, trying again: " + board.trouble, api::Tone::kDanger});
  } else if (overview.now == 0) {
    line.push_back({"  Asking the controller", api::Tone::kFaint});
  }
  return line;
}

api::TextLines summary_lines(const Board& board, const Look& look) {
  api::TextLines lines;
  const auto add_bar = [&](std::string_view name, Allotment NodeStanding::*part, auto text_of) {
    Allotment sum;
    for (const NodeStanding& node : board.overview().nodes)
      sum = {sum.used + (node.*part).used, sum.total + (node.*part).total};
    if (sum.total == 0) return;
    api::TextLine line = draw_share_bar(sum.share(), std::clamp<size_t>(look.columns / 3, 5, 30),
                                        api::Tone::kAccent, look);
    line.insert(line.begin(), {format(" {:<8}", name)});
    line.push_back({format(" {:>4}  {} of {} allocated", percent_text(sum.share()),
                           text_of(sum.used), text_of(sum.total))});
    lines.push_back(std::move(line));
  };
  const auto count_text = [](uint64_t count) { return std::to_string(count); };
  add_bar("CPUs", &NodeStanding::cpus, count_text);
  add_bar("Memory", &NodeStanding::memory_bytes, describe_bytes);
  add_bar("GPUs", &NodeStanding::gpus, count_text);

  std::map<std::string, uint64_t> states;
  for (const NodeStanding& node : board.overview().nodes) ++states[node.state];
  if (!states.empty()) lines.push_back({{" Nodes   " + tally_text(states)}});
  std::map<std::string, uint64_t> reasons;
  uint64_t waiting = 0;
  for (const WaitingLine* group : board.waiting()) {
    reasons[group->reason] += group->count;
    waiting += group->count;
  }
  lines.push_back({{format(" Queue   {} running, {} waiting{}{}", board.running().size(), waiting,
                           waiting != 0 ? ": " : "", tally_text(reasons))}});
  return lines;
}

// A rule with the pane's name, and the table below it.
api::TextLines pane_lines(const Board& board, Pane pane, size_t first, size_t count, bool has_focus,
                          const Look& look) {
  const char* name = pane == Pane::kRunning   ? "Running"
                     : pane == Pane::kWaiting ? "Waiting"
                                              : "Nodes";
  const std::string_view rule = look.unicode ? "─" : "-";
  const size_t total = board.rows_in(pane);
  std::string remark = total == 0 ? "none " : "";
  if (count < total) remark = format("{}-{} of {} ", first + 1, first + count, total);
  if (pane == Pane::kRunning && total > 1) remark += format("({}) ", board.order.phrase);
  api::TextLine head{{std::string(rule), api::Tone::kFaint},
                     {format(" {} ", name), has_focus ? api::Tone::kAccent : api::Tone::kStrong},
                     {remark, api::Tone::kFaint}};
  head.push_back(
      {repeated(rule, look.columns - std::min(look.columns, columns_of(head))), api::Tone::kFaint});
  api::TextLines lines{std::move(head)};
  if (count > 0) append_lines(lines, draw_pane(board, pane, first, count, look));
  return lines;
}

// Each pane gets a row in turn, and the one with the focus several.
std::array<size_t, kPanes> share_rows(const Board& board, size_t room) {
  std::array<size_t, kPanes> heights{};
  for (const Pane pane : kAllPanes) room -= board.rows_in(pane) > 0 ? kPaneHeadRows : 1;
  for (size_t turn = 0, before = 0; std::exchange(before, room) != room; ++turn) {
    for (const Pane pane : kAllPanes) {
      size_t& height = heights[static_cast<size_t>(pane)];
      const size_t more = std::min({pane == board.focus && turn > 0 ? kFocusRowsAtATime : 1,
                                    board.rows_in(pane) - height, room});
      height += more;
      room -= more;
    }
  }
  return heights;
}

api::TextLines scrolled_pane(Board& board, Pane pane, size_t height, const Look& look) {
  const size_t total = board.rows_in(pane);
  const bool has_focus = pane == board.focus;
  height = std::min(height, total);
  if (height == 0) return pane_lines(board, pane, 0, 0, has_focus, look);
  PanePlace& place = board.place_in(pane);
  place.height = height;
  place.cursor = std::min(place.cursor, total - 1);
  place.first = std::clamp(place.first, place.cursor - std::min(place.cursor, height - 1),
                           std::min(place.cursor, total - height));
  api::TextLines lines = pane_lines(board, pane, place.first, height, has_focus, look);
  if (!has_focus) return lines;
  api::TextLine& chosen = lines[kPaneHeadRows + place.cursor - place.first];
  chosen.push_back({std::string(look.columns, ' ')});
  for (api::TextSpan& span : chosen) span.tone = api::Tone::kChosen;
  return lines;
}

api::TextLines panes_body(Board& board, size_t room, const Look& look) {
  api::TextLines lines =
      room >= kFewestRowsWithSummary ? summary_lines(board, look) : api::TextLines();
  room -= lines.size();
  if (room < kPanes * (kPaneHeadRows + 1)) {
    append_lines(lines,
                 scrolled_pane(board, board.focus, room - std::min(room, kPaneHeadRows), look));
    return lines;
  }
  const std::array<size_t, kPanes> heights = share_rows(board, room);
  for (const Pane pane : kAllPanes)
    append_lines(lines, scrolled_pane(board, pane, heights[static_cast<size_t>(pane)], look));
  return lines;
}

api::TextLines detail_body(const JobDetail& detail, PanePlace& place, size_t room,
                           const Look& look) {
  api::TextLines lines;
  for (const std::string& sentence : detail.why) {
    for (std::string& piece : wrap_text(sentence, look.columns))
      lines.push_back({{std::move(piece)}});
  }
  if (lines.empty()) lines.push_back({{"Asking about job " + detail.job, api::Tone::kFaint}});
  lines.emplace_back();
  append_lines(lines, detail.report);
  place.height = room;
  place.cursor = std::min(place.cursor, lines.size() - std::min(lines.size(), room));
  lines.erase(lines.begin(), lines.begin() + static_cast<ptrdiff_t>(place.cursor));
  return lines;
}

api::TextLine keys_line(const Board& board) {
  using Hints = std::vector<std::pair<const char*, const char*>>;
  const Hints hints = board.detail
                          ? Hints{{"q", " back  "}, {"Up Down", " scroll"}}
                          : Hints{{"q", " quit  "},      {"Enter", " job  "}, {"Tab", " pane  "},
                                  {"u", " own  sort: "}, {"n", "earest "},    {"m", "emory "},
                                  {"t", "ime "},         {"s", "tall "},      {"c", "pu"}};
  api::TextLine line;
  for (const auto& [key, meaning] : hints) {
    line.push_back({key, api::Tone::kAccent});
    line.push_back({meaning, api::Tone::kFaint});
  }
  return line;
}

}  // namespace

api::TextLines lay_out_screen(Board& board, size_t rows, const Look& look) {
  api::TextLines lines{title_line(board)};
  const size_t room = rows - std::min<size_t>(rows, 2);
  if (board.detail) {
    append_lines(lines, detail_body(*board.detail, board.detail_place, room, look));
  } else if (board.overview().now != 0) {
    append_lines(lines, panes_body(board, room, look));
  }
  lines.resize(rows);
  if (rows > 1) lines.back() = keys_line(board);
  return clip_lines(std::move(lines), look);
}

api::TextLines lay_out_snapshot(const Board& board, size_t rows_in_pane, const Look& look) {
  api::TextLines lines{title_line(board)};
  append_lines(lines, summary_lines(board, look));
  for (const Pane pane : kAllPanes) {
    const size_t count = std::min(rows_in_pane, board.rows_in(pane));
    lines.emplace_back();
    append_lines(lines, pane_lines(board, pane, 0, count, false, look));
  }
  return clip_lines(std::move(lines), look);
}

}  // namespace bulkhead::front::inline top
