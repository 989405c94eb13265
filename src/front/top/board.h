// What `bulkhead top` knows, and what its user has chosen to see. It makes no system call.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/views/styled_text.h"
#include "front/top/overview.h"

namespace bulkhead::front::inline top {

struct JobOrder {
  std::string_view word;  // for --sort; its first letter is the key
  std::string_view phrase;
  std::optional<double> RunningLine::*share = nullptr;  // null: the one nearest its limit
};

inline constexpr JobOrder kJobOrders[] = {{"nearest", "nearest a limit first"},
                                          {"memory", "by memory", &RunningLine::memory_share},
                                          {"time", "by time", &RunningLine::time_share},
                                          {"stall", "by stall", &RunningLine::stall_share},
                                          {"cpu", "by CPU", &RunningLine::cpu_share}};

enum class Pane : uint8_t { kRunning, kWaiting, kNodes };
inline constexpr size_t kPanes = 3;

// Keys without a character. The others are their characters.
enum NamedKey : int {
  kKeyUp = -1,
  kKeyDown = -2,
  kKeyLeft = -3,
  kKeyRight = -4,
  kKeyPageUp = -5,
  kKeyPageDown = -6,
  kKeyHome = -7,
  kKeyEnd = -8,
};

// The first of the rows that are shown follows the cursor.
struct PanePlace {
  size_t cursor = 0;
  size_t first = 0;
  size_t height = 1;
};

struct JobDetail {
  std::string job;
  std::vector<std::string> why;
  api::TextLines report;
};

class Board {
 public:
  explicit Board(UserId viewer) : viewer_(viewer) {}
  Board(const Board&) = delete;

  // The cursors stay on their jobs and nodes, except at the top of a pane.
  void show(Overview overview);
  // False if the key ends the program.
  bool press(int key);

  const Overview& overview() const { return overview_; }
  const std::vector<const RunningLine*>& running() const { return running_; }
  const std::vector<const WaitingLine*>& waiting() const { return waiting_; }
  size_t rows_in(Pane pane) const;
  PanePlace& place_in(Pane pane) { return places_[static_cast<size_t>(pane)]; }

  JobOrder order = kJobOrders[0];
  bool own_only = false;
  Pane focus = Pane::kRunning;
  std::string trouble;              // why what is shown is not current
  std::optional<JobDetail> detail;  // covers the panes
  PanePlace detail_place;

 private:
  void arrange();
  std::string name_of_row(Pane pane, size_t row) const;
  void press_in_panes(int key);

  UserId viewer_;
  Overview overview_;
  std::vector<const RunningLine*> running_;
  std::vector<const WaitingLine*> waiting_;
  std::array<PanePlace, kPanes> places_;
};

}  // namespace bulkhead::front::inline top
