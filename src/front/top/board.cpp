#include "front/top/board.h"

#include <algorithm>
#include <functional>

namespace bulkhead::front::inline top {
namespace {

constexpr int kEscape = 27;
// A job that waits for memory for half of its time is as good as at its limit.
constexpr double kStallWeight = 2;

// What is unknown sorts last.
double rank_of(const RunningLine& job, const JobOrder& order) {
  if (order.share != nullptr) return (job.*order.share).value_or(-1);
  return std::max({job.memory_share.value_or(-1), job.time_share.value_or(-1),
                   job.stall_share.value_or(-1) * kStallWeight});
}

// The layout, which knows the last row, brings the cursor back to it.
void move_cursor(PanePlace& place, int key) {
  const size_t step = key == kKeyPageUp || key == kKeyPageDown ? place.height : 1;
  if (key == kKeyUp || key == 'k' || key == kKeyPageUp)
    place.cursor -= std::min(place.cursor, step);
  if (key == kKeyDown || key == 'j' || key == kKeyPageDown) place.cursor += step;
  if (key == kKeyHome) place.cursor = 0;
  if (key == kKeyEnd) place.cursor = INT32_MAX;
}

}  // namespace

size_t Board::rows_in(Pane pane) const {
  if (pane == Pane::kNodes) return overview_.nodes.size();
  return pane == Pane::kRunning ? running_.size() : waiting_.size();
}

std::string Board::name_of_row(Pane pane, size_t row) const {
  if (row >= rows_in(pane)) return "";
  if (pane == Pane::kNodes) return overview_.nodes[row].name;
  return pane == Pane::kRunning ? running_[row]->job : waiting_[row]->job;
}

void Board::show(Overview overview) {
  std::array<std::string, kPanes> chosen;
  for (size_t pane = 0; pane < kPanes; ++pane) {
    if (places_[pane].cursor != 0) chosen[pane] = name_of_row(Pane(pane), places_[pane].cursor);
  }
  overview_ = std::move(overview);
  arrange();
  for (size_t pane = 0; pane < kPanes; ++pane) {
    for (size_t row = 0; !chosen[pane].empty() && row < rows_in(Pane(pane)); ++row) {
      if (name_of_row(Pane(pane), row) == chosen[pane]) places_[pane].cursor = row;
    }
  }
}

void Board::arrange() {
  running_.clear();
  for (const RunningLine& job : overview_.running) {
    if (!own_only || job.uid == viewer_) running_.push_back(&job);
  }
  std::ranges::stable_sort(running_, std::greater(),
                           [&](const RunningLine* job) { return rank_of(*job, order); });
  waiting_.clear();
  for (const auto& [key, group] : overview_.waiting) {
    if (!own_only || group.uid == viewer_) waiting_.push_back(&group);
  }
  std::ranges::stable_sort(waiting_, std::greater(), &WaitingLine::count);
}

bool Board::press(int key) {
  if (!detail) {
    press_in_panes(key);
    return key != 'q';
  }
  move_cursor(detail_place, key);
  if (key == 'q' || key == kEscape || key == kKeyLeft || key == '\n') detail.reset();
  return true;
}

void Board::press_in_panes(int key) {
  PanePlace& place = place_in(focus);
  move_cursor(place, key);
  place.cursor = std::min(place.cursor, std::max<size_t>(rows_in(focus), 1) - 1);
  const auto* chosen =
      std::ranges::find(kJobOrders, key, [](JobOrder each) { return each.word[0]; });
  if (chosen != std::end(kJobOrders)) {
    order = *chosen;
    focus = Pane::kRunning;
    place_in(focus).cursor = 0;
    arrange();
  } else if (key == 'u') {
    own_only = !own_only;
    place_in(Pane::kRunning).cursor = place_in(Pane::kWaiting).cursor = 0;
    arrange();
  } else if (key == '\t' || key == kKeyRight || key == kKeyLeft) {
    focus = Pane((static_cast<size_t>(focus) + (key == kKeyLeft ? kPanes - 1 : 1)) % kPanes);
  } else if ((key == '\n' || key == 'w' || key == 'r') && focus != Pane::kNodes &&
             rows_in(focus) > 0) {
    detail = JobDetail{name_of_row(focus, place.cursor)};
    detail_place = {};
  }
}

}  // namespace bulkhead::front::inline top
