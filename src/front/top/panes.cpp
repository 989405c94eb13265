#include "front/top/panes.h"

#include <algorithm>
#include <span>
#include <utility>

#include "base/units.h"
#include "front/top/fitted_text.h"

namespace bulkhead::front::inline top {
namespace {

constexpr size_t kPaneBarColumns = 8;
constexpr size_t kGap = 2;

struct PaneColumn {
  std::string_view title;
  int need;                // the lowest goes first
  bool is_figure = false;  // to the right, and never cut
  size_t least = 0;        // what a text may be cut to; 0: it is not cut
  size_t most = 40;
};

using PaneRow = std::vector<api::TextLine>;  // a cell for each column

constexpr PaneColumn kRunningColumns[] = {{"JOB", 9},
                                          {"USER", 6, false, 8, 16},
                                          {"NAME", 7, false, 10},
                                          {"NODES", 3, false, 6, 24},
                                          {"MEMORY", 4, true},
                                          {"", 2},
                                          {"MEM%", 8, true},
                                          {"TIME", 4, true},
                                          {"", 1},
                                          {"TIME%", 8, true},
                                          {"STALL", 8, true},
                                          {"CPU%", 5, true}};
constexpr PaneColumn kWaitingColumns[] = {{"JOBS", 9, true},         {"REASON", 8, false, 20},
                                          {"USER", 7, false, 8, 16}, {"PARTITION", 4, false, 9},
                                          {"WAITED", 5, true},       {"NEXT", 6},
                                          {"NAME", 3, false, 10}};
constexpr PaneColumn kNodeColumns[] = {{"NODE", 9, false, 12},
                                       {"STATE", 8},
                                       {"CPUS", 7, true},
                                       {"", 2},
                                       {"MEMORY", 3, true},
                                       {"", 1},
                                       {"MEM%", 6, true},
                                       {"GPUS", 4, true},
                                       {"LOAD", 4, true},
                                       {"LOST", 4, true},
                                       {"REASON", 5, false, 12, 100}};

api::TextLine cell_of(std::string text, api::Tone tone = api::Tone::kPlain) {
  const api::Tone shown = text == "-" ? api::Tone::kFaint : tone;
  return {{std::move(text), shown}};
}

std::string bytes_text(std::optional<uint64_t> bytes) {
  return !bytes ? "-" : *bytes == 0 ? "0" : describe_bytes(*bytes);
}

PaneRow running_row(const RunningLine& job, const Look& look) {
  const api::Tone memory = api::tone_of_share(job.memory_share.value_or(0));
  const api::Tone time = api::tone_of_share(job.time_share.value_or(0));
  const auto loud = [](api::Tone tone) {
    return tone == api::Tone::kGood ? api::Tone::kPlain : tone;
  };
  const bool runs = job.state == JobState::kRunning;
  return {cell_of(runs ? job.job : format("{} {}", job.job, state_code(job.state))),
          cell_of(job.user),
          cell_of(job.name),
          cell_of(job.nodes),
          cell_of(bytes_text(job.memory_bytes)),
          draw_share_bar(job.memory_share, kPaneBarColumns, memory, look),
          cell_of(percent_text(job.memory_share), loud(memory)),
          cell_of(format_short_duration(job.seconds)),
          draw_share_bar(job.time_share, kPaneBarColumns, time, look),
          cell_of(percent_text(job.time_share), loud(time)),
          cell_of(percent_text(job.stall_share), api::tone_of_stall(job.stall_share.value_or(0))),
          cell_of(percent_text(job.cpu_share))};
}

PaneRow waiting_row(const WaitingLine& group, UnixTime now) {
  return {cell_of(std::to_string(group.count)),
          cell_of(group.reason),
          cell_of(group.user),
          cell_of(group.partition),
          cell_of(format_short_duration(std::max<int64_t>(0, now - group.earliest_submit))),
          cell_of(group.job),
          cell_of(group.name)};
}

PaneRow node_row(const NodeStanding& node, const Look& look) {
  const auto held = [](Allotment of) {
    return of.total == 0 ? "" : format("{}/{}", of.used, of.total);
  };
  return {cell_of(node.name),
          cell_of(node.state, node.takes_jobs ? api::Tone::kPlain : api::Tone::kDanger),
          cell_of(held(node.cpus)),
          draw_share_bar(node.cpus.share(), kPaneBarColumns, api::Tone::kAccent, look),
          cell_of(bytes_text(node.memory_bytes.total)),
          draw_share_bar(node.memory_bytes.share(), kPaneBarColumns, api::Tone::kAccent, look),
          cell_of(percent_text(node.memory_bytes.share())),
          cell_of(held(node.gpus)),
          cell_of(node.load ? format("{:.2f}", *node.load) : "-"),
          cell_of(bytes_text(node.lost_bytes),
                  node.lost_bytes.value_or(0) > 0 ? api::Tone::kWarning : api::Tone::kPlain),
          cell_of(node.reason)};
}

// 0 for a column that is left out, as is one with nothing in it.
std::vector<size_t> choose_widths(std::span<const PaneColumn> columns,
                                  const std::vector<PaneRow>& rows, size_t room) {
  std::vector<size_t> wanted(columns.size());
  std::vector<size_t> widths(columns.size());
  size_t total = 0;
  for (size_t i = 0; i < columns.size(); ++i) {
    for (const PaneRow& row : rows) wanted[i] = std::max(wanted[i], columns_of(row[i]));
    if (wanted[i] == 0) continue;
    wanted[i] = std::clamp(wanted[i], columns[i].title.size(), columns[i].most);
    widths[i] = columns[i].least != 0 ? std::min(columns[i].least, wanted[i]) : wanted[i];
    total += widths[i] + kGap;
  }
  room += kGap;
  for (int need = 1; need < columns.front().need; ++need) {
    for (size_t i = columns.size(); i-- > 0 && total > room;) {
      if (columns[i].need == need && widths[i] != 0) total -= std::exchange(widths[i], 0) + kGap;
    }
  }
  for (size_t before = 0; std::exchange(before, total) != total;) {
    for (size_t i = 0; i < columns.size() && total < room; ++i) {
      if (widths[i] == 0 || widths[i] == wanted[i]) continue;
      ++widths[i];
      ++total;
    }
  }
  return widths;
}

api::TextLine join_cells(std::span<const PaneColumn> columns, const std::vector<size_t>& widths,
                         const PaneRow& row) {
  api::TextLine line;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (widths[i] == 0) continue;
    line.push_back({std::string(line.empty() ? 1 : kGap, ' ')});
    if (row[i].size() == 1) {
      line.push_back(
          {padded_text(row[i][0].text, widths[i], columns[i].is_figure), row[i][0].tone});
    } else {
      line.insert(line.end(), row[i].begin(), row[i].end());
    }
  }
  return line;
}

}  // namespace

api::TextLine draw_share_bar(std::optional<double> share, size_t columns, api::Tone tone,
                             const Look& look) {
  if (!share) return {{""}};
  DrawnBar bar = draw_bar(*share, columns, look.unicode);
  return {{std::move(bar.full), tone}, {std::move(bar.empty), api::Tone::kFaint}};
}

std::string percent_text(std::optional<double> share) {
  return share ? format("{:.0f}%", *share * 100) : "-";
}

api::TextLines draw_pane(const Board& board, Pane pane, size_t first, size_t count,
                         const Look& look) {
  std::span<const PaneColumn> columns = kNodeColumns;
  if (pane == Pane::kRunning) columns = kRunningColumns;
  if (pane == Pane::kWaiting) columns = kWaitingColumns;
  std::vector<PaneRow> rows;
  for (size_t row = first; row < first + count; ++row) {
    rows.push_back(pane == Pane::kRunning ? running_row(*board.running()[row], look)
                   : pane == Pane::kWaiting
                       ? waiting_row(*board.waiting()[row], board.overview().now)
                       : node_row(board.overview().nodes[row], look));
  }
  const std::vector<size_t> widths =
      choose_widths(columns, rows, std::max<size_t>(look.columns, 1) - 1);
  PaneRow titles;
  for (const PaneColumn& column : columns)
    titles.push_back(cell_of(std::string(column.title), api::Tone::kStrong));
  api::TextLines lines{join_cells(columns, widths, titles)};
  for (const PaneRow& row : rows) lines.push_back(join_cells(columns, widths, row));
  return lines;
}

}  // namespace bulkhead::front::inline top
