// The terminal, through curses.
#pragma once

#include <memory>
#include <optional>

#include "api/views/styled_text.h"

namespace bulkhead::front::inline top {

// While it lives, it has the whole terminal. A crash gives the terminal back too.
class Screen {
 public:
  // Null if $TERM is unknown, or cannot move its cursor.
  static std::unique_ptr<Screen> open(bool colour);
  Screen(const Screen&) = delete;
  ~Screen();

  size_t rows() const;
  size_t columns() const;
  // Takes the terminal's present size, and has the next painting start afresh.
  void start_afresh();
  // For SIGTSTP, which the caller has blocked: gives the terminal back until the next painting.
  void suspend();
  void paint(const api::TextLines& lines);
  // A character or a NamedKey, if one has been typed.
  std::optional<int> take_key();

 private:
  explicit Screen(bool colour);

  bool colour_;
};

}  // namespace bulkhead::front::inline top
