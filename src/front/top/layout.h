// A board as lines of text. No line is wider than the look allows, and none has anything in it that
// a terminal would obey.
#pragma once

#include "api/views/styled_text.h"
#include "front/top/board.h"

namespace bulkhead::front::inline top {

// Exactly `rows` lines. It scrolls the board's panes to their cursors.
api::TextLines lay_out_screen(Board& board, size_t rows, const Look& look);
// For a pipe: the first rows of each pane, without cursor or keys.
api::TextLines lay_out_snapshot(const Board& board, size_t rows_in_pane, const Look& look);

}  // namespace bulkhead::front::inline top
